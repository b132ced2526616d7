import type { RequestOptions } from 'node:https';
import { basicAuthorization } from '../../network/address.js';
import { CredentialsError } from '../errors.js';
import { contextEndpoint, type UserEntry } from './context.js';
import type { Credentials, Endpoint } from './endpoint.js';
import type { ExecPlugin } from './exec-plugin.js';

interface Cluster {
  readonly server: string;
  readonly skipTLSVerify?: boolean | undefined;
  readonly tlsServerName?: string | undefined;
  readonly proxyUrl?: string | undefined;
}

interface User {
  readonly name: string;
  readonly token?: string | undefined;
  readonly username?: string | undefined;
  readonly password?: string | undefined;
  readonly exec?: unknown;
  readonly authProvider?: unknown;
  readonly impersonateUser?: string | undefined;
}

/** What is used of a `KubeConfig` from `@kubernetes/client-node` 1.x or 2.x. */
export interface KubeConfigLike {
  /** The name of the current context. */
  getCurrentContext(): string;
  /** A context, by name. */
  getContextObject(name: string): {
    readonly cluster: string;
    readonly user: string;
    readonly namespace?: string | undefined;
  } | null;
  /** A cluster, by name. */
  getCluster(name: string): Cluster | null;
  /** A user, by name. */
  getUser(name: string): User | null;
  /** Fills in the certificates and the headers. */
  applyToHTTPSOptions(options: RequestOptions): Promise<void>;
}

/** Has client-node read the certificates and run its authenticators, for this cluster and user. */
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
  if (user.username) headers.authorization = basicAuthorization(user.username, user.password ?? '');
  for (const [name, value] of Object.entries(options.headers ?? {})) {
    headers[name.toLowerCase()] = Array.isArray(value) ? value : String(value).trim();
  }
  const pem = (value: unknown): string | undefined =>
    (value as Buffer | string | undefined)?.toString();
  return { headers, ca: pem(options.ca), cert: pem(options.cert), key: pem(options.key) };
}

/** The parts of a user that we handle ourselves, since client-node's handling differs from kubectl's. */
function ownParts(user: User): UserEntry {
  const provider = user.authProvider as UserEntry['auth-provider'] | null;
  const nested = (provider?.config ?? {}) as { tokenFile?: string; exec?: ExecPlugin };
  return {
    token: user.token,
    tokenFile: nested.tokenFile,
    exec: (user.exec as ExecPlugin | null | undefined) ?? nested.exec,
    'auth-provider': provider?.name === 'oidc' ? provider : undefined,
    as: user.impersonateUser || undefined,
  };
}

/** The endpoint of one context of a `KubeConfig`. */
export function kubeConfigEndpoint(
  config: KubeConfigLike,
  name: string = config.getCurrentContext(),
): Endpoint {
  if (!name) throw new CredentialsError('The kubeconfig has no current context; name one.');
  const context = config.getContextObject(name);
  if (!context) throw new CredentialsError(`The kubeconfig has no context "${name}".`);
  const cluster = config.getCluster(context.cluster);
  const user = context.user ? config.getUser(context.user) : { name: '' };
  if (!cluster || !user) {
    const missing = cluster ? `user "${context.user}"` : `cluster "${context.cluster}"`;
    throw new CredentialsError(`The kubeconfig lacks the ${missing} of context "${name}".`);
  }
  const own = ownParts(user);
  const isOwn = Boolean(own.tokenFile ?? own.exec ?? own['auth-provider']);
  const delegated = { ...user, impersonateUser: undefined, exec: undefined };

  return contextEndpoint({
    cluster: {
      server: cluster.server,
      'proxy-url': cluster.proxyUrl,
      'tls-server-name': cluster.tlsServerName,
      'insecure-skip-tls-verify': cluster.skipTLSVerify,
    },
    user: own,
    namespace: context.namespace?.trim() || undefined,
    async readCredentials() {
      if (isOwn) return applyConfig(config, cluster, { ...delegated, authProvider: undefined });
      const found = await applyConfig(config, cluster, delegated);
      if (found.headers.authorization ?? found.cert) return found;
      const subject = `The kubeconfig's user "${user.name}"`;
      if (user.authProvider) {
        throw new CredentialsError(`${subject} got no token from its auth-provider.`);
      }
      if (!user.name || cluster.server.startsWith('http:')) return found;
      throw new CredentialsError(
        `${subject} has no credentials. A KubeConfig drops tokenFile; pass kubeconfigPath instead.`,
      );
    },
  });
}
