import { isIPv6 } from 'node:net';
import { bearer, type Endpoint } from './endpoint.js';
import { readCredentialFile, readToken } from './files.js';

const serviceAccountFolder = '/var/run/secrets/kubernetes.io/serviceaccount';

/** The cluster that this Pod runs in, as its service account; `undefined` outside a Pod. */
export async function inClusterEndpoint(
  folder: string = serviceAccountFolder,
): Promise<Endpoint | undefined> {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  if (!host) return undefined;
  const namespace = await readCredentialFile(`${folder}/namespace`, "service account's namespace");
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    namespace: namespace.trim(),
    disableCompression: true,
    loadCredentials: async () => ({
      headers: bearer(await readToken(`${folder}/token`)),
      ca: await readCredentialFile(`${folder}/ca.crt`, 'certificate authority'),
    }),
  };
}
