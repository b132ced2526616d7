import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { sessionOf } from '../client/session.js';
import { linkedAbort, pause, startTimer } from '../internal/abort.js';
import { asError, KubeApplyError } from '../internal/errors.js';
import { stderrLogger, withFields } from '../internal/logger.js';
import {
  aFunction,
  aSignal,
  aString,
  aWholeNumber,
  checkOptions,
  required,
} from '../internal/options.js';
import {
  currentScope,
  type LeaderTerm,
  runInScope,
  type WorkScope,
} from '../internal/work-scope.js';
import { ClientClosedError, TimeoutError } from '../transport/errors.js';
import type { CallOptions } from '../transport/request.js';
import { isPermanent, retryAfterMs } from '../transport/retry.js';
import { type Candidacy, type LeaseClient, LeaseLock } from './lease-lock.js';
import { reportError } from './report-error.js';

/** A leader could not renew its Lease in time, or another replica holds it. */
export class LeadershipLostError extends KubeApplyError {
  override readonly name = 'LeadershipLostError';
}

/** Aborted when a leader must stop: on a shutdown, or on losing the lease. */
export interface LeaderSignal extends AbortSignal {
  /** Aborted only on losing the lease, when there is no time to finish anything. */
  readonly lost: AbortSignal;
}

/** A moment on both clocks. The monotonic one stands still while the machine is suspended. */
function instant(): { readonly monotonic: number; readonly wall: number } {
  return { monotonic: performance.now(), wall: Date.now() };
}

/**
 * The timing of leader election. It all follows from the Lease's duration, in the proportions that
 * Kubernetes' own controllers use: of 15 seconds, a try every 2, and giving up after 10.
 */
class Election {
  readonly #lock: LeaseLock;
  readonly #name: string;
  readonly #report: (error: Error) => void;
  readonly #intervalMs: number;
  readonly #renewDeadlineMs: number;
  readonly #loss = new AbortController();
  readonly lost: AbortSignal = this.#loss.signal;
  /** When the last successful write began. Rivals count from later, when they read it. */
  #renewedAt = instant();
  /** Why the renewals since then have failed. */
  #failure: Error | undefined;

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
        this.#renewedAt = instant();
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

  /** Renews the Lease until `done` aborts, or aborts `lost` if it cannot. */
  async hold(done: AbortSignal): Promise<void> {
    const holding = linkedAbort(done, this.lost);
    const startDeadline = (): NodeJS.Timeout =>
      startTimer(Math.max(0, this.#remainingMs()), () => this.#expire());
    let deadline = startDeadline();
    let startedAt = this.#renewedAt;
    while (true) {
      const delayMs = startedAt.monotonic + this.#intervalMs - performance.now();
      await pause(Math.max(0, delayMs), holding.signal);
      if (holding.signal.aborted) break;
      startedAt = instant();
      try {
        // Not cut short by `done`: a write left in flight would make the release fail.
        if (await this.#attempt((options) => this.#lock.renew(options), this.lost)) {
          this.#renewedAt = startedAt;
          this.#failure = undefined;
          clearTimeout(deadline);
          deadline = startDeadline();
        } else this.#lose('another replica holds it');
      } catch (error) {
        this.#failure = asError(error);
        if (error instanceof ClientClosedError) this.#lose('the client is closed');
        else if (!this.lost.aborted) this.#report(this.#failure);
      }
    }
    clearTimeout(deadline);
  }

  async release(): Promise<void> {
    await this.#attempt((options) => this.#lock.release(options)).catch((error: unknown) =>
      this.#report(asError(error)),
    );
  }

  /** Throws unless the Lease is surely held. A process that was frozen gets here before its timers. */
  assertHeld(): void {
    if (this.#remainingMs() <= 0) this.#expire();
    this.lost.throwIfAborted();
    // The clock may only have been set, so the next renewal decides whether the Lease is lost.
    if (Date.now() - this.#renewedAt.wall >= this.#renewDeadlineMs) {
      throw new LeadershipLostError(
        `The Lease ${this.#name} may have run out: the machine was suspended, or its clock was set`,
      );
    }
  }

  #remainingMs(): number {
    return this.#renewedAt.monotonic + this.#renewDeadlineMs - performance.now();
  }

  #expire(): void {
    this.#lose(`it was not renewed in time${this.#failure ? ` (${this.#failure.message})` : ''}`);
  }

  #lose(why: string): void {
    const message = `Lost the Lease ${this.#name}: ${why}`;
    this.#loss.abort(new LeadershipLostError(message, { cause: this.#failure }));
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
      return await runInScope({ urgent: true }, () => step({ signal: attempt.signal }));
    } finally {
      clearTimeout(timer);
      attempt.abort();
    }
  }
}

