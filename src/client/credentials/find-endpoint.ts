import { CredentialsError } from '../client-errors.js';
import type { ConnectOptions, ServerOptions } from '../session/connect-options.js';
import { bearer, type Endpoint } from './endpoint.js';
import { defaultKubeconfigPaths, readToken } from './files.js';
import { inClusterEndpoint } from './in-cluster.js';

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
export async function findEndpoint(options: ConnectOptions): Promise<Endpoint> {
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
