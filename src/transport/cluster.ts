import { type Issue, ValidationError } from '../internal/errors.js';
import {
  aBoolean,
  aSignal,
  aString,
  expecting,
  type OptionRule,
  type OptionRules,
} from '../internal/options.js';
import type { Endpoint } from './auth/endpoint.js';
import { findEndpoint } from './auth/find-endpoint.js';
import { anImpersonation, type Impersonation, impersonationHeaders } from './auth/impersonation.js';
import type { KubeConfigLike } from './auth/kube-config.js';
import { openHttpTransport } from './http.js';
import type { CallOptions } from './request.js';
import type { Transport } from './transport.js';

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

/** Which cluster to connect to, and as whom. */
export interface ClusterOptions extends ServerOptions, CallOptions {
  /** A kubeconfig file. */
  readonly kubeconfigPath?: string | undefined;
  /** A `KubeConfig` object of `@kubernetes/client-node` 1.x or 2.x. */
  readonly kubeConfig?: KubeConfigLike | undefined;
  /** The kubeconfig's context to use instead of its current one. */
  readonly context?: string | undefined;
  /** Another identity to act as, as with `kubectl --as`. */
  readonly impersonate?: Impersonation | undefined;
}

const serverSettings = [
  'token',
  'tokenFile',
  'ca',
  'cert',
  'key',
  'tlsServerName',
  'proxyUrl',
  'insecureSkipTlsVerify',
] as const;
const kubeconfigSettings = ['kubeconfigPath', 'kubeConfig', 'context'] as const;

const somePem: OptionRule = (value) => (value instanceof Uint8Array ? undefined : aString(value));

export const clusterOptionRules: OptionRules = {
  signal: aSignal,
  server: aString,
  token: aString,
  tokenFile: aString,
  ca: somePem,
  cert: somePem,
  key: somePem,
  tlsServerName: aString,
  proxyUrl: aString,
  insecureSkipTlsVerify: aBoolean,
  kubeconfigPath: aString,
  kubeConfig: /* @__PURE__ */ expecting(
    "client-node's KubeConfig; for a file, use kubeconfigPath",
    (value) => 'applyToHTTPSOptions' in Object(value),
  ),
  context: aString,
  impersonate: anImpersonation,
};

/** Refuses every option that would be ignored, since ignoring one may mean the wrong cluster. */
function checkClusterOptions(options: ClusterOptions): void {
  const issues: Issue[] = [];
  const refuse = (path: string, message: string): void => void issues.push({ path, message });
  const has = (name: keyof ClusterOptions): boolean => options[name] !== undefined;
  if (has('server'))
    for (const name of kubeconfigSettings.filter(has))
      refuse(name, 'cannot be combined with server');
  else for (const name of serverSettings.filter(has)) refuse(name, 'needs server');
  if (has('kubeConfig') && has('kubeconfigPath'))
    refuse('kubeConfig', 'cannot be combined with kubeconfigPath');
  if (has('token') && has('tokenFile')) refuse('token', 'cannot be combined with tokenFile');
  if (has('cert') !== has('key')) refuse('cert', 'and key go together');
  if (issues.length > 0) throw new ValidationError('options', issues);
}

function impersonating(endpoint: Endpoint, { impersonate }: ClusterOptions): Endpoint {
  const headers = impersonationHeaders(impersonate, endpoint.impersonate);
  return {
    ...endpoint,
    async loadCredentials(signal) {
      const credentials = await endpoint.loadCredentials(signal);
      return { ...credentials, headers: { ...credentials.headers, ...headers } };
    },
  };
}

/** Finds the cluster and loads its credentials. The namespace is the Pod's or the context's. */
export async function openTransport(
  options: ClusterOptions,
): Promise<{ transport: Transport; namespace: string | undefined }> {
  checkClusterOptions(options);
  const endpoint = await findEndpoint(options);
  const transport = await openHttpTransport(impersonating(endpoint, options), options.signal);
  return { transport, namespace: endpoint.namespace };
}
