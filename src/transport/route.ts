import { type Address, addressOf, isLoopback } from '../network/address.js';
import { addressing, type Destination } from '../network/dial.js';
import { parseProxyUrl, proxyFromEnvironment } from '../network/proxy.js';
import type { Endpoint } from './auth/endpoint.js';
import { CredentialsError } from './errors.js';

/** The way to an API server, worked out once. */
export interface Route extends Destination {
  readonly address: Address;
  /** What every path starts with, for a server behind a gateway. */
  readonly prefix: string;
  readonly addressing: ReturnType<typeof addressing>;
  /** The way is encrypted, stays on this machine, or has been declared insecure. */
  readonly mayCarryCredentials: boolean;
  readonly compress: boolean;
}

function parseServer(server: string): URL {
  const text = server.includes('://') ? server : `https://${server}`;
  if (!URL.canParse(text) || !/^https?:/i.test(text)) {
    throw new CredentialsError('The server must be a valid https: or http: URL.');
  }
  const url = new URL(text);
  if (url.username || url.password) {
    throw new CredentialsError("The server's URL must not hold credentials.");
  }
  return url;
}

function parseProxy(text: string | undefined): URL | undefined {
  try {
    return text ? parseProxyUrl(text) : undefined;
  } catch (error) {
    throw new CredentialsError((error as Error).message);
  }
}

export function routeTo(endpoint: Omit<Endpoint, 'loadCredentials'>): Route {
  const url = parseServer(endpoint.server);
  const address = addressOf(url);
  const proxy = parseProxy(endpoint.proxyUrl || proxyFromEnvironment(address));
  const verify = endpoint.insecureSkipTlsVerify !== true;
  const destination = { url, proxy, verify, tlsServerName: endpoint.tlsServerName || undefined };
  const isLocal = isLoopback(address) && !proxy;
  return {
    ...destination,
    address,
    prefix: url.pathname.replace(/\/+$/, ''),
    addressing: addressing(destination),
    mayCarryCredentials: address.secure || isLocal || !verify,
    compress: !endpoint.disableCompression && !isLocal,
  };
}
