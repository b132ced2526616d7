import { setMaxListeners } from 'node:events';

/**
 * An `AbortController` that follows other signals until it is aborted itself, so abort it when its
 * work ends. On Node 20, `AbortSignal.any` leaves a record of every call in a long-lived signal.
 */
export function linkedAbort(...parents: (AbortSignal | undefined)[]): AbortController {
  const controller = new AbortController();
  for (const parent of parents) {
    if (!parent || controller.signal.aborted) continue;
    if (parent.aborted) {
      controller.abort(parent.reason);
      continue;
    }
    const follow = (): void => controller.abort(parent.reason);
    setMaxListeners(0, parent);
    parent.addEventListener('abort', follow);
    controller.signal.addEventListener('abort', () => parent.removeEventListener('abort', follow));
  }
  return controller;
}

/** The longest delay that a Node timer takes, 24 days; a longer one would fire at once. */
const maxTimerMs = 2 ** 31 - 1;

/** `setTimeout` for a delay that users choose, which may be `Infinity`. */
export function startTimer(delayMs: number, fire: () => void): NodeJS.Timeout {
  return setTimeout(fire, Math.min(delayMs, maxTimerMs));
}

/** Waits for a time, or until the signal aborts. It never rejects. */
export function pause(delayMs: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
      resolve();
    };
    const timer = startTimer(signal.aborted ? 0 : delayMs, end);
    signal.addEventListener('abort', end);
  });
}
