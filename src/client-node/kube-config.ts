import type { Agent, ClientRequest } from 'node:http';
import { KubeConfig } from '@kubernetes/client-node';
import { type Session, sessionOf } from '../client/session.js';
import type { Client } from '../connect.js';
import { onAbort } from '../internal/abort.js';
import { ValidationError } from '../internal/errors.js';
import type { Identity } from '../transport/auth/identity.js';
import { HttpTransport } from '../transport/http.js';
import { createPool, retirePool } from '../transport/pool.js';

/** A client's state, for a client that talks to a real server. */
export interface Connected {
  readonly session: Session;
  readonly transport: HttpTransport;
}

export function connectedOf(client: Client): Connected {
  const session = sessionOf(Object(client) as object);
  const transport = session?.rest.transport;
  if (session && transport instanceof HttpTransport) return { session, transport };
  const message = 'expected a client from connect; a fake cluster has no server for client-node';
  throw new ValidationError('client', [{ path: '', message }]);
}

/**
 * An agent that reaches only the client's server, and sets the credentials on each request itself,
 * since client-node would join several impersonated groups into one.
 */
function agentFor({ route }: HttpTransport, { credentials }: Identity): Agent {
  const agent = createPool(route, credentials, true) as Agent & {
    addRequest(request: ClientRequest, options: unknown): void;
  };
  const addRequest = agent.addRequest.bind(agent);
  agent.addRequest = (request, options) => {
    for (const [name, value] of Object.entries(credentials.headers)) request.setHeader(name, value);
    addRequest(request, options);
  };
  return agent;
}

/** A `KubeConfig` whose connections last until the signal aborts. */
export function kubeConfigUntil(
  { session, transport }: Connected,
  signal: AbortSignal,
): KubeConfig {
  let current: { identity: Identity; agent: Agent } | undefined;
  async function authenticate(): Promise<NonNullable<typeof current>> {
    signal.throwIfAborted();
    const identity = transport.keeper.fresh() ?? (await transport.keeper.renew());
    signal.throwIfAborted();
    if (current?.identity === identity) return current;
    if (current) retirePool(current.agent);
    else onAbort(signal, () => current?.agent.destroy());
    return (current = { identity, agent: agentFor(transport, identity) });
  }

  const { url, prefix, verify, tlsServerName } = transport.route;
  const name = 'kube-apply';
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: [{ name, server: url.origin + prefix, skipTLSVerify: !verify, tlsServerName }],
    users: [{ name }],
    contexts: [{ name, cluster: name, user: name, namespace: session.namespace }],
    currentContext: name,
  });
  config.applyToHTTPSOptions = async (options) => {
    const { identity, agent } = await authenticate();
    const { headers, ca, cert, key } = identity.credentials;
    const given = options.headers as Readonly<Record<string, unknown>> | undefined;
    Object.assign(options, { agent, ca, cert, key, headers: { ...given, ...headers } });
  };
  config.applySecurityAuthentication = async (context) => {
    context.setAgent((await authenticate()).agent);
  };
  return config;
}

/**
 * A `KubeConfig` for any call of `@kubernetes/client-node`, with a client's server, proxy and
 * credentials. The credentials are renewed as the client's are, until the client is closed.
 *
 * @example
 * const api = kubeConfigOf(client).makeApiClient(CoreV1Api);
 */
export function kubeConfigOf(client: Client): KubeConfig {
  const connected = connectedOf(client);
  return kubeConfigUntil(connected, connected.session.closed);
}
