import type { Agent, RequestOptions } from 'node:http';
import type { Socket } from 'node:net';
import { createDialer, type Dialer, probeAfterMs } from '../network/dial.js';
import { http } from '../network/node-http.js';
import type { Credentials } from './auth/endpoint.js';
import { CredentialsError } from './errors.js';
import type { Route } from './route.js';

/** Idle connections close before the server's 90 seconds, or a load balancer's 60, are up. */
const idleMs = 30_000;

/** The options of a request through a pool. */
export interface PooledRequestOptions extends RequestOptions {
  readonly servername?: string;
  /** Is given a way to end the attempt, if the request needs a new connection. */
  readonly dialing?: { attempt?: AbortController };
}

/** Node passes over what is empty or not PEM, and would then trust nobody, or go as anonymous. */
function checkPem({ ca, cert, key }: Credentials): void {
  const parts = { 'certificate authority': ca, 'client certificate': cert, 'client key': key };
  for (const [what, pem] of Object.entries(parts)) {
    if (pem === undefined || (pem.includes('-----BEGIN') && pem.includes('-----END'))) continue;
    throw new CredentialsError(
      `The ${what} must be whole PEM text; it is empty, cut short, a path or base64.`,
    );
  }
}

function dialerFor(route: Route, credentials: Credentials, alwaysTunnel: boolean): Dialer {
  checkPem(credentials);
  if (credentials.ca && !route.verify && route.url.protocol === 'https:') {
    throw new CredentialsError(
      'A certificate authority cannot be combined with insecure-skip-tls-verify; remove one.',
    );
  }
  try {
    return createDialer(route, credentials, alwaysTunnel);
  } catch (error) {
    throw new CredentialsError(
      `Cannot use the client certificate and key: ${(error as Error).message}`,
    );
  }
}

/**
 * The connections that present one client certificate. A request gets one only when the handshakes
 * are over, so that nothing has been sent before its `socket` event.
 */
export function createPool(route: Route, credentials: Credentials, alwaysTunnel = false): Agent {
  const dial = dialerFor(route, credentials, alwaysTunnel);
  const agent = new http.Agent({ keepAlive: true, keepAliveMsecs: probeAfterMs, timeout: idleMs });
  return Object.assign(agent, {
    protocol: route.url.protocol,
    createConnection(
      { dialing = {} }: PooledRequestOptions,
      done: (error: unknown, socket?: Socket) => void,
    ): void {
      dialing.attempt = new AbortController();
      dial(dialing.attempt.signal).then((socket) => done(null, socket), done);
    },
  });
}

/** Closes a pool's idle connections now, and the others when their requests end. */
export function retirePool(pool: Agent): void {
  pool.maxFreeSockets = 0;
  for (const socket of Object.values(pool.freeSockets).flat()) socket?.destroy();
}
