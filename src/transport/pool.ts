import type { Agent } from 'node:http';
import { createSecureContext, type SecureContext } from 'node:tls';
import type { Credentials } from './auth/endpoint.js';
import { CredentialsError } from './errors.js';
import type { Route } from './route.js';

/** Idle connections close before the server's 90 seconds, or a load balancer's 60, are up. */
const agentOptions = { keepAlive: true, keepAliveMsecs: 15_000, timeout: 30_000 };

/** Further calls wait their turn, rather than each paying for a handshake. */
const maxSockets = 64;

/** The connections that present one client certificate. */
export interface Pool {
  readonly calls: Agent;
  /** Apart and unbounded, since a watch holds its connection for minutes. */
  readonly watches: Agent;
  /** Parsed once. PEM in a request's options would be joined into a pool key every time. */
  readonly secureContext: SecureContext;
}

function secureContextFor({ ca, cert, key }: Credentials): SecureContext {
  // Node passes over what is not PEM, and every connection then fails for no plain reason.
  if (ca && !ca.includes('-----BEGIN')) {
    throw new CredentialsError('The certificate authority must be PEM text, not a path or base64.');
  }
  try {
    return createSecureContext({ ca, cert, key });
  } catch (error) {
    throw new CredentialsError(
      `Cannot use the client certificate and key: ${(error as Error).message}`,
    );
  }
}

export function createPool(route: Route, credentials: Credentials): Pool {
  return {
    secureContext: secureContextFor(credentials),
    calls: route.createAgent({ ...agentOptions, maxSockets }),
    watches: route.createAgent(agentOptions),
  };
}

/** Closes a pool's idle connections now, and the others when their requests end. */
export function retirePool({ calls, watches }: Pool): void {
  for (const agent of [calls, watches]) {
    agent.maxFreeSockets = 0;
    for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
  }
}
