import { basicAuthorization } from '../../network/address.js';
import { routeTo } from '../route.js';
import { bearer, type Credentials, type Endpoint, readPem, readToken } from './endpoint.js';
import type { ExecPlugin } from './exec-plugin.js';
import type { OidcSettings, TokenStore } from './oidc.js';

/** A kubeconfig's `cluster`, with absolute paths. */
export interface ClusterEntry {
  readonly server: string;
  readonly 'certificate-authority'?: string | undefined;
  readonly 'certificate-authority-data'?: string | undefined;
  readonly 'insecure-skip-tls-verify'?: boolean | undefined;
  readonly 'tls-server-name'?: string | undefined;
  readonly 'proxy-url'?: string | undefined;
  readonly 'disable-compression'?: boolean | undefined;
  readonly extensions?: readonly { readonly name?: unknown; readonly extension?: unknown }[];
}

/** A kubeconfig's `user`, with absolute paths. */
export interface UserEntry {
  readonly token?: string | undefined;
  readonly tokenFile?: string | undefined;
  readonly username?: string | undefined;
  readonly password?: string | undefined;
  readonly 'client-certificate'?: string | undefined;
  readonly 'client-certificate-data'?: string | undefined;
  readonly 'client-key'?: string | undefined;
  readonly 'client-key-data'?: string | undefined;
  readonly exec?: ExecPlugin | undefined;
  readonly 'auth-provider'?:
    { readonly name?: string; readonly config?: OidcSettings | undefined } | undefined;
  readonly as?: string | undefined;
  readonly 'as-uid'?: string | undefined;
  readonly 'as-groups'?: readonly string[] | undefined;
  readonly 'as-user-extra'?: Readonly<Record<string, readonly string[]>> | undefined;
}

/** A context with the cluster and the user that it names. */
export interface KubeContext {
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
  readonly namespace: string | undefined;
  /** Where an OIDC user's tokens are saved, if anywhere. */
  readonly tokens?: TokenStore | undefined;
  /** Reads the certificates, and a token or password that is written out. */
  readCredentials(): Promise<Credentials>;
}

/** What a kubeconfig gives without a token file, a plugin or a provider. */
export async function readStaticCredentials(
  cluster: ClusterEntry,
  user: UserEntry,
): Promise<Credentials> {
  const { username, password = '', token } = user;
  return {
    headers: username ? { authorization: basicAuthorization(username, password) } : bearer(token),
    ca: await readPem(cluster, 'certificate-authority'),
    cert: await readPem(user, 'client-certificate'),
    key: await readPem(user, 'client-key'),
  };
}

/** What a plugin with `provideClusterInfo` is told. */
function clusterInfo(cluster: ClusterEntry, ca: string | undefined): object {
  const extension = cluster.extensions?.find(
    ({ name }) => name === 'client.authentication.k8s.io/exec',
  );
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'proxy-url': cluster['proxy-url'],
    'disable-compression': cluster['disable-compression'] || undefined,
    config: extension?.extension ?? null,
  };
}

/**
 * The credentials that client-go would choose, of those that a user has.
 *
 * @param last The token to use while the token file cannot be read.
 */
async function authenticate(
  context: KubeContext,
  last: { token: string | undefined },
  signal: AbortSignal,
): Promise<Credentials> {
  const { cluster, user } = context;
  const found = await context.readCredentials();
  const adding = (more: Credentials): Credentials => ({
    ...found,
    ...more,
    headers: { ...found.headers, ...more.headers },
  });
  if (user.tokenFile) {
    last.token = await readToken(user.tokenFile).catch((error: unknown) => {
      if (last.token) return last.token;
      throw error;
    });
    return adding({ headers: bearer(last.token) });
  }
  if (found.headers.authorization) return found;
  if (user['auth-provider']?.name === 'oidc') {
    const { oidcCredentials } = await import('./oidc.js');
    return adding(
      await oidcCredentials(user['auth-provider'].config ?? {}, context.tokens, signal),
    );
  }
  if (!user.exec || found.cert) return found;
  const { runExecPlugin } = await import('./exec-plugin.js');
  return adding(await runExecPlugin(user.exec, clusterInfo(cluster, found.ca), signal));
}

export function contextEndpoint(context: KubeContext): Endpoint {
  const { cluster, user } = context;
  const last = { token: user.token };
  const place = {
    server: cluster.server,
    proxyUrl: cluster['proxy-url'],
    tlsServerName: cluster['tls-server-name'],
    insecureSkipTlsVerify: cluster['insecure-skip-tls-verify'],
    disableCompression: cluster['disable-compression'],
  };
  return {
    ...place,
    namespace: context.namespace,
    impersonate: {
      user: user.as,
      uid: user['as-uid'],
      groups: user['as-groups'],
      extra: user['as-user-extra'],
    },
    // Like kubectl, leave the user out where anyone on the way could read the credentials.
    loadCredentials: routeTo(place).mayCarryCredentials
      ? (signal) => authenticate(context, last, signal)
      : () => Promise.resolve({ headers: {} }),
  };
}
