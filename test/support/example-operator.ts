import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { connect } from 'kube-apply';
import { readManifests } from 'kube-apply/manifest';
import { ServiceAccount } from 'kube-apply/v1.36/core/v1';
import type { ServerAccess } from './api-server.js';

const namespace = 'cache-operator';

/** The path of a file in `examples/operator`. */
export function exampleFile(path: string): string {
  return fileURLToPath(new URL(`../../examples/operator/${path}`, import.meta.url));
}

/** Applies the example's `deploy` folder, and writes a kubeconfig for its ServiceAccount. */
export async function installExampleOperator(access: ServerAccess, kubeconfigPath: string) {
  const admin = await connect({ ...access, fieldManager: 'installer' });
  await admin.applySet(await readManifests(exampleFile('deploy')), { name: 'example-operator' });
  const request = { spec: { expirationSeconds: 86_400 } };
  const { status } = await admin.createToken(
    ServiceAccount,
    { name: 'cache-operator', namespace },
    request,
  );
  await admin.close();

  const cluster = { server: access.server, 'certificate-authority-data': btoa(access.ca) };
  const kubeconfig = {
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'operator', user: { token: status.token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'operator', namespace } }],
    'current-context': 'test',
  };
  writeFileSync(kubeconfigPath, JSON.stringify(kubeconfig));
}
