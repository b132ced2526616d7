import type { RequestOptions } from 'node:https';
import { CredentialsError } from '../errors.js';
import { bearer, type Credentials, type Endpoint, readToken } from './endpoint.js';
import { type ExecPlugin, runExecPlugin } from './exec-plugin.js';

interface Cluster {
  readonly server: string;
  readonly skipTLSVerify?: boolean | undefined;
  readonly tlsServerName?: string | undefined;
  readonly proxyUrl?: string | undefined;
}

interface User {
  readonly name: string;
  readonly token?: string | undefined;
  readonly exec?: unknown;
  readonly authProvider?: unknown;
  readonly impersonateUser?: string | undefined;
}

/** What is used of a `KubeConfig` from `@kubernetes/client-node` 1.x or 2.x. */
export interface KubeConfigLike {
  getCurrentContext(): string;
  getContextObject(name: string): {
    readonly cluster: string;
    readonly user: string;
    readonly namespace?: string | undefined;
  } | null;
  getCluster(name: string): Cluster | null;
  getUser(name: string): User | null;
  applyToHTTPSOptions(options: RequestOptions): Promise<void>;
}

/** What a kubeconfig file says of a context, and client-node leaves out when it reads one. */
export interface DroppedSettings {
  readonly tokenFile?: string | undefined;
  readonly impersonation: Credentials['headers'];
  readonly disableCompression?: boolean | undefined;
  readonly execConfig?: unknown;
}

/** A context with the cluster and the user that it names. */
export interface Selection {
  readonly cluster: Cluster;
  readonly user: User | undefined;
  readonly clusterName: string;
  readonly namespace: string | undefined;
}

export function selectContext(
  config: KubeConfigLike,
  name: string = config.getCurrentContext(),
): Selection {
  if (!name) throw new CredentialsError('The kubeconfig has no current context; name one.');
  const context = config.getContextObject(name);
  if (!context) throw new CredentialsError(`The kubeconfig has no context "${name}".`);
  const cluster = config.getCluster(context.cluster);
  const user = config.getUser(context.user) ?? undefined;
  if (!cluster || (context.user && !user)) {
    const missing = cluster ? `user "${context.user}"` : `cluster "${context.cluster}"`;
    throw new CredentialsError(`The kubeconfig lacks the ${missing} of context "${name}".`);
  }
  return {
    cluster,
    user,
    clusterName: context.cluster,
    namespace: context.namespace?.trim() || undefined,
  };
}

/** Has client-node read the certificates and run auth providers, for this cluster and user only. */
async function applyConfig(
  config: KubeConfigLike,
  cluster: Cluster,
  user: User,
): Promise<Credentials> {
  // Through the shared object, a later `setCurrentContext` would send this server another's token.
  const pinned = Object.assign(Object.create(config) as KubeConfigLike, {
    // Its agent goes unused, so spare it the proxy and its own rule against plain HTTP.
    getCurrentCluster: () => ({ ...cluster, proxyUrl: undefined, skipTLSVerify: true }),
    getCurrentUser: () => user,
  });
  const options: RequestOptions = {};
  try {
    await pinned.applyToHTTPSOptions(options);
  } catch (error) {
    const fault = error instanceof SyntaxError ? 'they do not parse' : (error as Error).message;
    throw new CredentialsError(`Cannot load the credentials of user "${user.name}": ${fault}`);
  }
  const headers: Record<string, string | string[]> = {};
  if (options.auth) headers.authorization = `Basic ${Buffer.from(options.auth).toString('base64')}`;
  for (const [name, value] of Object.entries(options.headers ?? {})) {
    headers[name.toLowerCase()] = Array.isArray(value) ? value : String(value).trim();
  }
  const pem = (value: unknown): string | undefined =>
    (value as Buffer | string | undefined)?.toString();
  return { headers, ca: pem(options.ca), cert: pem(options.cert), key: pem(options.key) };
}

function isAnonymous({ headers, cert }: Credentials): boolean {
  return !headers.authorization && !cert;
}

/**
 * The endpoint of one context of a `KubeConfig`.
 *
 * @param dropped Known only when the file was read here.
 */
export function kubeConfigEndpoint(
  config: KubeConfigLike,
  selection: Selection,
  dropped?: DroppedSettings,
): Endpoint {
  const { cluster, user = { name: '' }, namespace } = selection;
  const provider = user.authProvider as
    { config?: { tokenFile?: string; exec?: ExecPlugin } } | undefined;
  const tokenFile = dropped?.tokenFile ?? provider?.config?.tokenFile;
  const plugin = (user.exec as ExecPlugin | undefined) ?? provider?.config?.exec;
  const delegated =
    tokenFile || plugin ? { ...user, exec: undefined, authProvider: undefined } : user;

  async function identify(signal: AbortSignal): Promise<Credentials> {
    const found = await applyConfig(config, cluster, delegated);
    if (tokenFile)
      return { ...found, headers: { ...found.headers, ...bearer(await readToken(tokenFile)) } };
    if (!plugin || !isAnonymous(found)) return found;
    const clusterInfo = {
      server: cluster.server,
      'certificate-authority-data': found.ca && Buffer.from(found.ca).toString('base64'),
      'insecure-skip-tls-verify': cluster.skipTLSVerify,
      'tls-server-name': cluster.tlsServerName,
      'proxy-url': cluster.proxyUrl,
      config: dropped?.execConfig,
    };
    const issued = await runExecPlugin(plugin, clusterInfo, signal);
    return { ...found, ...issued, headers: { ...found.headers, ...issued.headers } };
  }

  function refuseAnonymous(): void {
    const subject = `The kubeconfig's user "${user.name}"`;
    if (provider) throw new CredentialsError(`${subject} got no token from its auth-provider.`);
    if (dropped || !selection.user || cluster.server.startsWith('http:')) return;
    throw new CredentialsError(
      `${subject} has no credentials. A KubeConfig drops tokenFile; pass kubeconfigPath instead.`,
    );
  }

  return {
    server: cluster.server,
    namespace,
    proxyUrl: cluster.proxyUrl,
    tlsServerName: cluster.tlsServerName,
    insecureSkipTlsVerify: cluster.skipTLSVerify,
    disableCompression: dropped?.disableCompression,
    async loadCredentials(signal) {
      const credentials = await identify(signal);
      if (isAnonymous(credentials)) refuseAnonymous();
      return { ...credentials, headers: { ...credentials.headers, ...dropped?.impersonation } };
    },
  };
}
