/** Further calls wait their turn, rather than each paying for a handshake. */
const usualInFlight = 64;

/** When calls wait longer than `longWaitMs`, as for a distant server, more run at once. */
const maxInFlight = 256;
const longWaitMs = 1000;

/** A request that waits for its turn. */
export interface Waiter {
  /** Starts it, or returns false if it has been aborted. */
  admit(): boolean;
}

interface Entry {
  readonly waiter: Waiter;
  readonly since: number;
  next?: Entry;
}

/** Bounds the ordinary requests in flight, first come first served. */
export class RequestQueue {
  #inFlight = 0;
  #first: Entry | undefined;
  #last: Entry | undefined;

  add(waiter: Waiter): void {
    if (!this.#first && this.#inFlight < usualInFlight) {
      this.#admit(waiter);
      return;
    }
    const entry = { waiter, since: performance.now() };
    if (this.#last) this.#last.next = entry;
    else this.#first = entry;
    this.#last = entry;
  }

  /** Called once for each request that was admitted, when it has ended. */
  release(): void {
    this.#inFlight--;
    // Node frees the connection just after the request ends.
    if (this.#first) process.nextTick(() => this.#admitWaiting());
  }

  #admit(waiter: Waiter): void {
    this.#inFlight++;
    if (!waiter.admit()) this.#inFlight--;
  }

  #admitWaiting(): void {
    // Two for each that ends doubles the requests in flight with every round trip.
    const raised = Math.min(maxInFlight, Math.max(usualInFlight, this.#inFlight + 2));
    while (this.#first) {
      const { waiter, since, next } = this.#first;
      const limit = performance.now() - since > longWaitMs ? raised : usualInFlight;
      if (this.#inFlight >= limit) return;
      this.#first = next;
      if (!next) this.#last = undefined;
      this.#admit(waiter);
    }
  }
}
