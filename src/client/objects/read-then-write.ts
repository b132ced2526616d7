import { setTimeout as sleep } from 'node:timers/promises';
import type { JsonObject } from '../../schema/json.js';
import type { KubeObject } from '../../schema/resource.js';
import { ApiError } from '../api-error.js';
import { backoffDelay } from '../session/backoff.js';
import type { CallOptions, Session, Target } from '../session/session.js';

export type LiveObject = KubeObject & JsonObject;

/** Says whether an error of the write means that the object has changed since it was read. */
type IsStale = (error: unknown) => boolean;

export const isConflict: IsStale = (error) =>
  error instanceof ApiError && error.reason === 'Conflict';

export async function readTarget(
  session: Session,
  target: Target,
  signal: AbortSignal | undefined,
): Promise<LiveObject> {
  return (await session.request({ method: 'GET', target, signal })).body as LiveObject;
}

/**
 * Reads an object, prepares a write from it, and makes the write. While that finds the object
 * changed, it starts again after a short wait. An error of `prepare` is never retried.
 */
export async function readThenWrite(
  session: Session,
  target: Target,
  prepare: (live: LiveObject) => (() => unknown) | Promise<() => unknown>,
  isStale: IsStale,
  { signal, attempts = 10 }: CallOptions & { readonly attempts?: number },
): Promise<unknown> {
  let failed: { readonly version: unknown; readonly error: unknown } | undefined;
  for (let attempt = 1; ; attempt++) {
    const live = await readTarget(session, target, signal);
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
    const delay = backoffDelay(attempt - 1, { initialMs: 20, maxMs: 1000 });
    const stops = AbortSignal.any(signal ? [signal, session.closed] : [session.closed]);
    await sleep(delay, undefined, { signal: stops }).catch(() => stops.throwIfAborted());
  }
}
