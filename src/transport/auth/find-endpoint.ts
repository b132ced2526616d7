import { delimiter, join } from 'node:path';
import { joinHostPort } from '../../network/address.js';
import { CredentialsError } from '../errors.js';
import type { KubeConfigLike } from './client-node-config.js';
import { bearer, type Endpoint, readCredentialFile, readToken } from './endpoint.js';

// An `import` of `node:fs` would load its streams and promises too.
const { existsSync } = process.getBuiltinModule('node:fs');

/** A server and its credentials, given outright. */
export interface ServerOptions {
  /** The API server's URL, which may have a path prefix. */
  readonly server?: string | undefined;
  /** A bearer token. */
  readonly token?: string | undefined;
  /** A file that holds a bearer token. It is read again every minute, and after a 401. */
  readonly tokenFile?: string | undefined;
  /** The authorities to trust, as PEM. The machine's and Node's by default. */
  readonly ca?: string | Uint8Array | undefined;
  /** A client certificate, as PEM. */
  readonly cert?: string | Uint8Array | undefined;
  /** The client certificate's key, as PEM. */
  readonly key?: string | Uint8Array | undefined;
  /** The name to expect in the server's certificate, if it is not the URL's host. */
  readonly tlsServerName?: string | undefined;
  /** An `http:`, `https:` or `socks5:` proxy. */
  readonly proxyUrl?: string | undefined;
  /** Trusts any server, so that anyone on the way can read the credentials. */
  readonly insecureSkipTlsVerify?: boolean | undefined;
}

/** Where to look for a cluster. */
export interface EndpointOptions extends ServerOptions {
  /** A kubeconfig file. */
  readonly kubeconfigPath?: string | undefined;
  /** A `KubeConfig` object of `@kubernetes/client-node` 1.x or 2.x. */
  readonly kubeConfig?: KubeConfigLike | undefined;
  /** The kubeconfig's context to use instead of its current one. */
  readonly context?: string | undefined;
}

const serviceAccountFolder = '/var/run/secrets/kubernetes.io/serviceaccount';

/** The namespace of the Pod that this runs in, if it is one and says. */
async function podNamespace(folder: string): Promise<string | undefined> {
  const { KUBERNETES_SERVICE_HOST, POD_NAMESPACE } = process.env;
  if (!KUBERNETES_SERVICE_HOST || !existsSync(`${folder}/token`)) return undefined;
  if (POD_NAMESPACE || !existsSync(`${folder}/namespace`)) return POD_NAMESPACE || undefined;
  return (await readCredentialFile(`${folder}/namespace`, "Pod's namespace")).trim() || undefined;
}

/** The cluster that this Pod runs in, as its service account; `undefined` outside a Pod. */
function inClusterEndpoint(folder: string): Endpoint | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  if (!host) return undefined;
  const ca = `${folder}/ca.crt`;
  const hasCa = existsSync(ca);
  return {
    server: `https://${joinHostPort(host, port || 443)}`,
    disableCompression: true,
    loadCredentials: async () => ({
      headers: bearer(await readToken(`${folder}/token`)),
      ca: hasCa ? await readCredentialFile(ca, 'certificate authority') : undefined,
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

/** The files that kubectl would read, of those that exist. */
function defaultKubeconfigPaths(): string[] {
  const paths = process.env.KUBECONFIG
    ? process.env.KUBECONFIG.split(delimiter)
    : [join(process.getBuiltinModule('node:os').homedir(), '.kube', 'config')];
  return [...new Set(paths)].filter((path) => existsSync(path));
}

async function configuredEndpoint(
  { kubeConfig, kubeconfigPath, context }: EndpointOptions,
  warn: (message: string) => void,
  podFolder: string,
): Promise<Endpoint> {
  if (kubeConfig) {
    return (await import('./client-node-config.js')).kubeConfigEndpoint(kubeConfig, context);
  }
  const paths = kubeconfigPath === undefined ? defaultKubeconfigPaths() : [kubeconfigPath];
  const missing = `There is no kubeconfig at ${process.env.KUBECONFIG || '~/.kube/config'}`;
  if (paths.length === 0 && context !== undefined) {
    throw new CredentialsError(`${missing} to hold the context "${context}".`);
  }
  const chosen =
    paths.length > 0
      ? await (await import('./kubeconfig.js')).chooseContext(paths, context, warn)
      : {};
  const endpoint = chosen.endpoint ?? inClusterEndpoint(podFolder);
  if (endpoint) return { ...endpoint, namespace: chosen.namespace };
  const unchosen = `The kubeconfig ${paths.join(delimiter)} has no current context with a cluster`;
  throw new CredentialsError(`${paths.length > 0 ? unchosen : missing}, and this is not a Pod.`);
}

/**
 * The cluster that the options name, or else the one that kubectl would use.
 *
 * @param warn Told when a refreshed token cannot be saved.
 */
export async function findEndpoint(
  options: EndpointOptions,
  warn: (message: string) => void,
  podFolder: string = serviceAccountFolder,
): Promise<Endpoint> {
  if (options.server !== undefined) return explicitEndpoint(options.server, options);
  const endpoint = await configuredEndpoint(options, warn, podFolder);
  return { ...endpoint, namespace: endpoint.namespace ?? (await podNamespace(podFolder)) };
}
