import type { ClientRequest, OutgoingHttpHeaders } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { type ConnectionOptions, TLSSocket } from 'node:tls';
import { ConnectionError } from '../client-errors.js';
import type { Exchange, TransportRequest, TransportResponse } from '../session/transport.js';
import { HttpResponse } from './http-response.js';
import type { Identity } from './identity.js';
import type { Route } from './route.js';
import { http } from './node-http.js';

const watchQuery = /[?&]watch=/;

/** How long a silent watch goes before TCP probes ask whether the server is still there. */
const probeAfterMs = 15_000;

/** Whether any of a request can have left, which takes a connection and a finished handshake. */
function mayBeSent({ socket }: ClientRequest, error: NodeJS.ErrnoException, route: Route): boolean {
  if (socket instanceof TLSSocket)
    return socket.authorized || (!route.verify && Boolean(socket.authorizationError));
  return socket !== null && error.code !== 'ECONNREFUSED' && error.syscall !== 'connect';
}

/** One request over the network. It can be aborted before it starts. */
export class HttpExchange implements Exchange {
  readonly response: Promise<TransportResponse>;
  readonly #request: TransportRequest;
  readonly #route: Route;
  #resolve!: (response: TransportResponse) => void;
  #reject!: (reason: unknown) => void;
  #outgoing: ClientRequest | undefined;
  #aborted: { readonly reason: unknown } | undefined;

  constructor(request: TransportRequest, route: Route) {
    this.#request = request;
    this.#route = route;
    this.response = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  abort(reason: unknown): void {
    this.#aborted ??= { reason };
    this.#reject(reason);
    // Does nothing once the response is read and the connection is back in its pool.
    this.#outgoing?.destroy();
  }

  /** @param onRefused Told of a 401 before the response resolves. */
  start(identity: Identity, onRefused: () => void): void {
    if (this.#aborted) return;
    try {
      this.#send(identity, onRefused);
    } catch (error) {
      this.abort(error);
    }
  }

  #send({ credentials, pool }: Identity, onRefused: () => void): void {
    const { method, path, body } = this.#request;
    const route = this.#route;
    const isWatch = method === 'GET' && watchQuery.test(path);
    const headers: OutgoingHttpHeaders = {
      'user-agent': 'kube-apply',
      ...this.#request.headers,
      ...credentials.headers,
    };
    const bytes = body === undefined ? undefined : Buffer.from(body);
    if (bytes) headers['content-length'] = bytes.length;
    // The server only packs large answers, and only lists and schemas are large.
    if (route.compress && method === 'GET' && !isWatch) headers['accept-encoding'] = 'gzip';
    const options: RequestOptions & ConnectionOptions = {
      method,
      // Without it, a proxy's agent guesses from the call stack, and fails to reuse connections.
      protocol: route.secure ? 'https:' : 'http:',
      host: route.host,
      port: route.port,
      path: route.prefix + path,
      headers,
      agent: isWatch ? pool.watches : pool.calls,
      secureContext: pool.secureContext,
      rejectUnauthorized: route.verify,
    };
    if (route.servername) options.servername = route.servername;

    const outgoing = (route.secure ? https : http).request(options, (message) => {
      if (message.statusCode === 401) onRefused();
      if (isWatch) message.socket.setKeepAlive(true, probeAfterMs);
      this.#resolve(new HttpResponse(message, (error) => this.#explain(error, true)));
    });
    outgoing.on('error', (error) =>
      this.#reject(this.#explain(error, mayBeSent(outgoing, error, route))),
    );
    this.#outgoing = outgoing.end(bytes);
  }

  /** Node's own errors are not passed on: those of proxies hold their options, password and all. */
  #explain({ code = 'ERR_NETWORK', message }: NodeJS.ErrnoException, sent: boolean): Error {
    if (this.#aborted) return this.#aborted.reason as Error;
    const what = sent ? 'Lost the connection to' : 'Cannot connect to';
    return new ConnectionError(`${what} ${this.#route.origin}: ${message || code}`, code, sent);
  }
}
