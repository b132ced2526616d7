import { onAbort, startTimer } from '../internal/abort.js';
import { TimeoutError } from './errors.js';
import { type ApiRequest, describeRequest } from './request.js';
import type { Exchange } from './transport.js';

/**
 * The life of one call over all its attempts. A timeout, a signal or `close` cuts it short. It stands
 * in for an `AbortController` for each call, which is costly to make.
 */
export class Call {
  readonly #open: Set<Call>;
  readonly #deadline: number;
  readonly #timer: NodeJS.Timeout | undefined;
  readonly #unlink: () => void;
  #exchange: Exchange | undefined;
  #stopWaiting: ((reason: unknown) => void) | undefined;
  #aborted: { readonly reason: unknown } | undefined;
  #sentBefore = false;

  /** @param open The client's unfinished calls, which this one is among until it ends. */
  constructor(request: ApiRequest, timeoutMs: number, open: Set<Call>) {
    request.signal?.throwIfAborted();
    this.#open = open.add(this);
    this.#deadline = performance.now() + timeoutMs;
    this.#unlink = onAbort(request.signal, (reason) => this.abort(reason));
    if (timeoutMs === Infinity) return;
    this.#timer = startTimer(timeoutMs, () => {
      const what = this.sent ? 'no answer' : 'could not be sent';
      const message = `${describeRequest(request)}: ${what} within ${timeoutMs} ms`;
      this.abort(new TimeoutError(message, this.sent));
    });
  }

  /** Whether any attempt may have reached the server. */
  get sent(): boolean {
    return this.#sentBefore || (this.#exchange !== undefined && this.#exchange.sent !== false);
  }

  /** Makes an exchange the call's one attempt in flight. */
  attach(exchange: Exchange): void {
    this.#sentBefore = this.sent;
    // Middleware that fails after `next` leaves the response unread, which holds its connection.
    this.#exchange?.abort(new Error('The attempt was given up.'));
    this.#exchange = exchange;
  }

  abort(reason: unknown): void {
    this.#aborted ??= { reason };
    this.#exchange?.abort(reason);
    this.#stopWaiting?.(reason);
    this.end();
  }

  throwIfAborted(): void {
    if (this.#aborted) throw this.#aborted.reason;
  }

  /** Waits for work that cannot itself be stopped. */
  wait<Result>(work: Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#stopWaiting = reject;
      work.then(resolve, reject);
      this.throwIfAborted();
    });
  }

  hasTimeFor(delayMs: number): boolean {
    return performance.now() + delayMs < this.#deadline;
  }

  async sleep(delayMs: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    try {
      await this.wait(new Promise<void>((resolve) => (timer = startTimer(delayMs, resolve))));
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
    this.#unlink();
  }
}
