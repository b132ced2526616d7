import type { Resource, Verb } from '../../schema/resource.js';
import type { TransportRequest } from './transport.js';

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
