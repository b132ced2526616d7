import { once } from 'node:events';
import { linkedAbort, pause, startTimer } from '../internal/abort.js';
import { asError } from '../internal/errors.js';
import type { Resource, Stored } from '../schema/resource.js';
import { describeTarget } from '../transport/request.js';
import {
  checkControllerOptions,
  type ControllerOptions,
  requeueDelayOf,
} from './controller-options.js';
import type { Informer } from './informer-types.js';
import { LeadershipLostError, type LeaderSignal } from './leader-election.js';
import { objectKey } from './store.js';
import { connectTrigger, ownedBy, type Trigger } from './triggers.js';
import { type Outcome, WorkQueue } from './work-queue.js';

/** For each informer that a controller started, how many controllers use it. */
const users = new WeakMap<Informer, number>();

/**
 * Counts a controller among the users of an informer that it is about to start. The function that
 * it returns stops the informer after its last user, unless the program had started it itself.
 */
export function borrowInformer(informer: Informer): () => Promise<void> {
  if (informer.running && !users.has(informer)) return () => Promise.resolve();
  users.set(informer, (users.get(informer) ?? 0) + 1);
  return async () => {
    const remaining = (users.get(informer) ?? 1) - 1;
    if (remaining > 0) users.set(informer, remaining);
    else {
      users.delete(informer);
      await informer.stop();
    }
  };
}

type Options = ControllerOptions<Resource>;

function refOf(key: string): { name: string; namespace: string } {
  const slash = key.indexOf('/');
  return { name: key.slice(slash + 1), namespace: key.slice(0, Math.max(slash, 0)) };
}

function reportFailure(options: Options, error: Error, object: Stored<Resource>): void {
  let unhandled: Error | undefined = error;
  try {
    options.onError?.(error, object);
    if (options.onError) unhandled = undefined;
  } catch (thrown) {
    unhandled = asError(thrown);
  }
  const subject = describeTarget({ ...object.metadata, resource: options.for.resource });
  if (unhandled) console.error(`Reconciling ${subject} failed: ${unhandled.message}`);
}

async function reconcileKey(options: Options, key: string, aborted: AbortSignal): Promise<Outcome> {
  const object = options.for.get(refOf(key));
  if (!object || aborted.aborted) return {};
  try {
    const result = await options.reconcile(object, { signal: aborted });
    return { requeueAfterMs: requeueDelayOf(result) };
  } catch (error) {
    // eslint-disable-next-line @typescript-eslint/no-unnecessary-condition -- it changes meanwhile
    if (!aborted.aborted) reportFailure(options, asError(error), object);
    return { failed: true };
  }
}

/** Fills the queue from synced informers until the signal aborts. */
async function feed(
  options: Options,
  triggers: readonly Trigger[],
  queue: WorkQueue,
  stopping: AbortSignal,
): Promise<void> {
  const disconnects = triggers.map((trigger) =>
    connectTrigger(trigger, options.for, (key) => queue.add(key)),
  );
  while (!stopping.aborted) {
    for (const { metadata } of options.for.list()) queue.addUnlessFailing(objectKey(metadata));
    await (options.resyncMs ? pause(options.resyncMs, stopping) : once(stopping, 'abort'));
  }
  for (const disconnect of disconnects) disconnect();
}

async function run(options: Options): Promise<void> {
  checkControllerOptions(options);
  const { signal, concurrency = 4, shutdownMs = 20_000 } = options;
  const { initialMs = 100, maxMs = 300_000 } = options.backoff ?? {};
  const triggers: Trigger[] = [
    { informer: options.for, refsOf: ({ metadata }) => [{ name: metadata.name ?? '' }] },
    ...(options.owns ?? []).map((informer) => ownedBy(options.for.resource, informer)),
    ...(options.watches ?? []),
  ];
  const informers: Informer[] = [...new Set(triggers.map(({ informer }) => informer))];
  const releases = informers.map(borrowInformer);
  const aborting = linkedAbort((signal as Partial<LeaderSignal> | undefined)?.lost);
  const stopping = linkedAbort(signal, aborting.signal);
  const work = (key: string): Promise<Outcome> => reconcileKey(options, key, aborting.signal);
  const queue = new WorkQueue(work, concurrency, { initialMs, maxMs });
  // With a cache that no longer follows the server, reconciling would do harm.
  const unsubscribes = informers.map((informer) =>
    informer.on('stop', (reason) => aborting.abort(reason)),
  );

  try {
    await Promise.all(informers.map((informer) => informer.start({ signal: stopping.signal })));
    await feed(options, triggers, queue, stopping.signal);
    stopping.signal.throwIfAborted();
  } catch (error) {
    if (!signal?.aborted) throw error;
  } finally {
    // A signal made from a leader's, as by `AbortSignal.any`, has no `lost` but keeps the reason.
    if (stopping.signal.reason instanceof LeadershipLostError)
      aborting.abort(stopping.signal.reason);
    stopping.abort();
    const grace = startTimer(shutdownMs, () => aborting.abort(stopping.signal.reason));
    await queue.close();
    clearTimeout(grace);
    aborting.abort(stopping.signal.reason);
    for (const unsubscribe of unsubscribes) unsubscribe();
    await Promise.all(releases.map((release) => release()));
  }
}

/**
 * Starts the informers, waits until they are synced, then reconciles every object and every change.
 * One object is never reconciled twice at a time. Once the signal aborts, it lets the reconciles in
 * progress finish, stops the informers that it started, and resolves. It rejects if an informer
 * cannot start, as on a 403, or is stopped, as by closing the client.
 *
 * @example
 * ```ts
 * await runController({
 *   for: client.informer(Database),
 *   owns: [client.informer(StatefulSet)],
 *   signal,
 *   async reconcile(database, { signal }) {
 *     await client.apply(statefulSetFor(database), { signal });
 *   },
 * });
 * ```
 */
export function runController<R extends Resource>(options: ControllerOptions<R>): Promise<void> {
  return run(options as unknown as Options);
}
