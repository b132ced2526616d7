import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { asError } from '../client/watch/failures.js';
import { linkedAbort, pause } from '../internal/abort.js';
import { type Issue, ValidationError } from '../internal/errors.js';
import { checkOptions } from '../internal/options.js';
import { Election } from './election.js';
import type { LeaderSignal } from './leader-signal.js';
import type { Candidacy, LeaseClient } from './lease-lock.js';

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
