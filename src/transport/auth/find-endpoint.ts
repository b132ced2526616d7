import { isIPv6 } from 'node:net';
import type { ClusterOptions, ServerOptions } from '../cluster.js';
import { CredentialsError } from '../errors.js';
import {
  bearer,
  defaultKubeconfigPaths,
  type Endpoint,
  readCredentialFile,
  readToken,
} from './endpoint.js';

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

function explicitEndpoint(server: string, options: ServerOptions): Endpoint {
  const { token, tokenFile, proxyUrl, tlsServerName, insecureSkipTlsVerify } = options;
  const [ca, cert, key] = [options.ca, options.cert, options.key].map(
    (pem) => pem && Buffer.from(pem).toString(),
  );
  return {
    server,
    proxyUrl,
    tlsServerName,
    insecureSkipTlsVerify,
    async loadCredentials() {
      return { headers: bearer(tokenFile ? await readToken(tokenFile) : token), ca, cert, key };
    },
  };
}

/** The cluster that the options name, or else the one that kubectl would use. */
export async function findEndpoint(options: ClusterOptions): Promise<Endpoint> {
  const { server, kubeConfig, kubeconfigPath, context } = options;
  if (server !== undefined) return explicitEndpoint(server, options);
  if (kubeConfig) {
    const { kubeConfigEndpoint, selectContext } = await import('./kube-config.js');
    return kubeConfigEndpoint(kubeConfig, selectContext(kubeConfig, context));
  }
  const paths = kubeconfigPath === undefined ? defaultKubeconfigPaths() : [kubeconfigPath];
  if (paths.length > 0) {
    const { kubeconfigFileEndpoint } = await import('./kubeconfig-file.js');
    return kubeconfigFileEndpoint(paths, context);
  }
  const inCluster = context === undefined ? await inClusterEndpoint() : undefined;
  if (inCluster) return inCluster;
  const missing = `There is no kubeconfig at ${process.env.KUBECONFIG || '~/.kube/config'}`;
  throw new CredentialsError(
    context === undefined
      ? `${missing}, and this is not a Pod.`
      : `${missing} to hold the context "${context}".`,
  );
}
