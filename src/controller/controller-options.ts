import type { Informer } from '../informer/informer.js';
import type { Resource, Stored } from '../schema/resource.js';
import type { Trigger } from './triggers.js';

/** What a reconcile gets beside its object. */
export interface ReconcileContext {
  /** Aborted when the lease is lost or a shutdown runs out of time. Pass it to every call. */
  readonly signal: AbortSignal;
}

/** What a reconcile may return. */
export interface ReconcileResult {
  /** Reconciles the object again after this long, unless something changes sooner. */
  readonly requeueAfterMs?: number | undefined;
}

/** Brings the world in line with one object, as it is cached now. If it throws, it is retried. */
export type Reconciler<R extends Resource> = (
  object: Stored<R>,
  context: ReconcileContext,
  // eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- most return nothing
) => Promise<ReconcileResult | void> | ReconcileResult | void;

/** Options of `runController`. */
export interface ControllerOptions<R extends Resource> {
  /** The objects to reconcile. One that is gone is not reconciled; use a finalizer to clean up. */
  readonly for: Informer<R>;
  /** A change to one of these objects reconciles the owner that its `ownerReferences` name. */
  readonly owns?: readonly Informer[];
  /** Other changes that matter; see `related`. */
  readonly watches?: readonly Trigger[];
  readonly reconcile: Reconciler<NoInfer<R>>;
  /** Shuts the controller down. */
  readonly signal?: AbortSignal | undefined;
  /** How many objects are reconciled at once. 4 by default. */
  readonly concurrency?: number | undefined;
  /** The delay after a failure, which doubles from 100 ms to 5 minutes by default. */
  readonly backoff?: { readonly initialMs?: number; readonly maxMs?: number } | undefined;
  /** Reconciles every object this often, from the cache. By default only changes do. */
  readonly resyncMs?: number | undefined;
  /** How long a shutdown lets reconciles finish before it aborts them. 20 seconds by default. */
  readonly shutdownMs?: number | undefined;
  /** Gets what a reconcile throws. By default its message goes to stderr. */
  readonly onError?: ((error: Error, object: Stored<NoInfer<R>>) => void) | undefined;
}
