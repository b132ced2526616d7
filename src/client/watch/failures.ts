import { ApiError } from '../api-error.js';
import { ConnectionError } from '../client-errors.js';
import { retryDelay } from '../session/retry.js';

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
  if (!(error instanceof ConnectionError)) return true;
  return retryDelay({ method: 'GET', target: '/' }, error, 0) === undefined;
}

/** How long the server asked to be left alone. */
export function retryAfterMs(error: unknown): number {
  return error instanceof ApiError ? (error.status.details?.retryAfterSeconds ?? 0) * 1000 : 0;
}

/** What was thrown, as an `Error`. */
export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown), { cause: thrown });
}
