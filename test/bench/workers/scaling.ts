// Times one feature on a Pod with `size` keyed items.
import { createPatch, extract, owners, patchObject, validate } from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import {
  ApplyContainer,
  ApplyPod,
  ApplyPodTemplate,
  Pod,
  PodTemplate,
} from 'kube-apply/v1.34/core/v1';
import { cpuMs, readJob, report } from './report.js';

const { feature, size } = readJob();
const variables = (value: string) =>
  Array.from({ length: size }, (_, index) => ({ name: `V${index}`, value }));
const [before, after] = [variables('a'), variables('b')];
const withEnv = (env: object[]) => ({ spec: { containers: [{ name: 'app', env }] } });
const config = ApplyPod('a', 'b').with(withEnv(before));
// A Pod's variables cannot change.
const templates = [before, after].map((env) =>
  ApplyPodTemplate('a', 'b').withTemplate(withEnv(env)),
);

const cluster = fakeCluster([Pod, PodTemplate]);
const client = cluster.client({ fieldManager: 'bench' });
const live = await client.apply(config);
const changed = patchObject(Pod, live, { merge: withEnv(after) });
// A quarter of the items, since a JSON Patch holds at most 10,000 operations.
const json = after.slice(0, size / 4).map(({ value }, index) => ({
  op: 'replace',
  path: `/spec/containers/0/env/${index}/value`,
  value,
}));
const envOf = (pod) => pod.spec.containers[0].env;
const changes = (pod) => envOf(pod).filter(({ value }) => value === 'b').length;

/** Each returns how many items it handled. */
const features: Record<string, (round: number) => number | Promise<number>> = {
  'a bare Map of the items': () => new Map(before.map((item) => [item.name, item])).size,
  'builder merge': () =>
    ApplyContainer('a')
      .withEnv(...before)
      .withEnv(...after)
      .toJSON().env.length,
  validate: () => size - validate(Pod, live, { as: 'full' }).length,
  extract: () => envOf(extract(Pod, live, 'bench').toJSON()).length,
  owners: () => owners(Pod, live).filter(({ path }) => path.endsWith('.value')).length,
  'skipped apply': async () =>
    (await client.apply(config, { current: live })) === live ? size : 0,
  'apply on the fake': async (round) =>
    envOf((await client.apply(templates[round % 2])).template).length,
  'merge patch': () => changes(patchObject(Pod, live, { merge: withEnv(after) })),
  'strategic patch': () => changes(patchObject(Pod, live, { strategic: withEnv(after) })),
  'JSON Patch': () => changes(patchObject(Pod, live, { json })),
  createPatch: () => envOf(createPatch(Pod, live, changed, 'strategic').strategic).length,
};

let handled = 0;
for (const budget of [300, 500]) {
  const started = cpuMs();
  let rounds = 0;
  while (rounds < 4 || cpuMs() - started < budget) handled = await features[feature]!(rounds++);
  report({ 'CPU ms': (cpuMs() - started) / rounds });
}
report({ result: handled / size });
