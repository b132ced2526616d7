import { aString, checkOptions, required } from '../internal/options.js';
import {
  type KubeObject,
  type Resource,
  splitApiVersion,
  type Stored,
} from '../schema/resource.js';
import type { ChangeFilter } from './filters.js';
import type { Informer } from './informer-types.js';

/** Names an object to reconcile. Without a namespace, that of the changed object is used. */
export interface ReconcileRef {
  readonly name: string;
  readonly namespace?: string | undefined;
}

/** An informer of which only some changes matter. See `filtered`. */
export interface FilteredInformer<R extends Resource = Resource> {
  readonly informer: Informer<R>;
  readonly filter?: ChangeFilter | undefined;
}

/** An informer whose changes make a controller reconcile other objects. See `related`. */
export interface Trigger extends FilteredInformer {
  /** Names the objects to reconcile when one of the informer's changes. */
  readonly refsOf: (object: KubeObject) => Iterable<ReconcileRef>;
}

/**
 * Lets only some changes of an informer through, in `owns` or in `related`.
 *
 * @example
 * ```ts
 * owns: [filtered(deployments, generationChanged), services];
 * ```
 */
export function filtered<R extends Resource>(
  informer: Informer<R>,
  filter: ChangeFilter<Stored<NoInfer<R>>>,
): FilteredInformer<R> {
  return { informer, filter: filter as ChangeFilter };
}

/** An informer with its filter, if it was given one. */
export function withFilter(source: Informer | FilteredInformer): FilteredInformer {
  return 'informer' in source ? source : { informer: source };
}

/**
 * Reconciles the objects that depend on another without owning it.
 *
 * @example
 * ```ts
 * related(secrets, (secret) =>
 *   databases.byIndex('secret', secret.metadata.name).map((database) => database.metadata));
 * ```
 */
export function related<R extends Resource>(
  source: Informer<R> | FilteredInformer<R>,
  refsOf: (object: Stored<R>) => Iterable<ReconcileRef>,
): Trigger {
  return { ...withFilter(source), refsOf: refsOf as Trigger['refsOf'] };
}

/** Maps each object of an informer to its owners of one kind, at whichever version they name. */
export function ownedBy(owner: Resource, source: Informer | FilteredInformer): Trigger {
  const { group } = splitApiVersion(owner.apiVersion);
  return related(source, ({ metadata }) =>
    (metadata.ownerReferences ?? []).filter(
      ({ apiVersion, kind }) => kind === owner.kind && splitApiVersion(apiVersion).group === group,
    ),
  );
}

/** The field under which an external trigger holds the controllers that listen to it. */
export const listenersField: unique symbol = Symbol('listeners');

/** A way to ask for a reconcile from outside the cluster. See `externalTrigger`. */
export interface ExternalTrigger {
  /**
   * Reconciles an object as if it had changed, in each running controller that watches this
   * trigger. An object that is not in the controller's cache is passed over.
   */
  readonly enqueue: (ref: ReconcileRef) => void;
  /** @hidden */
  readonly [listenersField]: Set<(ref: ReconcileRef) => void>;
}

/**
 * Makes a trigger, for `watches`, that your own code fires: from a webhook, a message queue or a poll.
 *
 * @example
 * ```ts
 * const pushes = externalTrigger();
 * webhooks.on('push', ({ repository }) => pushes.enqueue({ name: repository, namespace: 'ci' }));
 * await runController({ for: pipelines, watches: [pushes], reconcile });
 * ```
 */
export function externalTrigger(): ExternalTrigger {
  const listeners = new Set<(ref: ReconcileRef) => void>();
  function enqueue(ref: ReconcileRef): void {
    checkOptions({ name: ref.name }, { name: required(aString) });
    for (const listener of listeners) listener(ref);
  }
  return { enqueue, [listenersField]: listeners };
}

/** For each informer that a controller started, how many controllers use it. */
const users = new WeakMap<Informer, number>();

/**
 * Counts a controller among the users of informers that it is about to start. The function that it
 * returns stops each informer after its last user, unless the program had started it itself.
 */
export function borrowInformers(informers: readonly Informer[]): () => Promise<void> {
  const borrowed = informers.filter((informer) => !informer.running || users.has(informer));
  for (const informer of borrowed) users.set(informer, (users.get(informer) ?? 0) + 1);
  return async () => {
    const unused = borrowed.splice(0).filter((informer) => {
      const remaining = (users.get(informer) ?? 1) - 1;
      if (remaining > 0) users.set(informer, remaining);
      else users.delete(informer);
      return remaining === 0;
    });
    await Promise.all(unused.map((informer) => informer.stop()));
  };
}
