// Reading a folder of manifests, at a usual size and at ten times that.
import { dirname } from 'node:path';
import { formatYaml } from '../../../src/manifest/format-yaml.js';
import { compare, save, work } from '../harness.js';
import { deployment } from '../inputs.js';

export async function manifests() {
  for (const count of [300, 3000]) {
    const files = Array.from({ length: count }, (_, index) =>
      save(`manifests-${count}/${index}.yaml`, formatYaml(deployment('default', `web-${index}`))),
    );
    const read = (library: string) => () =>
      work('read-manifests', { library, folder: dirname(files[0]!) });
    await compare(`Read a folder of ${count} Deployments`, ['CPU ms', 'peak MB'], {
      'kube-apply': read('kube-apply'),
      'client-node': read('client-node'),
    });
  }
}
