import { STATUS_CODES } from 'node:http';
import { ApiError } from '../transport/errors.js';
import type { RecordedRequest } from './route.js';

type Request = Omit<RecordedRequest, 'status'>;
type Selectable = 'verb' | 'apiVersion' | 'kind' | 'namespace' | 'name' | 'subresource';

/** Picks requests: those that have all of the given values, or that pass a test. */
export type RequestFilter = Partial<Pick<Request, Selectable>> | ((request: Request) => boolean);

/** How requests are to fail. */
export interface Failure {
  /** The HTTP status, or `'reset'` for a connection that breaks before any answer. */
  readonly code: number | 'reset';
  /** By default the reason that the server gives with this code, such as `Forbidden`. */
  readonly reason?: string;
  readonly message?: string;
  /** Sent as `Retry-After`. */
  readonly retryAfterSeconds?: number;
  /** How many requests fail: 1 by default, or `Infinity`. The client's own retries count. */
  readonly times?: number;
  /** Carries the request out first, as when a write is stored and its answer is lost. */
  readonly afterHandling?: boolean;
}

/** The reasons that are not the status code's own phrase. */
const reasons: Readonly<Record<number, string>> = {
  410: 'Expired',
  413: 'RequestEntityTooLarge',
  422: 'Invalid',
  500: 'InternalError',
  504: 'Timeout',
};

/** The Status of an injected failure. */
export function injectedError(code: number, failure: Failure, request: Request): ApiError {
  const { name, kind } = request;
  const { retryAfterSeconds } = failure;
  return new ApiError({
    code,
    reason: failure.reason ?? reasons[code] ?? STATUS_CODES[code]?.replaceAll(' ', '') ?? 'Unknown',
    message: failure.message ?? 'a failure that the test injected',
    details: {
      ...(name && { name }),
      kind,
      ...(retryAfterSeconds !== undefined && { retryAfterSeconds }),
    },
  });
}

export function matchesRequest(filter: RequestFilter, request: Request): boolean {
  if (typeof filter === 'function') return filter(request);
  return Object.entries(filter).every(([key, value]) => request[key as Selectable] === value);
}

/** The failures that are waiting for a request, oldest first. */
export class PendingFailures {
  readonly #rules = new Set<{ filter: RequestFilter; failure: Failure; left: number }>();

  /** Returns a function that withdraws the failure. */
  add(filter: RequestFilter, failure: Failure): () => void {
    const { code, times = 1 } = failure;
    if (code !== 'reset' && !(Number.isInteger(code) && code >= 400 && code < 600)) {
      throw new RangeError(`A failure's code is 400 to 599 or "reset", not ${code}`);
    }
    if (!(times >= 1)) throw new RangeError(`A failure's times is 1 or more, not ${times}`);
    const rule = { filter, failure, left: times };
    this.#rules.add(rule);
    return () => void this.#rules.delete(rule);
  }

  /** Uses up one turn of the first failure that picks this request. */
  take(request: Request): Failure | undefined {
    for (const rule of this.#rules) {
      if (!matchesRequest(rule.filter, request)) continue;
      if (--rule.left < 1) this.#rules.delete(rule);
      return rule.failure;
    }
    return undefined;
  }
}
