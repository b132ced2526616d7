import { parseJson, stringifyExact } from '../internal/exact-json.js';
import { redactorFor } from '../internal/redact.js';
import { currentScope } from '../internal/work-scope.js';
import { Call } from './call.js';
import { ApiError, ClientClosedError, ConnectionError } from './errors.js';
import { type Middleware, runMiddleware } from './middleware.js';
import { readFailure } from './read-failure.js';
import { type ApiRequest, type ApiResponse, describeRequest, requestPath } from './request.js';
import { isRepeatable, parseRetryAfter, retryDelay } from './retry.js';
import type { Transport, TransportRequest, TransportResponse } from './transport.js';
import { warningTexts } from './warnings.js';

const json = 'application/json';

/** Apply reads JSON as YAML, which takes these for line breaks or refuses them when they are raw. */
const unsafeInYaml = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** JSON Patch's `test` compares strings as raw text, so they must be spelt as Go spells them. */
const escapedByGo = /[<>&\u2028\u2029]/g;

function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** JSON text that the server reads as it was meant, with bigints written exactly. */
export function formatBody(value: unknown, contentType?: string): string {
  const text = stringifyExact(value);
  if (contentType === 'application/json-patch+json')
    return text.replace(escapedByGo, escapeCharacter);
  // Several times quicker than the search, on a large body.
  const isPlainAscii = Buffer.byteLength(text) === text.length && !text.includes('\x7f');
  return isPlainAscii ? text : text.replace(unsafeInYaml, escapeCharacter);
}

async function readJson(response: TransportResponse, request: ApiRequest): Promise<ApiResponse> {
  const text = await response.text();
  try {
    return { status: response.status, body: (request.parse ?? parseJson)(text) };
  } catch {
    // The parser's own error quotes the text, which may be a Secret.
    const message = `${describeRequest(request)}: the answer (${response.status}) is not JSON`;
    throw new ConnectionError(message, 'ERR_NOT_JSON', true);
  }
}

async function* readChunks(response: TransportResponse, call: Call): AsyncIterable<string> {
  try {
    yield* response.stream();
    call.throwIfAborted();
  } finally {
    // Frees the connection when the reader leaves early.
    call.abort(new ClientClosedError());
  }
}

/** The settings of a `RestClient`, checked and with their defaults. */
export interface RestSettings {
  readonly timeoutMs: number;
  readonly maxRetries: number;
  readonly userAgent: string;
  readonly middleware: readonly Middleware[];
  readonly warn: (message: string) => void;
}

/** Puts timeouts, retries, middleware, warnings and errors around a transport. */
export class RestClient {
  readonly transport: Transport;
  /** Around each attempt, outermost first. */
  middleware: readonly Middleware[];
  readonly #settings: RestSettings;
  readonly #open = new Set<Call>();
  readonly #closing = new AbortController();
  /** Aborted by `close`, with the `ClientClosedError` that calls in flight reject with. */
  readonly closed: AbortSignal = this.#closing.signal;

  constructor(transport: Transport, settings: RestSettings) {
    this.transport = transport;
    this.middleware = settings.middleware;
    this.#settings = settings;
  }

  /** Rejects with an `ApiError`, free of Secret values, unless the server answers 2xx. */
  async request(request: ApiRequest): Promise<ApiResponse> {
    const call = this.#begin(request);
    const sending = this.#retry(request, call, readJson);
    // The Lease must not be freed with a write in flight.
    if (request.method !== 'GET') currentScope()?.term?.holdFor(sending);
    const response = await sending;
    call.end();
    return response;
  }

  /**
   * Like `request`, but resolves once the headers are in, which is all that the timeout covers. The
   * signal, `close` or leaving the loop over the chunks ends the response.
   */
  async stream(request: ApiRequest): Promise<AsyncIterable<string>> {
    const call = this.#begin(request);
    const chunks = await this.#retry(request, call, (response) => readChunks(response, call));
    call.stopClock();
    return chunks;
  }

  close(): void {
    this.#closing.abort(new ClientClosedError());
    for (const call of this.#open) call.abort(this.closed.reason);
    this.transport.close();
  }

  #begin(request: ApiRequest): Call {
    this.closed.throwIfAborted();
    return new Call(request, request.timeoutMs ?? this.#settings.timeoutMs, this.#open);
  }

  #encode(request: ApiRequest): TransportRequest {
    const { method, accept = json, contentType = json, body } = request;
    const headers: Record<string, string> = { 'user-agent': this.#settings.userAgent, accept };
    if ((request.text ?? body) !== undefined) headers['content-type'] = contentType;
    const scope = currentScope();
    return {
      method,
      path: requestPath(request),
      headers,
      body: request.text ?? (body === undefined ? undefined : formatBody(body, contentType)),
      repeatable: isRepeatable(request),
      urgent: scope?.urgent,
      longRunning: request.longRunning,
      beforeSend: method === 'GET' ? undefined : scope?.beforeWrite,
    };
  }

  async #retry<Result>(
    request: ApiRequest,
    call: Call,
    read: (response: TransportResponse, request: ApiRequest) => Result | Promise<Result>,
  ): Promise<Result> {
    let refreshed = false;
    let retries = 0;
    try {
      const encoded = this.#encode(request);
      for (let attempt = 1; ; attempt++) {
        let sent = encoded;
        const send = (headers = encoded.headers): Promise<TransportResponse> => {
          call.throwIfAborted();
          encoded.beforeSend?.();
          if (headers !== encoded.headers) sent = { ...encoded, headers };
          const exchange = this.transport.send(sent);
          call.attach(exchange);
          return exchange.response;
        };
        try {
          const response = await this.#throughMiddleware(request, encoded, attempt, call, send);
          for (const text of warningTexts(response.header('warning'))) {
            this.#settings.warn(redactorFor(request)(text));
          }
          if (response.status >= 200 && response.status < 300) return await read(response, request);
          const retryAfter = parseRetryAfter(response.header('retry-after')[0]);
          throw readFailure(request, response.status, await response.text(), retryAfter);
        } catch (error) {
          call.throwIfAborted();
          if (error instanceof ApiError && error.code === 401) {
            if (refreshed || !this.transport.refreshCredentials) throw error;
            refreshed = await call.wait(this.transport.refreshCredentials(sent));
            if (!refreshed) throw error;
            continue;
          }
          const delay = request.isFinal?.(error) ? undefined : retryDelay(request, error, retries);
          const mayRetry = retries++ < (request.maxRetries ?? this.#settings.maxRetries);
          if (delay === undefined || !mayRetry || !call.hasTimeFor(delay)) throw error;
          await call.sleep(delay);
        }
      }
    } catch (error) {
      call.abort(error);
      throw error;
    }
  }

  #throughMiddleware(
    request: ApiRequest,
    { method, path, headers }: TransportRequest,
    attempt: number,
    call: Call,
    send: (headers?: Record<string, string>) => Promise<TransportResponse>,
  ): Promise<TransportResponse> {
    if (this.middleware.length === 0) return send();
    const target = typeof request.target === 'string' ? undefined : request.target;
    const shown = { method, path, headers: { ...headers }, target, attempt };
    return call.wait(runMiddleware(this.middleware, shown, send));
  }
}
