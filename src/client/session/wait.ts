import { linkedAbort, pause } from '../../internal/abort.js';
import type { CallOptions, Session } from './session.js';

/** Waits between two requests of one call, and rejects as they would if the call is cut short. */
export async function wait(
  session: Session,
  delayMs: number,
  { signal }: CallOptions,
): Promise<void> {
  const stop = linkedAbort(signal, session.closed);
  await pause(delayMs, stop.signal);
  stop.signal.throwIfAborted();
  stop.abort();
}
