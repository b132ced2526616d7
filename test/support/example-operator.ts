import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { connect } from 'kube-apply';
import { CustomResourceDefinition } from 'kube-apply/v1.34/apiextensions.k8s.io/v1';
import { parseDocuments } from '../../src/manifest/parse-documents.js';
import type { ServerAccess } from './api-server.js';
import { rawRequest } from './raw-request.js';

const namespace = 'cache-operator';

/** The path of a file in `examples/operator`. */
export function exampleFile(path: string): string {
  return fileURLToPath(new URL(`../../examples/operator/${path}`, import.meta.url));
}

/** Installs the example's CRD and RBAC, and writes a kubeconfig for its ServiceAccount. */
export async function installExampleOperator(access: ServerAccess, kubeconfigPath: string) {
  const admin = await connect({ ...access, fieldManager: 'installer' });
  for (const file of ['deploy/crd.yaml', 'deploy/rbac.yaml']) {
    for (const { value } of parseDocuments(readFileSync(exampleFile(file), 'utf8'), file)) {
      await admin.applyManifest(value);
    }
  }
  await admin.waitFor(CustomResourceDefinition, { name: 'caches.example.com' }, ({ status }) =>
    status?.conditions?.some(({ type, status }) => type === 'Established' && status === 'True'),
  );
  await admin.close();

  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/cache-operator/token`;
  const issued = await rawRequest(access, 'POST', path, { spec: { expirationSeconds: 86_400 } });
  const authority = Buffer.from(access.ca).toString('base64');
  const cluster = { server: access.server, 'certificate-authority-data': authority };
  const kubeconfig = {
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'operator', user: { token: issued.json.status.token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'operator', namespace } }],
    'current-context': 'test',
  };
  writeFileSync(kubeconfigPath, JSON.stringify(kubeconfig));
}
