import { checkFieldManager } from '../client/options.js';
import { type Issue, ValidationError } from '../internal/errors.js';
import { parseJson, stringifyExact } from '../internal/exact-json.js';
import type { Resource, Verb } from '../schema/resource.js';
import { Call } from './call.js';
import { ApiError, ClientClosedError, ConnectionError } from './errors.js';
import { readFailure } from './read-failure.js';
import { redactorFor } from './redact.js';
import { isRepeatable, parseRetryAfter, retryDelay } from './retry.js';
import { describeRequest, objectTarget, requestPath, segmentFault } from './target.js';
import type { Transport, TransportRequest, TransportResponse } from './transport.js';
import { warningText, warnOnce } from './warnings.js';

/** Options that every call takes. */
export interface CallOptions {
  /** Cancels the call, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal | undefined;
}

/** Options that every write takes. */
export interface WriteOptions extends CallOptions {
  /** Runs the whole request on the server, but stores nothing. */
  readonly dryRun?: boolean;
  /** Replaces the client's field manager for this call. */
  readonly fieldManager?: string;
}

/** The object, or without a name the collection, that a request addresses. */
export interface Target {
  readonly resource: Resource;
  readonly name?: string | undefined;
  readonly namespace?: string | undefined;
  readonly subresource?: string | undefined;
}

/** One call to the API. */
export interface ApiRequest extends CallOptions {
  readonly method: TransportRequest['method'];
  /** An object or a collection, or a raw path such as `/openapi/v3`. */
  readonly target: Target | string;
  /** Entries that are `undefined` are left out. */
  readonly query?: Readonly<Record<string, string | undefined>>;
  /** JSON data. Bigints are written exactly, and the text is safe for apply's YAML parser. */
  readonly body?: unknown;
  /** The body's type, if it is not plain JSON. */
  readonly contentType?: string;
  /** The `Accept` header, if it is not plain JSON. */
  readonly accept?: string;
  /** The write may be sent again when it is not known whether it happened. A dry run always may. */
  readonly idempotent?: boolean;
  /** Reads the body of a 2xx answer, in place of `parseJson`. */
  readonly parse?: ((text: string) => unknown) | undefined;
  /** Replaces the session's timeout. */
  readonly timeoutMs?: number | undefined;
  /** Replaces the session's bound on retries; 0 for a caller that has a loop of its own. */
  readonly maxRetries?: number | undefined;
}

/** A successful answer. */
export interface ApiResponse {
  readonly status: number;
  readonly body: unknown;
}

/** What every client method is built on: a transport with timeouts, retries and errors. */
export interface Session {
  readonly fieldManager: string;
  /** The namespace of objects that name none. */
  readonly namespace: string;
  /** The kinds of an in-memory cluster, which stand in for discovery. */
  readonly resources?: readonly Resource[] | undefined;
  /**
   * Addresses one object, in the session's namespace if it names none. Throws a `ValidationError`
   * for a missing, empty or slashed name, a namespace on a cluster-scoped kind, or a verb or
   * subresource that the kind lacks.
   */
  target(
    resource: Resource,
    verb: Verb,
    ref: { readonly name?: unknown; readonly namespace?: unknown },
    subresource?: string,
  ): Target & { readonly name: string };
  /** Rejects with an `ApiError`, free of Secret values, unless the server answers 2xx. */
  request(request: ApiRequest): Promise<ApiResponse>;
  /**
   * Like `request`, but resolves once the headers are in, which is all that the timeout covers. The
   * signal, `close` or leaving the loop over the pieces ends the response.
   */
  stream(request: ApiRequest): Promise<AsyncIterable<string>>;
  /** Passes a message to the client's warning handler. */
  warn(message: string): void;
  /** Aborted by `close`, with the `ClientClosedError` that calls in flight reject with. */
  readonly closed: AbortSignal;
  close(): Promise<void>;
}

/** How a client behaves, whatever it is connected to. */
export interface ClientOptions {
  /** The name under which the server records the fields that you write. At most 128 bytes. */
  readonly fieldManager: string;
  /** The namespace of calls that name none. Otherwise the Pod's, the context's, or `default`. */
  readonly namespace?: string | undefined;
  /** How long a call may take, retries included. 30 seconds by default; `Infinity` for no limit. */
  readonly timeoutMs?: number | undefined;
  /** How often a call is sent again where that is safe. 5 by default. */
  readonly maxRetries?: number | undefined;
  /** Gets each warning, such as of a deprecated API. By default each goes to stderr once. */
  readonly onWarning?: ((message: string) => void) | undefined;
}

/** Throws a `ValidationError` for options with which no call could work. */
export function checkClientOptions(options: ClientOptions | undefined): void {
  checkFieldManager(options?.fieldManager);
  const { namespace, timeoutMs, maxRetries } = options ?? {};
  const issues: Issue[] = [];
  const message = namespace === undefined ? undefined : segmentFault(namespace);
  if (message) issues.push({ path: 'namespace', message });
  if (timeoutMs !== undefined && !(typeof timeoutMs === 'number' && timeoutMs > 0)) {
    issues.push({ path: 'timeoutMs', message: 'must be above 0; use Infinity for no limit' });
  }
  if (maxRetries !== undefined && !(Number.isInteger(maxRetries) && maxRetries >= 0)) {
    issues.push({ path: 'maxRetries', message: 'must be a whole number, 0 or more' });
  }
  if (issues.length > 0) throw new ValidationError('options', issues);
}

/** Apply reads JSON as YAML, which takes these for line breaks or refuses them when they are raw. */
const unsafeInYaml = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** JSON Patch's `test` compares strings as raw text, so they must be spelt as Go spells them. */
const escapedByGo = /[<>&\u2028\u2029]/g;

function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** JSON text that the server reads as it was meant, with bigints written exactly. */
export function formatBody(value: unknown, contentType?: string): string {
  const escaped = contentType === 'application/json-patch+json' ? escapedByGo : unsafeInYaml;
  return stringifyExact(value).replace(escaped, escapeCharacter);
}

const json = 'application/json';

function encode(request: ApiRequest): TransportRequest {
  const { method, accept = json, contentType = json } = request;
  const path = requestPath(request);
  const repeatable = isRepeatable(request);
  if (request.body === undefined) return { method, path, repeatable, headers: { accept } };
  const headers = { accept, 'content-type': contentType };
  return { method, path, repeatable, headers, body: formatBody(request.body, contentType) };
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

async function* readPieces(response: TransportResponse, call: Call): AsyncIterable<string> {
  try {
    yield* response.stream();
    call.throwIfAborted();
  } finally {
    // Frees the connection when the reader leaves early.
    call.abort(new ClientClosedError());
  }
}

/** Puts timeouts, retries, warnings and errors around a transport. */
export function createSession(transport: Transport, options: ClientOptions): Session {
  checkClientOptions(options);
  const { fieldManager, namespace = 'default', timeoutMs = 30_000, maxRetries = 5 } = options;
  const warn = options.onWarning ?? warnOnce();
  const open = new Set<Call>();
  const closing = new AbortController();

  function begin(request: ApiRequest): Call {
    closing.signal.throwIfAborted();
    request.signal?.throwIfAborted();
    return new Call(request, request.timeoutMs ?? timeoutMs, open);
  }

  async function sendOnce(
    request: ApiRequest,
    encoded: TransportRequest,
    call: Call,
  ): Promise<TransportResponse> {
    call.throwIfAborted();
    const exchange = transport.send(encoded);
    call.onAbort((reason) => exchange.abort(reason));
    const response = await exchange.response;
    for (const header of response.header('warning'))
      warn(redactorFor(request)(warningText(header)));
    if (response.status >= 200 && response.status < 300) return response;
    const retryAfter = parseRetryAfter(response.header('retry-after')[0]);
    throw readFailure(request, response.status, await response.text(), retryAfter);
  }

  async function send<Result>(
    request: ApiRequest,
    call: Call,
    read: (response: TransportResponse, request: ApiRequest) => Result | Promise<Result>,
  ): Promise<Result> {
    let refreshed = false;
    let retries = 0;
    try {
      const encoded = encode(request);
      while (true) {
        try {
          return await read(await sendOnce(request, encoded, call), request);
        } catch (error) {
          call.throwIfAborted();
          if (error instanceof ApiError && error.code === 401) {
            if (refreshed || !transport.refreshCredentials) throw error;
            refreshed = await call.wait(transport.refreshCredentials(encoded));
            if (!refreshed) throw error;
            continue;
          }
          const delay = retryDelay(request, error, retries);
          const mayRetry = retries++ < (request.maxRetries ?? maxRetries);
          if (delay === undefined || !mayRetry || !call.hasTimeFor(delay)) throw error;
          await call.sleep(delay);
        }
      }
    } catch (error) {
      call.abort(error);
      throw error;
    }
  }

  return {
    fieldManager,
    namespace,
    resources: transport.resources,
    closed: closing.signal,
    warn,
    target: (resource, verb, ref, subresource) =>
      objectTarget(resource, verb, ref, namespace, subresource),
    async request(request) {
      const call = begin(request);
      const response = await send(request, call, readJson);
      call.end();
      return response;
    },
    async stream(request) {
      const call = begin(request);
      const pieces = await send(request, call, (response) => readPieces(response, call));
      call.stopClock();
      return pieces;
    },
    close() {
      closing.abort(new ClientClosedError());
      for (const call of open) call.abort(closing.signal.reason);
      transport.close();
      return Promise.resolve();
    },
  };
}
