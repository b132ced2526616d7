import { backoffDelay } from '../../internal/backoff.js';
import { ApiError, ConflictError } from '../api-error.js';
import type { CallOptions, Session, Target } from '../session/session.js';
import { wait } from '../session/wait.js';
import { getObject, type LiveObject } from './get-object.js';

interface RetryOptions extends CallOptions {
  readonly attempts?: number;
  /** Says whether an error of the write means that the object has changed since it was read. */
  readonly isStale?: (error: unknown) => boolean;
}

/** A conflict over fields is no sign of staleness, and would only recur. */
export function isStaleVersion(error: unknown): boolean {
  return (
    error instanceof ApiError && error.reason === 'Conflict' && !(error instanceof ConflictError)
  );
}

/**
 * Reads an object, prepares a write from it, and makes the write. While that finds the object
 * changed, it starts again after a short wait. An error of `prepare` is never retried.
 */
export async function readThenWrite(
  session: Session,
  target: Target,
  prepare: (live: LiveObject) => (() => unknown) | Promise<() => unknown>,
  { signal, attempts = 10, isStale = isStaleVersion }: RetryOptions = {},
): Promise<unknown> {
  let failed: { readonly version: unknown; readonly error: unknown } | undefined;
  for (let attempt = 1; ; attempt++) {
    const live = await getObject(session, target, { signal });
    const version = live.metadata.resourceVersion;
    // The object has not changed after all, so the same write would fail again.
    if (failed && failed.version === version) throw failed.error;
    const write = await prepare(live);
    try {
      return await write();
    } catch (error) {
      if (attempt >= attempts || !isStale(error)) throw error;
      failed = { version, error };
    }
    await wait(session, backoffDelay(attempt - 1, { initialMs: 20, maxMs: 1000 }), { signal });
  }
}
