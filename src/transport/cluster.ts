import { type Issue, ValidationError } from '../internal/errors.js';
import { type Logger, stderrLogger, withFields } from '../internal/logger.js';
import {
  aBoolean,
  aSignal,
  aString,
  expecting,
  type OptionRule,
  type OptionRules,
} from '../internal/options.js';
import type { Endpoint } from './auth/endpoint.js';
import { type EndpointOptions, findEndpoint } from './auth/find-endpoint.js';
import { anImpersonation, type Impersonation, impersonationHeaders } from './auth/impersonation.js';
import { openHttpTransport } from './http.js';
import type { CallOptions } from './request.js';
import type { Transport } from './transport.js';

/** Which cluster to connect to, and as whom. */
export interface ClusterOptions extends EndpointOptions, CallOptions {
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
  options: ClusterOptions & {
    readonly logger?: Logger | undefined;
    readonly onWarning?: ((message: string) => void) | undefined;
  },
): Promise<{ transport: Transport; namespace: string | undefined }> {
  checkClusterOptions(options);
  const warn = options.onWarning ?? withFields(options.logger ?? stderrLogger).warn;
  const endpoint = await findEndpoint(options, warn);
  const transport = await openHttpTransport(impersonating(endpoint, options), options.signal);
  return { transport, namespace: endpoint.namespace };
}
