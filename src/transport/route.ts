import type { Agent, AgentOptions } from 'node:http';
import https from 'node:https';
import { lazy } from '../internal/lazy.js';
import type { Endpoint } from './auth/endpoint.js';
import { CredentialsError } from './errors.js';
import { http } from './node-http.js';

/** The way to a server, worked out once. */
export interface Route {
  /** For messages. It holds no credentials. */
  readonly origin: string;
  readonly host: string;
  readonly port: number;
  /** What every path starts with, for a server behind a gateway. */
  readonly prefix: string;
  readonly secure: boolean;
  readonly loopback: boolean;
  readonly verify: boolean;
  readonly servername: string | undefined;
  readonly compress: boolean;
  createAgent(options: AgentOptions): Agent;
}

const loadProxy = /* @__PURE__ */ lazy(() => import('./proxy.js'));

export async function routeTo(endpoint: Endpoint): Promise<Route> {
  // Like kubectl, take a bare `host:port`.
  const server = endpoint.server.includes('://') ? endpoint.server : `https://${endpoint.server}`;
  if (!URL.canParse(server) || !/^https?:/i.test(server)) {
    throw new CredentialsError('The server must be a valid https: or http: URL.');
  }
  const url = new URL(server);
  if (url.username || url.password)
    throw new CredentialsError("The server's URL must not hold credentials.");
  const secure = url.protocol === 'https:';
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const port = Number(url.port || (secure ? 443 : 80));
  const loopback = /^(localhost|::1|127(\.\d+){3})$/.test(host);
  const proxyUrl =
    endpoint.proxyUrl ||
    (loopback ? undefined : (await loadProxy()).proxyFromEnvironment({ secure, host, port }));
  return {
    origin: url.origin,
    host,
    port,
    prefix: url.pathname.replace(/\/$/, ''),
    secure,
    loopback: loopback && !proxyUrl,
    verify: endpoint.insecureSkipTlsVerify !== true,
    servername: endpoint.tlsServerName || undefined,
    compress: !endpoint.disableCompression && (!loopback || Boolean(proxyUrl)),
    createAgent: proxyUrl
      ? await (await loadProxy()).proxyAgents(proxyUrl)
      : (options) => new (secure ? https : http).Agent(options),
  };
}