/** Keeps a promise in a set until it settles. */
function addUntilSettled(unsettled: Set<Promise<unknown>>, work: Promise<unknown>): void {
  const remove = (): boolean => unsettled.delete(work);
  unsettled.add(work);
  work.then(remove, remove);
}

/** The work under one holding of the Lease. */
class Term implements LeaderTerm {
  readonly stopping: AbortSignal;
  readonly lost: AbortSignal;
  readonly #stopping: AbortController;
  readonly #ending = new AbortController();
  /** Aborted once the work has ended, and its writes with it. */
  readonly ended: AbortSignal = this.#ending.signal;
  readonly #held = new Set<Promise<unknown>>();
  readonly #abandoned = new Set<Promise<unknown>>();
  readonly scope: WorkScope;
  #isClosed = false;

  constructor(election: Election, shutdown: AbortSignal | undefined) {
    this.lost = election.lost;
    this.#stopping = linkedAbort(shutdown, this.lost);
    this.stopping = this.#stopping.signal;
    const outer = currentScope();
    const beforeWrite = (): void => {
      this.lost.throwIfAborted();
      if (this.#isClosed) throw new LeadershipLostError('The work under the Lease has ended.');
      election.assertHeld();
      outer?.beforeWrite?.();
    };
    this.scope = { term: this, beforeWrite };
  }

  get hasAbandonedWork(): boolean {
    return this.#abandoned.size > 0;
  }

  holdFor(work: Promise<unknown>): void {
    addUntilSettled(this.#held, work);
  }

  abandon(work: Promise<unknown>): void {
    addUntilSettled(this.#abandoned, work);
  }

  /** Runs the work, then stops and waits for whatever it left running, as `Promise.all` does. */
  async run(work: (signal: LeaderSignal) => unknown): Promise<void> {
    const signal = Object.assign(this.stopping, { lost: this.lost });
    try {
      if (!signal.aborted) await runInScope(this.scope, () => work(signal));
    } catch (error) {
      // Work that ends by throwing its signal's reason has only done as it was told.
      if (!signal.aborted || (error !== signal.reason && asError(error).cause !== signal.reason))
        throw error;
    } finally {
      this.stop();
      await Promise.allSettled(this.#held);
      // Writes may have begun meanwhile, and a loop that ignores its signal would go on for ever.
      this.#isClosed = true;
      await Promise.allSettled(this.#held);
      this.#ending.abort();
    }
  }

  stop(): void {
    this.#stopping.abort();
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
  /** Gets each failed request that will be tried again. By default it goes to the client's logger. */
  readonly onError?: ((error: Error) => unknown) | undefined;
}

function candidacyOf(options: LeaderOptions): Candidacy {
  checkOptions(options, {
    name: required(aString),
    namespace: aString,
    // An empty holder means that the Lease is free, so every replica would lead.
    identity: aString,
    leaseSeconds: aWholeNumber(1),
    signal: aSignal,
    onError: aFunction,
  });
  const {
    name,
    namespace,
    identity = `${hostname()}_${randomUUID()}`,
    leaseSeconds = 15,
  } = options;
  return { ref: namespace === undefined ? { name } : { name, namespace }, identity, leaseSeconds };
}

/**
 * Waits until this replica holds a Lease, runs the work while renewing it, and frees it when the
 * work, and every controller and write that it started, has ended. Once the Lease may have run out,
 * the work's writes are refused. The work's signal aborts on a shutdown and on losing the Lease;
 * after a loss this rejects with a `LeadershipLostError`, and the process should exit. It also
 * rejects if its first try fails in a way that will not pass, such as a 403.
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
  const logger = withFields(sessionOf(client)?.logger ?? stderrLogger, { lease: options.name });
  const election = new Election(
    client,
    candidacy,
    (error) => void reportError(logger, 'Leader election', error, options.onError),
  );
  const term = new Term(election, options.signal);
  try {
    if (!(await election.win(term.stopping))) return;
    const holding = election.hold(term.ended);
    const working = term.run(work);
    working.catch(() => undefined);
    await holding;
    if (election.lost.aborted) {
      // Work that ignores a loss must not keep the process alive into the next leader's term.
      await pause((candidacy.leaseSeconds * 1000) / 6, term.ended);
      throw election.lost.reason;
    }
    if (term.hasAbandonedWork) logger.warn('Work is still running, so the Lease is left to expire');
    else await election.release();
    await working;
  } finally {
    term.stop();
  }
}
