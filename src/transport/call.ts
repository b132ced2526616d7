import { linkedAbort, pause } from '../internal/abort.js';
import { TimeoutError } from './errors.js';
import type { ApiRequest, CallOptions, Session } from './session.js';
import { describeRequest } from './target.js';

/** The longest delay that a Node timer takes; a longer one would fire at once. */
const maxTimerMs = 2 ** 31 - 1;

/** Calls share one listener for each signal, since Node warns of a leak past ten. */
const callsBySignal = new WeakMap<AbortSignal, Set<Call>>();

function callsOn(signal: AbortSignal): Set<Call> {
  let calls = callsBySignal.get(signal);
  if (!calls) {
    callsBySignal.set(signal, (calls = new Set()));
    signal.addEventListener('abort', abortCalls);
  }
  return calls;
}

function abortCalls(this: AbortSignal): void {
  for (const call of callsBySignal.get(this) ?? []) call.abort(this.reason);
}

function leave(signal: AbortSignal, call: Call): void {
  const calls = callsBySignal.get(signal);
  if (!calls?.delete(call) || calls.size > 0) return;
  // Node keeps a timeout or composite signal alive for as long as it has a listener.
  callsBySignal.delete(signal);
  signal.removeEventListener('abort', abortCalls);
}

/** The life of one call over all its attempts. A timeout, a signal or `close` cuts it short. */
export class Call {
  readonly #signal: AbortSignal | undefined;
  readonly #open: Set<Call>;
  readonly #deadline: number;
  readonly #timer: NodeJS.Timeout | undefined;
  #stopStep: ((reason: unknown) => void) | undefined;
  #aborted: { readonly reason: unknown } | undefined;

  /** @param open The session's unfinished calls, which this one is among until it ends. */
  constructor(request: ApiRequest, timeoutMs: number, open: Set<Call>) {
    this.#signal = request.signal;
    this.#open = open.add(this);
    this.#deadline = performance.now() + timeoutMs;
    if (request.signal) callsOn(request.signal).add(this);
    if (timeoutMs > maxTimerMs) return;
    this.#timer = setTimeout(() => {
      this.abort(new TimeoutError(`${describeRequest(request)}: no answer within ${timeoutMs} ms`));
    }, timeoutMs);
  }

  abort(reason: unknown): void {
    this.#aborted ??= { reason };
    this.#stopStep?.(reason);
    this.end();
  }

  throwIfAborted(): void {
    if (this.#aborted) throw this.#aborted.reason;
  }

  /** Says how to stop what the call is now waiting for. */
  onAbort(stop: (reason: unknown) => void): void {
    this.#stopStep = stop;
  }

  /** Waits for work that cannot itself be stopped. */
  wait<Result>(work: Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#stopStep = reject;
      work.then(resolve, reject);
    });
  }

  hasTimeFor(delayMs: number): boolean {
    return delayMs <= maxTimerMs && performance.now() + delayMs < this.#deadline;
  }

  async sleep(delayMs: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    try {
      await this.wait(new Promise((resolve) => (timer = setTimeout(resolve, delayMs))));
    } finally {
      clearTimeout(timer);
    }
  }

  stopClock(): void {
    clearTimeout(this.#timer);
  }

  end(): void {
    this.stopClock();
    this.#open.delete(this);
    if (this.#signal) leave(this.#signal, this);
  }
}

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
