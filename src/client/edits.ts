import { issueAt } from '../fieldpath/path.js';
import { ValidationError } from '../internal/errors.js';
import type { JsonObject } from '../internal/json.js';
import { aString, checkOptions, listOf, oneOf } from '../internal/options.js';
import { checkKind } from '../ownership/applier.js';
import { editCondition } from '../ownership/conditions.js';
import { describeConflicts } from '../ownership/conflicts.js';
import { migrateEntries } from '../ownership/migrate.js';
import { formatOwnedPath } from '../ownership/owners.js';
import { patchContentTypes } from '../patch/patch-form.js';
import type { KubeMetadata, KubeObject, Resource, StatusOf } from '../schema/resource.js';
import { ApiError, ConflictError, isMissingObject } from '../transport/errors.js';
import { type CallOptions, describeTarget, type Target } from '../transport/request.js';
import { refuse } from './apply-body.js';
import type { ForceOptions } from './apply-request.js';
import { sharedRules, writeQuery } from './options.js';
import { type LiveObject, readThenWrite } from './read.js';
import type { Session, WriteOptions } from './session.js';

/** Addresses an object that came from the server. */
export function targetOf(
  session: Session,
  resource: Resource,
  object: KubeObject,
  subresource?: string,
): Target {
  if (!(object as Partial<KubeObject> | undefined)?.metadata?.uid) {
    const message = 'is required; pass the object as the server returned it';
    throw new ValidationError(resource.kind, [issueAt(['metadata', 'uid'], message)]);
  }
  return session.target(resource, 'patch', object.metadata, subresource);
}

/** An object of the same name with another uid is another object. */
export function replacedError(target: Target): ApiError {
  const message = `${describeTarget(target)} was deleted, and another object now has its name`;
  return new ApiError({
    code: 404,
    reason: 'NotFound',
    message,
    details: { name: target.name ?? '' },
  });
}

/**
 * Makes a write that is worked out from an object and guarded by its resourceVersion. The caller's
 * copy is tried first, unless it is known to be stale; after that the object is read anew.
 */
export async function writeFrom(
  session: Session,
  target: Target,
  known: KubeObject,
  write: (live: KubeObject) => KubeObject | Promise<KubeObject>,
  options: CallOptions & { readonly mustRead?: boolean },
): Promise<KubeObject> {
  const { signal, mustRead } = options;
  signal?.throwIfAborted();
  if (!mustRead && session.writes.isCurrent(target, known)) {
    try {
      return await write(known);
    } catch (error) {
      // A uid that does not match is sometimes called invalid rather than a conflict.
      // A conflict over fields was found in the copy, which may be stale too.
      if (!(error instanceof ApiError && [409, 422].includes(error.code))) throw error;
    }
  }
  const prepare = (live: LiveObject): (() => unknown) => {
    if (live.metadata.uid !== known.metadata.uid) throw replacedError(target);
    return () => write(live);
  };
  const main = { ...target, subresource: undefined };
  return (await readThenWrite(session, main, prepare, { signal })) as KubeObject;
}

/** Sends a merge patch, unless the object has changed or been replaced since it was read. */
export async function patchAsRead(
  session: Session,
  target: Target,
  { metadata: { uid, resourceVersion } }: KubeObject,
  changes: { readonly metadata?: KubeMetadata; readonly status?: JsonObject },
  options: WriteOptions,
): Promise<KubeObject> {
  const response = await session.request({
    method: 'PATCH',
    target,
    query: writeQuery(session, options),
    body: { ...changes, metadata: { uid, resourceVersion, ...changes.metadata } },
    contentType: patchContentTypes.merge,
    signal: options.signal,
  });
  return response.body as KubeObject;
}

/**
 * `addFinalizer` and `removeFinalizer`. They patch, because an apply would prune the manager's other
 * fields, and its next apply would prune the finalizer.
 */
