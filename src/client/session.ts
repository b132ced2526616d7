import type { Resource, Verb } from '../schema/resource.js';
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
  /** The write may be sent again when it is not known whether it happened. */
  readonly idempotent?: boolean;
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
  /** Passes a message to the client's warning handler. */
  warn(message: string): void;
  close(): Promise<void>;
}
