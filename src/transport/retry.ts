import { backoffDelay } from '../internal/backoff.js';
import { ApiError, ConnectionError } from './errors.js';
import type { ApiRequest } from './request.js';

const limits = { initialMs: 100, maxMs: 5000 };

/** Faults that pass. A bad certificate or an unknown host does not. */
const passingFaults = new Set([
  'EAI_AGAIN',
  'ECONNABORTED',
  'ECONNREFUSED',
  'ECONNRESET',
  'EHOSTUNREACH',
  'ENETUNREACH',
  'EPIPE',
  'ETIMEDOUT',
]);

/** The wait that a `Retry-After` header asks for, as seconds or as a date. */
export function parseRetryAfter(header: string | undefined): number | undefined {
  if (header === undefined) return undefined;
  if (/^\d+$/.test(header)) return Number(header);
  const date = Date.parse(header);
  return Number.isNaN(date) ? undefined : Math.max(0, Math.ceil((date - Date.now()) / 1000));
}

/** Whether sending a request twice does no harm. */
export function isRepeatable({ method, idempotent, query }: ApiRequest): boolean {
  return method === 'GET' || idempotent === true || query?.dryRun !== undefined;
}

function mayRetry(request: ApiRequest, error: unknown): boolean {
  const repeatable = isRepeatable(request);
  if (error instanceof ConnectionError) {
    return passingFaults.has(error.code) && (repeatable || !error.sent);
  }
  if (!(error instanceof ApiError)) return false;
  const invited = error.status.details?.retryAfterSeconds !== undefined;
  // These two turn a request away unread. After any other 5xx, a write may have happened.
  if (error.code === 429 || (error.code === 503 && invited)) return true;
  // A bare 500 is how apply reports a wrong body.
  return repeatable && (invited ? error.code >= 500 : [502, 503, 504].includes(error.code));
}

/** The milliseconds to wait before sending a failed request again, if it is right to do so. */
export function retryDelay(
  request: ApiRequest,
  error: unknown,
  attempt: number,
): number | undefined {
  return mayRetry(request, error) ? retryAfterMs(error) + backoffDelay(attempt, limits) : undefined;
}

/** Whether the server can no longer tell the changes since a resourceVersion. */
export function isExpired(error: unknown): boolean {
  if (!(error instanceof ApiError)) return false;
  const causes = error.status.details?.causes ?? [];
  // The second happens when the cluster was restored from a backup.
  return error.code === 410 || causes.some(({ reason }) => reason === 'ResourceVersionTooLarge');
}

/** Whether a failure will last until someone acts, as a 403, a 404 or a bad certificate does. */
export function isPermanent(error: unknown): boolean {
  if (error instanceof ApiError) return error.code < 500 && ![408, 410, 429].includes(error.code);
  return !(error instanceof ConnectionError && passingFaults.has(error.code));
}

/** How long the server asked to be left alone. */
export function retryAfterMs(error: unknown): number {
  return error instanceof ApiError ? (error.status.details?.retryAfterSeconds ?? 0) * 1000 : 0;
}
