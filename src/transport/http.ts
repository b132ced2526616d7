import { coalesce } from './coalesce.js';
import type { ClientRequest, IncomingMessage } from 'node:http';
import { onAbort } from '../internal/abort.js';
import { describeProxy } from '../network/dial.js';
import { bodyOf, headerValues, http, maxRedirects, redirectOf } from '../network/node-http.js';
import type { Endpoint } from './auth/endpoint.js';
import { type Identity, IdentityKeeper } from './auth/identity.js';
import { ConnectionError } from './errors.js';
import type { PooledRequestOptions } from './pool.js';
import { RequestQueue, type Waiter } from './request-queue.js';
import { type Route, routeTo } from './route.js';
import type { Exchange, Transport, TransportRequest, TransportResponse } from './transport.js';

const { MAX_STRING_LENGTH } = process.getBuiltinModule('node:buffer').constants;

/** A response from the network. */
class HttpResponse implements TransportResponse {
  readonly status: number;
  readonly #message: IncomingMessage;
  readonly #exchange: HttpExchange;

  constructor(message: IncomingMessage, exchange: HttpExchange) {
    this.status = message.statusCode ?? 0;
    this.#message = message;
    this.#exchange = exchange;
  }

  header(name: string): string[] {
    return headerValues(this.#message, name);
  }

  text(): Promise<string> {
    return new Promise((resolve, reject) => {
      const body = bodyOf(this.#message).setEncoding('utf8');
      let text = '';
      const fail = (error: Error): void => reject(this.#exchange.explain(error));
      if (body.destroyed) fail(body.errored ?? new Error('aborted'));
      body.on('error', fail);
      body.on('end', () => resolve(text));
      body.on('data', (piece: string) => {
        if (text.length + piece.length <= MAX_STRING_LENGTH) text += piece;
        else body.destroy(new Error('the answer is too large for a string'));
      });
    });
  }

  async *stream(): AsyncIterable<string> {
    try {
      yield* coalesce(bodyOf(this.#message));
    } catch (error) {
      throw this.#exchange.explain(error as Error);
    }
  }
}

function isLongRunning({ longRunning, method, path }: TransportRequest): boolean {
  return longRunning ?? (method === 'GET' && /[?&]watch=/.test(path));
}

/** Why a redirect is not followed, if it is not. */
function redirectFault(route: Route, method: string, status: number, to: URL): string | undefined {
  if (to.origin !== route.url.origin) return 'credentials are not sent to another origin';
  return method === 'GET' || status >= 307 ? undefined : `it would turn the ${method} into a GET`;
}

/** One request over the network: it waits for its turn, for credentials, then for a connection. */
class HttpExchange implements Exchange, Waiter {
  readonly response: Promise<TransportResponse>;
  sent = false;
  readonly #request: TransportRequest;
  readonly #transport: HttpTransport;
  readonly #dialing: { attempt?: AbortController } = {};
  #resolve!: (response: TransportResponse) => void;
  #reject!: (reason: unknown) => void;
  #outgoing: ClientRequest | undefined;
  #aborted: { readonly reason: unknown } | undefined;
  #holdsTurn = false;
  #redirects = 0;

  constructor(request: TransportRequest, transport: HttpTransport) {
    this.#request = request;
    this.#transport = transport;
    this.response = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  admit(): boolean {
    if (this.#aborted) return false;
    this.#holdsTurn = true;
    this.start();
    return true;
  }

  start(): void {
    if (this.#request.repeatable) this.#authenticate();
    // Once the event loop has polled its sockets, a connection that the server has closed is out of
    // the pool, rather than swallowing a write that cannot be repeated.
    else setImmediate(() => setImmediate(() => this.#authenticate()));
  }

  abort(reason: unknown): void {
    this.#aborted ??= { reason };
    this.#reject(reason);
    // Does nothing once the response is read and the connection is back in its pool.
    this.#outgoing?.destroy();
    this.#dialing.attempt?.abort();
    this.#endTurn();
  }

  /** What to reject with. Node's own errors are not passed on, since some hold the request. */
  explain({ code = 'ERR_NETWORK', message }: NodeJS.ErrnoException): Error {
    if (this.#aborted) return this.#aborted.reason as Error;
    const { route, origin } = this.#transport;
    const what = this.sent ? 'Lost the connection to' : 'Cannot connect to';
    const text = `${what} ${origin}${describeProxy(route)}: ${message || code}`;
    return new ConnectionError(text, code, this.sent);
  }

  #endTurn(): void {
    if (!this.#holdsTurn) return;
    this.#holdsTurn = false;
    this.#transport.queue.release();
  }

  #authenticate(): void {
    if (this.#aborted) return;
    const { keeper, route } = this.#transport;
    const path = route.prefix + this.#request.path;
    const identity = keeper.fresh();
    if (identity) this.#send(identity, path);
    else {
      keeper.renew().then(
        (renewed) => this.#send(renewed, path),
        (error: unknown) => this.abort(error),
      );
    }
  }

  /** As a flat list, which Node writes without building a table of them first. */
  #headers({ credentials }: Identity, body: Buffer | undefined): string[] {
    const { route } = this.#transport;
    const { method } = this.#request;
    const headers: Record<string, string | string[]> = {
      ...this.#request.headers,
      ...credentials.headers,
      ...route.addressing.headers,
    };
    if (body || method !== 'GET') headers['content-length'] = String(body?.length ?? 0);
    // The server only packs large answers, and only lists and schemas are large.
    else if (route.compress && !isLongRunning(this.#request)) headers['accept-encoding'] = 'gzip';
    const list: string[] = [];
    for (const name in headers) {
      const value = headers[name] as string | string[];
      if (Array.isArray(value)) for (const item of value) list.push(name, item);
      else list.push(name, value);
    }
    return list;
  }

  #send(identity: Identity, path: string): void {
    if (this.#aborted) return;
    const { route } = this.#transport;
    const { method, body: text, beforeSend } = this.#request;
    const body = text === undefined ? undefined : Buffer.from(text);
    const options: PooledRequestOptions = {
      agent: identity.pool,
      protocol: route.url.protocol,
      host: route.address.host,
      port: route.address.port,
      // The pool names the server for TLS; this spares Node working it out for each request.
      servername: '',
      method,
      path: route.addressing.base + path,
      headers: this.#headers(identity, body),
      dialing: this.#dialing,
    };
    let outgoing: ClientRequest;
    try {
      outgoing = this.#outgoing = http.request(options);
    } catch (error) {
      this.abort(error);
      return;
    }
    outgoing.on('socket', () => {
      try {
        beforeSend?.();
        this.sent = true;
        outgoing.end(body);
      } catch (error) {
        this.abort(error);
      }
    });
    outgoing.on('response', (message) => this.#receive(message, identity, path));
    // After a redirect, the exchange has moved on to another request.
    outgoing.on('error', (error) => {
      if (this.#outgoing === outgoing) this.#reject(this.explain(error));
    });
    outgoing.on('close', () => {
      if (this.#outgoing === outgoing) this.#endTurn();
    });
  }

  #receive(message: IncomingMessage, identity: Identity, path: string): void {
    const { route, origin, refusedAs } = this.#transport;
    const status = message.statusCode ?? 0;
    if (status === 401) refusedAs.set(this.#request, identity);
    if (status === 407 && route.addressing.base) {
      const text = `Cannot connect to ${origin}${describeProxy(route)}: it requires a login (407)`;
      this.abort(new ConnectionError(text, 'ERR_PROXY_REFUSED', false));
      return;
    }
    const to = status < 300 ? undefined : redirectOf(message, origin + path);
    if (to) this.#follow(message, to, identity);
    else this.#resolve(new HttpResponse(message, this));
  }

  #follow(message: IncomingMessage, to: URL, identity: Identity): void {
    const { route, origin } = this.#transport;
    const status = message.statusCode ?? 0;
    const fault =
      ++this.#redirects > maxRedirects
        ? `there were ${maxRedirects} redirects before it`
        : redirectFault(route, this.#request.method, status, to);
    if (fault) {
      // The query may hold a login's secrets.
      const text = `${origin} redirects (${status}) to ${to.origin}${to.pathname}, but ${fault}`;
      this.abort(new ConnectionError(text, 'ERR_REDIRECT', true));
      return;
    }
    message.destroy();
    this.#send(identity, to.pathname + to.search);
  }
}

/** A transport over pooled connections. */
export class HttpTransport implements Transport {
  readonly origin: string;
  readonly route: Route;
  readonly keeper: IdentityKeeper;
  readonly queue: RequestQueue = new RequestQueue();
  /** The identity with which a request got a 401. */
  readonly refusedAs: WeakMap<TransportRequest, Identity> = new WeakMap();

  constructor(endpoint: Endpoint) {
    this.route = routeTo(endpoint);
    this.origin = this.route.url.origin;
    this.keeper = new IdentityKeeper(endpoint, this.route);
  }

  send(request: TransportRequest): Exchange {
    const exchange = new HttpExchange(request, this);
    if (request.urgent || isLongRunning(request)) exchange.start();
    else this.queue.add(exchange);
    return exchange;
  }

  refreshCredentials(refused: TransportRequest): Promise<boolean> {
    return this.keeper.replace(this.refusedAs.get(refused));
  }

  close(): void {
    this.keeper.close();
  }
}

/** Opens a transport. It loads the credentials, but does not call the server. */
export async function openHttpTransport(
  endpoint: Endpoint,
  signal?: AbortSignal,
): Promise<Transport> {
  signal?.throwIfAborted();
  const transport = new HttpTransport(endpoint);
  const unlink = onAbort(signal, () => transport.close());
  await transport.keeper.reload().finally(() => {
    unlink();
    signal?.throwIfAborted();
  });
  return transport;
}
