import { KubeApplyError } from '../internal/errors.js';
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { linkedAbort, pause, startTimer } from '../internal/abort.js';
import { asError, type Issue, ValidationError } from '../internal/errors.js';
import { checkOptions } from '../internal/options.js';
import { ClientClosedError, TimeoutError } from '../transport/errors.js';
import type { CallOptions } from '../transport/request.js';
import { isPermanent, retryAfterMs } from '../transport/retry.js';
import { type Candidacy, type LeaseClient, LeaseLock } from './lease-lock.js';

/** A leader could not renew its Lease in time, or another replica holds it. */
export class LeadershipLostError extends KubeApplyError {
  override readonly name = 'LeadershipLostError';
}

/** Aborted when a leader must stop: on a shutdown, or on losing the lease. */
export interface LeaderSignal extends AbortSignal {
  /** Aborted only on losing the lease, when there is no time to finish anything. */
  readonly lost: AbortSignal;
}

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

/** Options of `runAsLeader`. */
export interface LeaderOptions {
  /** The name of the Lease, the same in every replica. */
  readonly name: string;
  /** The namespace of the Lease. The client's by default. */
  readonly namespace?: string | undefined;
  /** What the Lease calls this replica. The host name and a random suffix by default. */
  readonly identity?: string | undefined;
  /**
   * How long the others wait for a silent leader; 15 by default. A leader stops after two thirds of
   * this without a renewal.
   */
  readonly leaseSeconds?: number | undefined;
  /** Ends the wait for the Lease, or tells the work to finish. */
  readonly signal?: AbortSignal | undefined;
  /** Gets each failed request that will be tried again. By default its message goes to stderr. */
  readonly onError?: ((error: Error) => void) | undefined;
}

function candidacyOf(options: LeaderOptions): Candidacy {
  checkOptions(options, ['name', 'namespace', 'identity', 'leaseSeconds', 'signal', 'onError']);
  const {
    name,
    namespace,
    identity = `${hostname()}_${randomUUID()}`,
    leaseSeconds = 15,
  } = options;
  const issues: Issue[] = [];
  // An empty holder means that the Lease is free, so every replica would lead.
  if (!identity) issues.push({ path: 'identity', message: 'must not be empty' });
  if (!(Number.isInteger(leaseSeconds) && leaseSeconds >= 1)) {
    issues.push({ path: 'leaseSeconds', message: 'must be a whole number above 0' });
  }
  if (issues.length > 0) throw new ValidationError('options', issues);
  return { ref: namespace === undefined ? { name } : { name, namespace }, identity, leaseSeconds };
}

/**
 * Waits until this replica holds a Lease, runs the work while renewing it, and frees it when the
 * work ends. The work's signal aborts on a shutdown and on losing the Lease; after a loss this
 * rejects with a `LeadershipLostError`, and the process should exit. It also rejects if its first
 * try fails in a way that will not pass, such as a 403.
 *
 * @example
 * ```ts
 * await runAsLeader(client, { name: 'db-operator', signal: shutdown.signal }, (signal) =>
 *   runController({ for: client.informer(Database), reconcile, signal }));
 * ```
 */
export async function runAsLeader(
  client: LeaseClient,
  options: LeaderOptions,
  work: (signal: LeaderSignal) => unknown,
): Promise<void> {
  const candidacy = candidacyOf(options);
  const print = (error: Error): void => console.error(`Leader election: ${error.message}`);
  const election = new Election(client, candidacy, (error) => {
    try {
      (options.onError ?? print)(error);
    } catch {
      // A faulty handler must not end the renewals behind the work's back.
      print(error);
    }
  });
  const loss = new AbortController();
  const done = new AbortController();
  const leading = linkedAbort(options.signal, loss.signal, done.signal);
  const signal = Object.assign(leading.signal, { lost: loss.signal });

  async function lead(): Promise<void> {
    try {
      if (!signal.aborted) await work(signal);
    } catch (error) {
      // Work that ends by throwing its signal's reason has only done as it was told.
      if (!signal.aborted || (error !== signal.reason && asError(error).cause !== signal.reason))
        throw error;
    } finally {
      done.abort();
    }
  }

  try {
    if (!(await election.win(signal))) return;
    const holding = election.hold(done.signal, loss);
    const working = lead();
    working.catch(() => undefined);
    await holding;
    // Work that ignores a loss must not keep the process alive into the next leader's term.
    await (loss.signal.aborted ? pause((candidacy.leaseSeconds * 1000) / 6, done.signal) : working);
    loss.signal.throwIfAborted();
  } finally {
    done.abort();
  }
}
