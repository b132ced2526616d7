import type { JsonObject } from '../../internal/json.js';
import { checkKind } from '../../ownership/check-kind.js';
import { describeConflicts } from '../../ownership/conflicts.js';
import { editCondition } from '../../ownership/edit-condition.js';
import { migrateEntries } from '../../ownership/migrate.js';
import { formatOwnedPath } from '../../ownership/owners.js';
import { patchContentTypes } from '../../patch/patch-form.js';
import type { KubeMetadata, KubeObject, Resource } from '../../schema/resource.js';
import { ConflictError, isMissingObject } from '../api-error.js';
import { refuse } from '../apply/apply-body.js';
import type { ForceOptions } from '../apply/apply-request.js';
import type { LiveObject } from '../objects/get-object.js';
import { readThenWrite } from '../objects/read-then-write.js';
import { checkCallOptions } from '../session/call-options.js';
import type { Session, Target, WriteOptions } from '../session/session.js';
import { describeTarget } from '../session/target.js';
import { writeQuery } from '../session/write-query.js';
import type { MigrateOptions, Migration } from './ownership-methods.js';
import { targetOf, writeFrom } from './write-from.js';

/** Sends a merge patch, unless the object has changed or been replaced since it was read. */
async function patchAsRead(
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
  checkCallOptions('write', options);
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
  checkCallOptions('forced', options);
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
  checkCallOptions('migrateOwnership', options);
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
