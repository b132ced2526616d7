import { startTimer } from '../internal/abort.js';

/** A call that is due at a time on the clock of its `Delays`. */
export interface Delay {
  readonly dueAt: number;
  readonly fire: () => void;
  timer?: NodeJS.Timeout;
}

/** A set of timers on a clock that a test can put forward. */
export class Delays {
  readonly #pending = new Set<Delay>();
  #skippedMs = 0;

  now(): number {
    return performance.now() + this.#skippedMs;
  }

  start(delayMs: number, fire: () => void): Delay {
    const delay = { dueAt: this.now() + delayMs, fire };
    this.#pending.add(delay);
    this.#arm(delay, delayMs);
    return delay;
  }

  cancel(delay: Delay | undefined): void {
    if (delay && this.#pending.delete(delay)) clearTimeout(delay.timer);
  }

  cancelAll(): void {
    for (const delay of this.#pending) this.cancel(delay);
  }

  /** How long until the next call; `Infinity` if there is none. */
  nextInMs(): number {
    let dueAt = Infinity;
    for (const delay of this.#pending) dueAt = Math.min(dueAt, delay.dueAt);
    return Math.max(0, dueAt - this.now());
  }

  /** Puts the clock forward, and makes the calls that are then due. */
  skip(ms: number): void {
    this.#skippedMs += ms;
    // A millisecond is the timers' resolution.
    const now = this.now() + 1;
    for (const delay of [...this.#pending]) {
      if (delay.dueAt <= now) this.#end(delay);
      else this.#arm(delay, delay.dueAt - now);
    }
  }

  #arm(delay: Delay, delayMs: number): void {
    clearTimeout(delay.timer);
    delay.timer = startTimer(delayMs, () => this.#end(delay));
  }

  #end(delay: Delay): void {
    this.cancel(delay);
    delay.fire();
  }
}
