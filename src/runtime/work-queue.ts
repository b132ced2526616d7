import { startTimer } from '../internal/abort.js';
import { backoffDelay, type BackoffLimits } from '../internal/backoff.js';

/** What to do with a key after its turn. */
export interface Outcome {
  /** Try again after a backoff that grows with each failure in a row. */
  readonly failed?: boolean;
  readonly requeueAfterMs?: number | undefined;
}

/** Runs work for keys in turn: a key waits at most once, and never runs twice at a time. */
export class WorkQueue {
  readonly #work: (key: string) => Promise<Outcome>;
  readonly #concurrency: number;
  readonly #backoff: BackoffLimits;
  readonly #waiting = new Set<string>();
  // One live iterator, since each new one would walk past all the entries deleted so far.
  readonly #oldestWaiting = this.#waiting.values();
  readonly #running = new Map<string, Promise<void>>();
  /** Keys that were added while they ran. */
  readonly #stale = new Set<string>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #failures = new Map<string, number>();
  #dispatch: NodeJS.Immediate | undefined;
  #closed = false;

  /** @param work Must not reject. */
  constructor(
    work: (key: string) => Promise<Outcome>,
    concurrency: number,
    backoff: BackoffLimits,
  ) {
    this.#work = work;
    this.#concurrency = concurrency;
    this.#backoff = backoff;
  }

  /** Queues a key now, in place of any delayed turn that it has. */
  add(key: string): void {
    if (this.#closed) return;
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    (this.#running.has(key) ? this.#stale : this.#waiting).add(key);
    this.#dispatchSoon();
  }

  /** Queues a key unless it is waiting out a backoff. */
  addUnlessFailing(key: string): void {
    if (!this.#failures.has(key)) this.add(key);
  }

  /** Starts nothing more, and resolves when the work in progress has ended. */
  async close(): Promise<void> {
    this.#closed = true;
    clearImmediate(this.#dispatch);
    for (const timer of this.#timers.values()) clearTimeout(timer);
    await Promise.all(this.#running.values());
  }

  /** Through the event loop, so that a burst folds into one turn and busy keys cannot starve I/O. */
  #dispatchSoon(): void {
    this.#dispatch ??= setImmediate(() => {
      this.#dispatch = undefined;
      while (!this.#closed && this.#waiting.size > 0 && this.#running.size < this.#concurrency) {
        const key = this.#oldestWaiting.next().value as string;
        this.#waiting.delete(key);
        // The work starts a tick later, when the key is known to be running.
        const turn = Promise.resolve(key).then(this.#work);
        this.#running.set(
          key,
          turn.then((outcome) => this.#finish(key, outcome)),
        );
      }
    });
  }

  #finish(key: string, { failed, requeueAfterMs }: Outcome): void {
    this.#running.delete(key);
    if (this.#closed) return;
    const failures = this.#failures.get(key) ?? 0;
    if (failed) this.#failures.set(key, failures + 1);
    else this.#failures.delete(key);
    const delayMs = failed ? backoffDelay(failures, this.#backoff) : requeueAfterMs;
    // A reconcile that writes and then fails changes its own object, and must still back off.
    const changed = this.#stale.delete(key) && !(failed && failures > 0);
    if (changed) this.#waiting.add(key);
    else if (delayMs !== undefined) {
      this.#timers.set(
        key,
        startTimer(delayMs, () => this.add(key)),
      );
    }
    this.#dispatchSoon();
  }
}
