import {
  type KubeObject,
  type Resource,
  splitApiVersion,
  type Stored,
} from '../schema/resource.js';
import type { Informer } from './informer-types.js';
import { objectKey } from './store.js';

/** Names an object to reconcile. Without a namespace, that of the changed object is used. */
export interface ReconcileRef {
  readonly name: string;
  readonly namespace?: string | undefined;
}

/** An informer whose changes make a controller reconcile other objects. See `related`. */
export interface Trigger {
  readonly informer: Informer;
  readonly refsOf: (object: KubeObject) => Iterable<ReconcileRef>;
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
  informer: Informer<R>,
  refsOf: (object: Stored<R>) => Iterable<ReconcileRef>,
): Trigger {
  return { informer, refsOf } as unknown as Trigger;
}

/** Maps each object of an informer to its owners of one kind, at whichever version they name. */
export function ownedBy(owner: Resource, informer: Informer): Trigger {
  const { group } = splitApiVersion(owner.apiVersion);
  const refsOf = ({ metadata }: KubeObject): ReconcileRef[] =>
    (metadata.ownerReferences ?? []).filter(
      ({ apiVersion, kind }) => kind === owner.kind && splitApiVersion(apiVersion).group === group,
    );
  return { informer, refsOf };
}

/** Passes on the key of each object that a change concerns. Returns a function that stops that. */
export function connectTrigger(
  { informer, refsOf }: Trigger,
  reconciled: Informer,
  enqueue: (key: string) => void,
): () => void {
  function enqueueFor(changed: KubeObject): void {
    for (const { name, namespace = changed.metadata.namespace } of refsOf(changed)) {
      if (reconciled.resource.scope === 'Cluster') enqueue(name);
      // With no namespace on either side, the informer's own is meant.
      else
        enqueue(
          objectKey({ name, namespace: namespace ?? reconciled.get({ name })?.metadata.namespace }),
        );
    }
  }
  return informer.on('change', ({ object, previous }) => {
    enqueueFor(object);
    // An owner must also hear that it has lost an object.
    if (previous) enqueueFor(previous);
  });
}
