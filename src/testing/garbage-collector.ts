import { equalJson } from '../internal/json.js';
import { type OwnerReference, type Resource, splitApiVersion } from '../schema/resource.js';
import { type ClusterState, findObject } from './cluster-state.js';
import { deleteStored, policyFinalizers } from './delete.js';
import { isImmortal, type TypeMeta } from './kinds.js';
import { type AnyObject, type Change, withMetadata } from './store.js';
import { removeFinalizer, writeAsController } from './write.js';

/** An object as it is stored now, with its kind. */
interface Node {
  readonly resource: Resource;
  readonly object: AnyObject;
}

const referencesOf = (object: AnyObject | undefined): readonly OwnerReference[] =>
  object?.metadata.ownerReferences ?? [];

function isDeleting(object: AnyObject | undefined, policy: keyof typeof policyFinalizers): boolean {
  const { deletionTimestamp, finalizers } = object?.metadata ?? {};
  return deletionTimestamp !== undefined && finalizers?.includes(policyFinalizers[policy]) === true;
}

function keyOf({ apiVersion, kind, metadata: { namespace = '', name = '' } }: AnyObject): string {
  return `${splitApiVersion(apiVersion).group}/${kind}/${namespace}/${name}`;
}

/** Deletes and orphans dependents by the rules of kube-controller-manager's garbage collector. */
export class GarbageCollector {
  readonly #state: ClusterState;
  /** By the uid of their owner. */
  readonly #dependents = new Map<string, Map<string, AnyObject>>();
  /** The uids of the objects that have waited for their dependents. The real one never forgets. */
  readonly #waited = new Set<string | undefined>();

  constructor(state: ClusterState) {
    this.#state = state;
    state.store.listeners.add((change) => this.#index(change));
  }

  /** Does what a change calls for. The changes that this makes are to be handled in their turn. */
  handle({ before, after }: Change): void {
    const starts = (policy: keyof typeof policyFinalizers): boolean =>
      isDeleting(after, policy) && !isDeleting(before, policy);
    if (after && starts('Orphan')) this.#orphanDependents(after);
    const leaving = !after ? before : starts('Foreground') ? after : undefined;
    if (leaving) for (const dependent of [...this.#dependentsOf(leaving)]) this.#collect(dependent);
    if (after && leaving) this.#finishForeground(this.#find(after, after.metadata));

    if (equalJson(referencesOf(before), referencesOf(after))) return;
    for (const reference of referencesOf(before)) {
      this.#finishForeground(this.#find(reference, { ...before?.metadata, ...reference }));
    }
    if (after) this.#collect(after);
  }

  #index({ before, after }: Change): void {
    for (const { uid } of referencesOf(before)) {
      const dependents = this.#dependents.get(uid);
      dependents?.delete(keyOf(before as AnyObject));
      if (dependents?.size === 0) this.#dependents.delete(uid);
    }
    if (!after) return void this.#waited.delete(before?.metadata.uid);
    if (isDeleting(after, 'Foreground')) this.#waited.add(after.metadata.uid);
    for (const { uid } of referencesOf(after)) {
      const dependents = this.#dependents.get(uid) ?? new Map<string, AnyObject>();
      this.#dependents.set(uid, dependents.set(keyOf(after), after));
    }
  }

  #dependentsOf({ metadata }: AnyObject): Iterable<AnyObject> {
    return this.#dependents.get(metadata.uid ?? '')?.values() ?? [];
  }

  #find(type: TypeMeta, { name, namespace, uid }: AnyObject['metadata']): Node | undefined {
    const resource = this.#state.kinds.find(type);
    if (!resource) return undefined;
    const location = { name, namespace: resource.scope === 'Cluster' ? undefined : namespace };
    const object = findObject(this.#state, { resource, ...location });
    return object && object.metadata.uid === uid ? { resource, object } : undefined;
  }

  #ownerState({ metadata }: AnyObject, reference: OwnerReference): 'present' | 'waiting' | 'gone' {
    const scope = this.#state.kinds.find(reference)?.scope;
    // The real collector cannot look these owners up, and so leaves their dependents alone.
    if (!scope || (scope === 'Namespaced' && !metadata.namespace)) return 'present';
    const owner = this.#find(reference, { ...metadata, ...reference });
    if (!owner) return 'gone';
    return isDeleting(owner.object, 'Foreground') ? 'waiting' : 'present';
  }

  /** Deletes an object that has no owner left, or else drops its references to those that went. */
  #collect(candidate: AnyObject): void {
    const node = this.#find(candidate, candidate.metadata);
    if (!node || node.object.metadata.deletionTimestamp) return;
    const { object } = node;
    const references = referencesOf(object);
    const owners = references.map((reference) => this.#ownerState(object, reference));
    const kept = references.filter((_, index) => owners[index] === 'present');
    if (kept.length === references.length || isImmortal(object)) return;
    if (kept.length > 0) this.#setReferences(node, kept);
    else this.#delete(node, owners.includes('waiting'));
  }

  /** Where an owner waits for the object, the object waits for its own dependents in turn. */
  #delete(node: Node, isAwaited: boolean): void {
    const { resource, object } = node;
    const dependents = isAwaited ? [...this.#dependentsOf(object)] : [];
    const references = referencesOf(object);
    const mayBeCycle = dependents.some(({ metadata }) => this.#waited.has(metadata.uid));
    if (mayBeCycle && references.some((one) => one.blockOwnerDeletion)) {
      // Objects that own each other would wait for each other for ever. The change brings it back here.
      const unblock = (one: OwnerReference): OwnerReference =>
        one.blockOwnerDeletion ? { ...one, blockOwnerDeletion: false } : one;
      this.#setReferences(node, references.map(unblock));
      return;
    }
    const own = Object.entries(policyFinalizers).find(([, finalizer]) =>
      object.metadata.finalizers?.includes(finalizer),
    );
    const propagationPolicy = dependents.length > 0 ? 'Foreground' : (own?.[0] ?? 'Background');
    deleteStored(this.#state, resource, object, { propagationPolicy });
  }

  #setReferences({ resource, object }: Node, references: readonly OwnerReference[]): void {
    const ownerReferences = references.length > 0 ? references : undefined;
    writeAsController(this.#state, resource, object, withMetadata(object, { ownerReferences }));
  }

  #orphanDependents(owner: AnyObject): void {
    for (const dependent of [...this.#dependentsOf(owner)]) {
      const node = this.#find(dependent, dependent.metadata);
      const others = referencesOf(dependent).filter(({ uid }) => uid !== owner.metadata.uid);
      if (node) this.#setReferences(node, others);
    }
    const node = this.#find(owner, owner.metadata);
    if (node) removeFinalizer(this.#state, node.resource, node.object, policyFinalizers.Orphan);
  }

  /** Lets an owner that is deleted in the foreground go, once no dependent blocks it. */
  #finishForeground(owner: Node | undefined): void {
    if (!owner || !isDeleting(owner.object, 'Foreground')) return;
    const { resource, object } = owner;
    const blocks = ({ uid, blockOwnerDeletion }: OwnerReference): boolean =>
      uid === object.metadata.uid && blockOwnerDeletion === true;
    for (const dependent of this.#dependentsOf(object)) {
      if (referencesOf(dependent).some(blocks)) return;
    }
    // The dependents that do not block it are collected once it is gone.
    removeFinalizer(this.#state, resource, object, policyFinalizers.Foreground);
  }
}
