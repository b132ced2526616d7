import { findObject, type LiveObject } from '../client/read.js';
import type { Session } from '../client/session.js';
import { deleteObject } from '../client/write.js';
import { asError } from '../internal/errors.js';
import { isObject } from '../internal/json.js';
import type { KubeObject } from '../schema/resource.js';
import { ApiError } from '../transport/errors.js';
import { describeTarget } from '../transport/request.js';
import {
  crdKind,
  crdName,
  groupKind,
  identityOf,
  inParallel,
  inStages,
  type ObjectTarget,
} from './stages.js';
import {
  type BatchOptions,
  DeletionRefusedError,
  type GuardedKind,
  type ObjectResult,
} from './types.js';

/** An object that the server holds. */
export interface Existing {
  readonly target: ObjectTarget;
  readonly object: KubeObject;
}

export interface PruneOptions extends BatchOptions {
  /** Whether an object is ours to delete. It is asked again if the object changes meanwhile. */
  readonly isMember: (object: KubeObject) => boolean;
  /** The objects that stay, whose namespaces and CRDs must stay too. */
  readonly wanted?: readonly ObjectTarget[];
  readonly onResult?: ((result: ObjectResult) => void) | undefined;
}

/** What goes with an object of each guarded kind. */
const losses = new Map([
  ['Namespace', 'everything in it'],
  [crdKind, 'every object of its kind'],
  ['PersistentVolume', 'its data'],
  ['PersistentVolumeClaim', 'its data'],
]);

function holds({ resource, name }: ObjectTarget, other: ObjectTarget): boolean {
  if (resource.kind === 'Namespace') return other.namespace === name;
  return groupKind(resource) === crdKind && crdName(other.resource) === name;
}

/** Whether an object is a StatefulSet whose claims go with it. A list of members shows no spec. */
async function ownsClaims(
  session: Session,
  target: ObjectTarget,
  options: BatchOptions,
): Promise<boolean> {
  if (groupKind(target.resource) !== 'StatefulSet.apps') return false;
  const spec = (await findObject(session, target, options))?.spec;
  const policy = isObject(spec) && spec.persistentVolumeClaimRetentionPolicy;
  return isObject(policy) && policy.whenDeleted === 'Delete';
}

/** Why an object may not be deleted, if it may not. */
export async function refusalToDelete(
  session: Session,
  target: ObjectTarget,
  options: Omit<PruneOptions, 'isMember'>,
): Promise<DeletionRefusedError | undefined> {
  const { allowDelete = [], wanted = [] } = options;
  const [kind, loss] = (await ownsClaims(session, target, options))
    ? (['PersistentVolumeClaim', 'the data of its claims'] as const)
    : [target.resource.kind as GuardedKind, losses.get(groupKind(target.resource))];
  if (!loss) return undefined;
  const subject = `${describeTarget(target)} is not deleted`;
  const held = wanted.find((other) => holds(target, other));
  if (held) {
    const reason = `the set still needs ${describeTarget(held)}, which would go with it`;
    return new DeletionRefusedError(`${subject}: ${reason}`);
  }
  if (allowDelete.includes(kind)) return undefined;
  const advice = `to consent, give allowDelete: ['${kind}'] or --allow-delete ${kind}`;
  return new DeletionRefusedError(`${subject}, since ${loss} would be lost; ${advice}`);
}

/** A controller that writes status without pause could otherwise hold a deletion off for ever. */
const maxAttempts = 10;

/**
 * Deletes the very object that was seen, and resolves to whether it is gone or going. The uid guards
 * against a new object of the same name, and the version against one that has just left the set.
 */
export async function deleteMember(
  session: Session,
  { target, object }: Existing,
  { isMember, signal, dryRun = false }: PruneOptions,
): Promise<boolean> {
  const { uid = '' } = object.metadata;
  let seen: KubeObject | undefined = object;
  for (let attempt = 1; seen?.metadata.uid === uid && isMember(seen); attempt++) {
    const { deletionTimestamp, resourceVersion = '' } = seen.metadata;
    if (deletionTimestamp) return true;
    try {
      await deleteObject(session, target.resource, target, {
        preconditions: attempt < maxAttempts ? { uid, resourceVersion } : { uid },
        // By default a Job leaves its Pods behind.
        propagationPolicy: 'Background',
        ignoreNotFound: true,
        dryRun,
        signal,
      });
      return true;
    } catch (error) {
      if (!(error instanceof ApiError && error.code === 409) || attempt >= maxAttempts) throw error;
    }
    seen = await findObject(session, target, { signal });
  }
  return seen === undefined;
}

/**
 * Deletes members in the reverse of the order in which they are applied, and gives a result for
 * each. One that turns out to be a member no longer is left alone, and has no result.
 */
export async function prune(
  session: Session,
  unwanted: readonly Existing[],
  options: PruneOptions,
): Promise<ObjectResult[]> {
  const results: ObjectResult[] = [];
  for (const stage of inStages(unwanted).reverse()) {
    const done = new Map<Existing, ObjectResult>();
    await inParallel(stage, options, async (existing) => {
      const about = { ...identityOf(existing.target), object: existing.object as LiveObject };
      try {
        const isGoing = existing.object.metadata.deletionTimestamp !== undefined;
        const refusal = isGoing
          ? undefined
          : await refusalToDelete(session, existing.target, options);
        if (refusal) throw refusal;
        const isDeleted = await deleteMember(session, existing, options);
        if (isDeleted) done.set(existing, { ...about, outcome: 'deleted' });
      } catch (error) {
        options.signal?.throwIfAborted();
        done.set(existing, { ...about, outcome: 'failed', error: asError(error) });
      }
    });
    for (const result of stage.flatMap((existing) => done.get(existing) ?? [])) {
      results.push(result);
      options.onResult?.(result);
    }
  }
  return results;
}