export async function setFinalizer(
  session: Session,
  resource: Resource,
  object: KubeObject,
  finalizer: unknown,
  isWanted: boolean,
  options: WriteOptions = {},
): Promise<KubeObject | undefined> {
  checkOptions(options, sharedRules);
  const target = targetOf(session, resource, object);
  checkKind(resource, object);
  if (typeof finalizer !== 'string' || finalizer === '') {
    const message = 'expected the name of a finalizer, such as "example.com/cleanup"';
    refuse(resource, object, [{ path: ['metadata', 'finalizers'], message }]);
  }
  const name = finalizer as string;
  const write = (live: KubeObject): KubeObject | Promise<KubeObject> => {
    const { finalizers: before = [] } = live.metadata;
    if (before.includes(name) === isWanted) return live;
    const finalizers = isWanted ? [...before, name] : before.filter((other) => other !== name);
    return patchAsRead(session, target, live, { metadata: { finalizers } }, options);
  };
  // A copy from before the finalizer was added would leave the object stuck in deletion.
  const mustRead = !isWanted && !object.metadata.finalizers?.includes(name);
  try {
    return await writeFrom(session, target, object, write, { signal: options.signal, mustRead });
  } catch (error) {
    if (!isWanted && isMissingObject(error)) return undefined;
    throw error;
  }
}

/** `setCondition`. It patches too, or it and the manager's `applyStatus` would undo each other. */
export function setCondition(
  session: Session,
  resource: Resource,
  object: KubeObject,
  condition: { type: string; status: string },
  options: ForceOptions = {},
): Promise<KubeObject> {
  checkOptions(options, sharedRules);
  const target = targetOf(session, resource, object, 'status');
  checkKind(resource, object);
  const { fieldManager } = writeQuery(session, options);
  const write = (live: KubeObject): KubeObject | Promise<KubeObject> => {
    const edit = editCondition(resource, live, condition, fieldManager);
    if (!edit) return live;
    const { conditions, conflicts } = edit;
    if (conflicts.length === 0 || options.force) {
      return patchAsRead(session, target, live, { status: { conditions } }, options);
    }
    const message = describeConflicts(describeTarget(target), conflicts);
    throw new ConflictError({ code: 409, reason: 'Conflict', message }, conflicts);
  };
  const mustRead = !object.metadata.managedFields;
  return writeFrom(session, target, object, write, { signal: options.signal, mustRead });
}

/** `migrateOwnership`. */
export async function migrateOwnership(
  session: Session,
  resource: Resource,
  ref: JsonObject,
  options: MigrateOptions = {},
): Promise<Migration> {
  checkOptions(options, {
    from: (from) => listOf(aString)([from].flat()),
    subresource: oneOf('status'),
    ...sharedRules,
  });
  const target = session.target(resource, 'patch', ref);
  const { from = 'kubectl-client-side-apply', subresource } = options;
  const applier = { manager: writeQuery(session, options).fieldManager, subresource };
  const prepare = (live: LiveObject) => async (): Promise<Migration> => {
    const migrated = migrateEntries(live, [from].flat(), applier);
    if (!migrated) return { object: live, moved: [] };
    const { managedFields, moved } = migrated;
    return {
      object: await patchAsRead(session, target, live, { metadata: { managedFields } }, options),
      moved: moved.paths().map((path) => formatOwnedPath(resource.schema, path)),
    };
  };
  return (await readThenWrite(session, target, prepare, options)) as Migration;
}

/** Options of `migrateOwnership`. */
export interface MigrateOptions<R extends Resource = Resource> extends WriteOptions {
  /** The managers whose updates to take over. The default is `kubectl-client-side-apply`. */
  readonly from?: string | readonly string[];
  /** Moves what they wrote to the status, rather than to the main resource. */
  readonly subresource?: StatusOf<R>;
}

/** The result of `migrateOwnership`. */
export interface Migration<Live = KubeObject> {
  readonly object: Live;
  /** The paths that changed hands. It is empty, and nothing was written, if there were none. */
  readonly moved: readonly string[];
}
