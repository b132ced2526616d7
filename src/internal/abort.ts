/** The longest delay that a Node timer takes, 24 days; a longer one would fire at once. */
const maxTimerMs = 2 ** 31 - 1;

type Listener = (reason: unknown) => void;

/** We put one listener on each signal, since Node warns of a leak past ten. */
const listenersBySignal = new WeakMap<AbortSignal, Set<Listener>>();

function notifyListeners(this: AbortSignal): void {
  for (const listener of listenersBySignal.get(this) ?? []) listener(this.reason);
}

/** Calls a listener when a signal aborts, or at once if it has. Returns a function that removes it. */
export function onAbort(signal: AbortSignal | undefined, listener: Listener): () => void {
  if (signal?.aborted) listener(signal.reason);
  if (!signal || signal.aborted) return () => undefined;
  const listeners = listenersBySignal.get(signal) ?? new Set();
  if (listeners.size === 0) {
    listenersBySignal.set(signal, listeners);
    signal.addEventListener('abort', notifyListeners);
  }
  listeners.add(listener);
  return () => {
    // Node keeps a timeout or composite signal alive for as long as it has a listener.
    if (listeners.delete(listener) && listeners.size === 0) {
      signal.removeEventListener('abort', notifyListeners);
    }
  };
}

/**
 * An `AbortController` that follows other signals until it is aborted itself, so abort it when its
 * work ends. On Node 20, `AbortSignal.any` leaves a record of every call in a long-lived signal.
 */
export function linkedAbort(...parents: (AbortSignal | undefined)[]): AbortController {
  const controller = new AbortController();
  const unlinks = parents.map((parent) => onAbort(parent, (reason) => controller.abort(reason)));
  onAbort(controller.signal, () => unlinks.forEach((unlink) => unlink()));
  return controller;
}

/** Waits for work that cannot itself be stopped, or rejects with the reason of a signal that aborts. */
export function abortable<Result>(
  work: Promise<Result>,
  ...signals: (AbortSignal | undefined)[]
): Promise<Result> {
  let unlinks: (() => void)[];
  return new Promise<Result>((resolve, reject) => {
    unlinks = signals.map((signal) => onAbort(signal, reject));
    work.then(resolve, reject);
  }).finally(() => unlinks.forEach((unlink) => unlink()));
}

/** `setTimeout` for a delay that users choose, which may be `Infinity`. */
export function startTimer(delayMs: number, fire: () => void): NodeJS.Timeout {
  return setTimeout(fire, Math.min(delayMs, maxTimerMs));
}

/** Waits for a time, or rejects with the reason of a signal that aborts. */
export function sleep(delayMs: number, ...signals: (AbortSignal | undefined)[]): Promise<void> {
  let timer: NodeJS.Timeout;
  const elapsed = new Promise<void>((resolve) => (timer = startTimer(delayMs, resolve)));
  return abortable(elapsed, ...signals).finally(() => clearTimeout(timer));
}

/** Like `sleep`, but resolves when the signal aborts. */
export function pause(delayMs: number, signal: AbortSignal): Promise<void> {
  return sleep(delayMs, signal).catch(() => undefined);
}
