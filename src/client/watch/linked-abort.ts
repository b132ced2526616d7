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
