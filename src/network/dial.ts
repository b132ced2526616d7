import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { abortable, linkedAbort } from '../internal/abort.js';
import { lazy } from '../internal/lazy.js';
import { type Address, addressOf, userInfoHeader } from './address.js';
import { secureContextFor, tls, type TlsFiles } from './trust.js';

/** A server, and how connections reach it. */
export interface Destination {
  readonly url: URL;
  readonly proxy: URL | undefined;
  /** Whether the certificates of the server and the proxy are checked. */
  readonly verify: boolean;
  /** The name to expect in the server's certificate, if it is not the URL's host. */
  readonly tlsServerName?: string | undefined;
}

/** Opens a connection that is ready for a request. The signal ends only the attempt. */
export type Dialer = (signal?: AbortSignal) => Promise<Socket>;

const dialTimeoutMs = 30_000;

/** How long a connection is silent before TCP probes ask whether the server is still there. */
export const probeAfterMs = 15_000;

/** Whether a proxy is sent the requests themselves, as for an `http:` server, and opens no tunnel. */
function isForwarded({ url, proxy }: Destination): boolean {
  return url.protocol === 'http:' && proxy?.protocol.startsWith('http') === true;
}

/** What a request has before its path, and the headers that take it to its destination. */
export function addressing(destination: Destination): {
  readonly base: string;
  readonly headers: Readonly<Record<string, string>>;
} {
  const { url, proxy } = destination;
  if (!proxy || !isForwarded(destination)) return { base: '', headers: { host: url.host } };
  const headers = { host: url.host, ...userInfoHeader('proxy-authorization', proxy) };
  return { base: url.origin, headers };
}

/** ` through the proxy http://proxy:3128`, without its password, or nothing. */
export function describeProxy({ proxy }: Destination): string {
  return proxy ? ` through the proxy ${proxy.protocol}//${proxy.host}` : '';
}

function connectTcp({ host, port }: Address): Socket {
  return connect({
    host,
    port,
    noDelay: true,
    keepAlive: true,
    keepAliveInitialDelay: probeAfterMs,
    // Node's 250 ms gives up on a distant server's first address.
    autoSelectFamilyAttemptTimeout: 1000,
  });
}

/**
 * Makes the dialer for a destination. Throws if the client certificate cannot be used.
 *
 * @param alwaysTunnel For requests that do not follow `addressing`.
 */
export function createDialer(
  destination: Destination,
  files: TlsFiles,
  alwaysTunnel = false,
): Dialer {
  const { url, proxy, verify, tlsServerName } = destination;
  const server = addressOf(url);
  const firstHop = proxy ? addressOf(proxy) : server;
  const serverContext = lazy(() => secureContextFor(files, verify ? 'either' : 'none'));
  // The cluster's authority may vouch for its proxy too, as it does for kubectl.
  const proxyContext = lazy(() => secureContextFor(files, verify ? 'both' : 'none'));
  if (files.cert) serverContext();
  // As with Node's own agent, later connections resume it, which spares both sides the certificates.
  let session: Buffer | undefined;

  return async (signal) => {
    const attempt = linkedAbort(signal);
    const timer = setTimeout(() => {
      const message = `no connection within ${dialTimeoutMs / 1000} seconds`;
      attempt.abort(Object.assign(new Error(message), { code: 'ETIMEDOUT' }));
    }, dialTimeoutMs);
    let socket = connectTcp(firstHop);
    const reach = (event: string): Promise<unknown> => {
      // The next step, or the request, meets an error that comes between steps.
      socket.on('error', () => undefined);
      return abortable(once(socket, event), attempt.signal);
    };
    const startTls = (host: string, options: ConnectionOptions): Promise<unknown> => {
      // An address is checked against the certificate, but may not be sent as the server's name.
      const name = isIP(host) ? {} : { servername: host };
      socket = tls.connect({ socket, host, ...name, ...options, rejectUnauthorized: verify });
      return reach('secureConnect');
    };
    try {
      await reach('connect');
      if (proxy && firstHop.secure)
        await startTls(firstHop.host, { secureContext: proxyContext() });
      if (proxy && (alwaysTunnel || !isForwarded(destination))) {
        const { openTunnel } = await import('./tunnel.js');
        await abortable(openTunnel(socket, proxy, server), attempt.signal);
      }
      if (server.secure) {
        await startTls(tlsServerName ?? server.host, { secureContext: serverContext(), session });
        // Only now, since a resumed session is not verified again.
        socket.on('session', (offered: Buffer) => (session = offered));
      }
      return socket;
    } catch (error) {
      session = undefined;
      socket.destroy();
      throw error;
    } finally {
      clearTimeout(timer);
      attempt.abort(null);
    }
  };
}
