import { findEndpoint } from './auth/find-endpoint.js';
import { checkConnectOptions, type ConnectOptions } from './connect-options.js';
import { openHttpTransport } from './http.js';
import { createSession, type Session } from './session.js';

/** A session with a real cluster. */
export async function openSession(options: ConnectOptions): Promise<Session> {
  checkConnectOptions(options);
  const endpoint = await findEndpoint(options);
  const transport = await openHttpTransport(endpoint, options.signal);
  return createSession(transport, {
    ...options,
    namespace: options.namespace ?? endpoint.namespace,
  });
}
