import { constants } from 'node:buffer';
import type { ClientRequest, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { pipeline, type Readable } from 'node:stream';
import { type ConnectionOptions, TLSSocket } from 'node:tls';
import { createGunzip } from 'node:zlib';
import type { Endpoint } from './auth/endpoint.js';
import { type Identity, IdentityKeeper } from './auth/identity.js';
import { ConnectionError } from './errors.js';
import { http } from './node-http.js';
import { type Route, routeTo } from './route.js';
import type { Exchange, Transport, TransportRequest, TransportResponse } from './transport.js';

/** A response from the network. */
export class HttpResponse implements TransportResponse {
  readonly status: number;
  readonly #message: IncomingMessage;
  readonly #explain: (error: Error) => Error;

  /** @param explain Gives what to reject with when reading the body fails. */
  constructor(message: IncomingMessage, explain: (error: Error) => Error) {
    this.status = message.statusCode ?? 0;
    this.#message = message;
    this.#explain = explain;
  }

  header(name: string): string[] {
    // `headers` would join several warnings with commas, which their text may hold too.
    const raw = this.#message.rawHeaders;
    return raw.filter((_, index) => {
      const before = index % 2 === 1 ? raw[index - 1] : undefined;
      return before?.length === name.length && before.toLowerCase() === name;
    });
  }

  text(): Promise<string> {
    return new Promise((resolve, reject) => {
      const body = this.#body();
      const chunks: Buffer[] = [];
      let size = 0;
      const fail = (error: Error): void => reject(this.#explain(error));
      if (body.destroyed) fail(body.errored ?? new Error('aborted'));
      body.on('error', fail);
      body.on('end', () => resolve(Buffer.concat(chunks, size).toString()));
      body.on('data', (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size > constants.MAX_STRING_LENGTH)
          body.destroy(new Error('the answer is too large for a string'));
      });
    });
  }

  async *stream(): AsyncIterable<string> {
    try {
      yield* this.#body().setEncoding('utf8') as AsyncIterable<string>;
    } catch (error) {
      throw this.#explain(error as Error);
    }
  }

  #body(): Readable {
    if (this.header('content-encoding')[0] !== 'gzip') return this.#message;
    // The pipeline passes a fault on to its last stream, where the reader meets it.
    return pipeline(this.#message, createGunzip(), () => undefined);
  }
}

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

/**
 * Runs a task once the event loop has polled its sockets. A pooled connection that the server has
 * closed is then out of the pool, rather than swallowing a write that cannot be repeated.
 */
function afterPoll(task: () => void): void {
  setImmediate(() => setImmediate(task));
}

/** A transport over pooled connections. It loads the credentials, but does not call the server. */
export async function openHttpTransport(
  endpoint: Endpoint,
  signal?: AbortSignal,
): Promise<Transport> {
  const route = await routeTo(endpoint);
  const keeper = new IdentityKeeper(endpoint, route);
  const refusedAs = new WeakMap<TransportRequest, Identity>();
  const close = (): void => keeper.close();

  signal?.throwIfAborted();
  signal?.addEventListener('abort', close);
  await keeper.reload().finally(() => {
    signal?.removeEventListener('abort', close);
    signal?.throwIfAborted();
  });

  return {
    send(request) {
      const exchange = new HttpExchange(request, route);
      const startAs = (identity: Identity): void =>
        exchange.start(identity, () => refusedAs.set(request, identity));
      const start = (): void => {
        const identity = keeper.fresh();
        if (identity) startAs(identity);
        else keeper.renew().then(startAs, (error: unknown) => exchange.abort(error));
      };
      if (request.repeatable) start();
      else afterPoll(start);
      return exchange;
    },
    refreshCredentials: (request) => keeper.replace(refusedAs.get(request)),
    close,
  };
}
