import { ClientClosedError, TimeoutError } from '../client/client-errors.js';
import type { CallOptions } from '../client/session/session.js';
import { asError, isPermanent, retryAfterMs } from '../client/watch/failures.js';
import { linkedAbort, pause, startTimer } from '../internal/abort.js';
import { LeadershipLostError } from './leader-signal.js';
import { type Candidacy, type LeaseClient, LeaseLock } from './lease-lock.js';

/**
 * The timing of leader election. It all follows from the Lease's duration, in the proportions that
 * Kubernetes' own controllers use: of 15 seconds, a try every 2, and giving up after 10.
 */
export class Election {
  readonly #lock: LeaseLock;
  readonly #name: string;
  readonly #report: (error: Error) => void;
  readonly #intervalMs: number;
  readonly #renewDeadlineMs: number;
  /** When the last successful write began. Rivals count from later, when they read it. */
  #renewedAt = 0;

  constructor(client: LeaseClient, candidacy: Candidacy, report: (error: Error) => void) {
    this.#lock = new LeaseLock(client, candidacy);
    this.#name = candidacy.ref.name;
    this.#report = report;
    this.#intervalMs = (candidacy.leaseSeconds * 2000) / 15;
    this.#renewDeadlineMs = (candidacy.leaseSeconds * 2000) / 3;
  }

  /** Resolves to true once this replica leads, or to false once the signal aborts. */
  async win(signal: AbortSignal): Promise<boolean> {
    let hasWorked = false;
    while (!signal.aborted) {
      let delayMs = this.#intervalMs * (1 + Math.random() / 2);
      try {
        this.#renewedAt = performance.now();
        if (await this.#attempt((options) => this.#lock.acquire(options), signal)) return true;
        hasWorked = true;
      } catch (error) {
        if (error === signal.reason) break;
        if (error instanceof ClientClosedError || (!hasWorked && isPermanent(error))) throw error;
        this.#report(asError(error));
        delayMs += retryAfterMs(error);
      }
      await pause(delayMs, signal);
    }
    return false;
  }

  /** Renews the Lease until `done` aborts, and then frees it; or aborts `loss` if it cannot. */
  async hold(done: AbortSignal, loss: AbortController): Promise<void> {
    const holding = linkedAbort(done, loss.signal);
    let failure: Error | undefined;
    const lose = (why: string): void => {
      const message = `Lost the Lease ${this.#name}: ${why}`;
      loss.abort(new LeadershipLostError(message, { cause: failure }));
    };
    const startDeadline = (): NodeJS.Timeout =>
      startTimer(this.#renewedAt + this.#renewDeadlineMs - performance.now(), () =>
        lose(`it was not renewed in time${failure ? ` (${failure.message})` : ''}`),
      );

    let deadline = startDeadline();
    let startedAt = this.#renewedAt;
    while (true) {
      await pause(Math.max(0, startedAt + this.#intervalMs - performance.now()), holding.signal);
      if (holding.signal.aborted) break;
      startedAt = performance.now();
      try {
        // Not cut short by `done`: a write left in flight would make the release fail.
        if (await this.#attempt((options) => this.#lock.renew(options), loss.signal)) {
          this.#renewedAt = startedAt;
          failure = undefined;
          clearTimeout(deadline);
          deadline = startDeadline();
        } else lose('another replica holds it');
      } catch (error) {
        failure = asError(error);
        if (error instanceof ClientClosedError) lose('the client is closed');
        else if (!loss.signal.aborted) this.#report(failure);
      }
    }
    clearTimeout(deadline);
    if (loss.signal.aborted) return;
    await this.#attempt((options) => this.#lock.release(options)).catch((error: unknown) =>
      this.#report(asError(error)),
    );
  }

  /** Gives up on a stalled request while there is still time for another. */
  async #attempt<Result>(
    step: (options: CallOptions) => Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    const attempt = linkedAbort(signal);
    const limitMs = Math.round(this.#renewDeadlineMs / 2);
    const timer = startTimer(limitMs, () =>
      attempt.abort(new TimeoutError(`Lease ${this.#name}: no answer within ${limitMs} ms`)),
    );
    try {
      return await step({ signal: attempt.signal });
    } finally {
      clearTimeout(timer);
      attempt.abort();
    }
  }
}
