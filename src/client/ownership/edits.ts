import { checkKind } from '../../ownership/check-kind.js';
import { conditionFor, conditionsOf } from '../../ownership/condition.js';
import { extractData } from '../../ownership/extract.js';
import { migrateEntries } from '../../ownership/migrate.js';
import { formatOwnedPath } from '../../ownership/owners.js';
import type { JsonObject } from '../../schema/json.js';
import type { KubeMetadata, KubeObject, Resource } from '../../schema/resource.js';
import { anySchema, entrySchema } from '../../schema/schema.js';
import { isMissingObject } from '../api-error.js';
import { refuse } from '../apply/apply-body.js';
import { apply } from '../apply/apply-call.js';
import type { ForceOptions } from '../apply/apply-request.js';
import type { MigrateOptions, Migration } from './ownership-methods.js';
import { targetOf, writeFrom } from './write-from.js';
import { isConflict, type LiveObject, readThenWrite } from '../objects/read-then-write.js';
import type { Session, Target, WriteOptions } from '../session/session.js';
import { writeQuery } from '../session/write-query.js';

/** Replaces lists in the metadata, unless the object has changed or been replaced since it was read. */
async function patchMetadata(
  session: Session,
  target: Target,
  { metadata: { uid, resourceVersion } }: KubeObject,
  changes: KubeMetadata,
  options: WriteOptions,
): Promise<KubeObject> {
  const response = await session.request({
    method: 'PATCH',
    target,
    query: writeQuery(session, options),
    body: { metadata: { uid, resourceVersion, ...changes } },
    contentType: 'application/merge-patch+json',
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
    return patchMetadata(session, target, live, { finalizers }, options);
  };
  try {
    return await writeFrom(session, target, object, write, options);
  } catch (error) {
    if (!isWanted && isMissingObject(error)) return undefined;
    throw error;
  }
}

/** `setCondition`: applies the status that the manager already owns, with one condition put in. */
export function setCondition(
  session: Session,
  resource: Resource,
  object: KubeObject,
  condition: { type: string; status: string },
  options: ForceOptions = {},
): Promise<KubeObject> {
  const target = targetOf(session, resource, object, 'status');
  checkKind(resource, object);
  const applier = { manager: options.fieldManager ?? session.fieldManager, subresource: 'status' };
  const list = entrySchema(entrySchema(resource.schema, 'status') ?? anySchema, 'conditions');
  const write = (live: KubeObject): Promise<KubeObject> => {
    const config = extractData(resource, live, applier);
    // An atomic list is replaced whole, so the other conditions must be sent along.
    const others = conditionsOf(list?.listType ? config : live);
    const next: JsonObject = conditionFor(live, condition);
    const index = others.findIndex(({ type }) => type === condition.type);
    const conditions = index < 0 ? [...others, next] : others.with(index, next);
    config.status = { ...(config.status as JsonObject | undefined), conditions };
    (config.metadata as JsonObject).resourceVersion = live.metadata.resourceVersion;
    return apply(session, [resource, config, { ...options, current: live }], 'status');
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
  const target = session.target(resource, 'patch', ref);
  const { from = 'kubectl-client-side-apply', subresource } = options;
  const applier = { manager: writeQuery(session, options).fieldManager, subresource };
  const prepare = (live: LiveObject) => async (): Promise<Migration> => {
    const migrated = migrateEntries(live, [from].flat(), applier);
    if (!migrated) return { object: live, moved: [] };
    const { managedFields, moved } = migrated;
    return {
      object: await patchMetadata(session, target, live, { managedFields }, options),
      moved: moved.paths().map((path) => formatOwnedPath(resource.schema, path)),
    };
  };
  return (await readThenWrite(session, target, prepare, isConflict, options)) as Migration;
}
