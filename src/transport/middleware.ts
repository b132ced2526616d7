import { ValidationError } from '../internal/errors.js';
import type { Target } from './request.js';
import type { TransportRequest, TransportResponse } from './transport.js';

/** One attempt of a request. It has no credentials, and no body, which may hold a Secret. */
export interface MiddlewareRequest {
  readonly method: TransportRequest['method'];
  /** The escaped path and query, from the server's root: `/api/v1/pods?limit=500`. */
  readonly path: string;
  /** By lower-case name. To add one, pass a changed copy of the request to `next`. */
  readonly headers: Readonly<Record<string, string>>;
  /** The object or collection that is addressed; none for a raw path. */
  readonly target: Target | undefined;
  /** 1 for the first attempt. */
  readonly attempt: number;
}

/** The head of a response, of any status. */
export interface MiddlewareResponse {
  readonly status: number;
  /** Every value of a header, by its lower-case name. Cookies are withheld. */
  header(name: string): readonly string[];
}

/**
 * Runs around each attempt of each request. It calls `next` once and returns that response, or
 * throws to fail the call.
 *
 * @example
 * const middleware: Middleware = (request, next) =>
 *   next({ ...request, headers: { ...request.headers, 'audit-id': randomUUID() } });
 */
export type Middleware = (
  request: MiddlewareRequest,
  next: (request: MiddlewareRequest) => Promise<MiddlewareResponse>,
) => Promise<MiddlewareResponse>;

function refuse(message: string): never {
  throw new ValidationError('middleware', [{ path: '', message }]);
}

/** Sends one attempt through middleware, the first of which is outermost. */
export async function runMiddleware(
  middleware: readonly Middleware[],
  first: MiddlewareRequest,
  send: (headers: Record<string, string>) => Promise<TransportResponse>,
): Promise<TransportResponse> {
  let sending: Promise<TransportResponse> | undefined;
  let head: MiddlewareResponse | undefined;

  async function last({ method, path, headers }: MiddlewareRequest): Promise<MiddlewareResponse> {
    if (method !== first.method || path !== first.path) refuse('it may change only the headers');
    if (sending) refuse('it may call next only once; the client retries where that is safe');
    const entries = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]);
    const response = await (sending = send(Object.fromEntries(entries) as Record<string, string>));
    const header = (name: string): readonly string[] =>
      name === 'set-cookie' ? [] : response.header(name);
    return (head = { status: response.status, header });
  }

  const from = async (index: number, request: MiddlewareRequest): Promise<MiddlewareResponse> =>
    middleware[index]?.(request, (passed) => from(index + 1, passed)) ??
    (index < middleware.length ? refuse('it must return the response from next') : last(request));
  const returned = await from(0, first);
  return sending && head && returned === head
    ? sending
    : refuse('it must return the response from next');
}
