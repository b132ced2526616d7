import { FieldSet, readFieldsV1, writeFieldsV1 } from '../fieldpath/field-set.js';
import { getEntry, isObject, type JsonObject } from '../internal/json.js';
import { applyConfiguration } from '../merge/apply.js';
import { compareValues } from '../merge/compare.js';
import { readManagers, writeManagers } from '../merge/managers.js';
import { type Applier, entryOf } from '../ownership/applier.js';
import { migrateEntries } from '../ownership/migrate.js';
import { diffObjects } from '../patch/diff-merge.js';
import type { KubeMetadata, ManagedFieldsEntry, Resource } from '../schema/resource.js';
import { ApiError, ConflictError } from '../transport/errors.js';
import type { ApiResponse, CallOptions } from '../transport/request.js';
import type { PreparedApply } from './apply-body.js';
import { type ApplyOptions, conflictError, sendApply } from './apply-request.js';
import { patchAsRead } from './edits.js';
import { findObject, isStaleVersion, type LiveObject } from './read.js';
import type { Session } from './session.js';

// Some applies go wrong only because of what `managedFields` say. A repair changes those alone, so
// the object still changes in one step, and a crash in between loses nothing.

/** Gives the `managedFields` under which the apply would work, or `undefined` if it cannot help. */
type Repair<Entries = ManagedFieldsEntry[] | undefined> = (live: LiveObject) => Entries;
type AnyRepair = Repair | Repair<Promise<ManagedFieldsEntry[] | undefined>>;

/** Each round mends one thing, or meets another writer. */
const maxRounds = 10;

function takingOver(managers: readonly string[], applier: Applier, isApplied: boolean): Repair {
  return (live) => {
    const own = entryOf(live, applier);
    const entries = live.metadata.managedFields ?? [];
    const hasOtherVersion = entries.some(
      ({ manager = '', apiVersion }) =>
        managers.includes(manager) && apiVersion !== own?.apiVersion,
    );
    // Entries of two API versions cannot be joined. Ours has just done its pruning, and comes back.
    const managedFields = entries.filter(
      (entry) => !(isApplied && hasOtherVersion && entry === own),
    );
    const object = { ...live, metadata: { ...live.metadata, managedFields } };
    return migrateEntries(object, managers, applier, ['Update', 'Apply'])?.managedFields;
  };
}

function valueAt(object: unknown, path: readonly string[]): unknown {
  return path.reduce(
    (value, name) => (isObject(value) ? getEntry(value, name) : undefined),
    object,
  );
}

/**
 * A new `type` forbids what the server defaulted for the old one, as `Recreate` does `rollingUpdate`.
 * Nobody owns that, so no apply prunes it until the applier has been made its owner.
 */
function adoptingDefaults(
  { target: { resource }, body }: PreparedApply,
  refusal: ApiError,
  applier: Applier,
  force: boolean | undefined,
): Repair | undefined {
  const typeBeside = (object: unknown, path: string[]): unknown =>
    valueAt(object, path.with(-1, 'type'));
  const paths = (refusal.status.details?.causes ?? [])
    .map(({ field = '' }) => field.split('.'))
    .filter(
      (path) => path.length > 2 && typeBeside(body, path) && valueAt(body, path) === undefined,
    );
  if (paths.length === 0) return undefined;
  return (live) => {
    const present = compareValues(resource.schema, undefined, live).added;
    const changing = paths.filter((path) => typeBeside(live, path) !== typeBeside(body, path));
    const leftovers = present.difference(present.outside(FieldSet.of(...changing)));
    const own = entryOf(live, applier);
    const others = (live.metadata.managedFields ?? []).filter((entry) => entry !== own);
    const isContested = others.some(
      ({ manager, fieldsV1 }) =>
        manager !== applier.manager && !readFieldsV1(fieldsV1).intersection(leftovers).isEmpty,
    );
    const owned = readFieldsV1(own?.fieldsV1);
    if (leftovers.difference(owned).isEmpty || (isContested && !force)) return undefined;
    const { apiVersion } = resource;
    return [
      {
        ...(own ?? {
          manager: applier.manager,
          operation: 'Apply',
          apiVersion,
          fieldsType: 'FieldsV1',
        }),
        fieldsV1: writeFieldsV1(owned.union(leftovers)),
      },
      ...others.map((entry) => ({
        ...entry,
        fieldsV1: writeFieldsV1(readFieldsV1(entry.fieldsV1).difference(leftovers)),
      })),
    ];
  };
}

/**
 * The server fails on entries that name a version which the CRD no longer has. It names one, but
 * all must be mended at once: if a patch leaves any, the server discards every entry.
 */
async function replacingVersions(
  session: Session,
  { apiVersion, kind }: Resource,
  { metadata: { managedFields = [] } }: LiveObject,
  { signal }: CallOptions,
): Promise<ManagedFieldsEntry[] | undefined> {
  const removed = new Set<string | undefined>();
  for (const version of new Set(managedFields.map((entry) => entry.apiVersion ?? apiVersion))) {
    if (!(await session.kinds.serves({ apiVersion: version, kind }, { signal })))
      removed.add(version);
  }
  if (removed.size === 0) return undefined;
  return managedFields.map((entry) =>
    removed.has(entry.apiVersion) ? { ...entry, apiVersion } : entry,
  );
}

function repairFor(
  session: Session,
  prepared: PreparedApply,
  applier: Applier,
  options: ApplyOptions,
  result: ApiResponse | ApiError,
): AnyRepair | undefined {
  const { takeOver = [], force, dryRun } = options;
  if (!(result instanceof ApiError)) return takingOver(takeOver, applier, !dryRun);
  if (result instanceof ConflictError) {
    const isCovered = result.conflicts.every(({ manager }) => takeOver.includes(manager));
    return isCovered ? takingOver(takeOver, applier, false) : undefined;
  }
  if (result.code === 500 && result.message.includes('invalid group/version')) {
    return (live) => replacingVersions(session, prepared.target.resource, live, options);
  }
  const adopting = result.code === 422 && adoptingDefaults(prepared, result, applier, force);
  if (!adopting) return undefined;
  return (live) => takingOver(takeOver, applier, false)(live) ?? adopting(live);
}

/**
 * A dry run cannot store a repair first. So the apply is worked out here, and a dry run of a patch
 * has the server default and validate the result.
 */
async function preview(
  session: Session,
  { target, body }: PreparedApply,
  applier: Applier,
  live: LiveObject,
  entries: ManagedFieldsEntry[],
  options: ApplyOptions,
): Promise<ApiResponse> {
  const { resource } = target;
  const before = { object: live, managers: readManagers(entries) };
  const { object, managers } = applyConfiguration(before, body, { resource, ...applier });
  const changes = diffObjects(resource.schema, live, object, { form: 'merge', custom: false });
  const managedFields = writeManagers(managers);
  const metadata = { ...(changes.metadata as KubeMetadata | undefined), managedFields };
  const result = await patchAsRead(session, target, live, { ...changes, metadata }, options);
  return { status: 200, body: { ...result, metadata: { ...result.metadata, managedFields } } };
}

/** Goes on from the first result of an apply, which stands if no repair helps. */
export async function repairAndResend(
  session: Session,
  prepared: PreparedApply,
  options: ApplyOptions,
  first: ApiResponse | ApiError,
): Promise<ApiResponse> {
  const { target } = prepared;
  const main = { ...target, subresource: undefined };
  const applier = {
    manager: options.fieldManager ?? session.fieldManager,
    subresource: target.subresource,
  };
  let metadata = prepared.body.metadata as JsonObject;
  let result = first;
  for (let round = 1; ; round++) {
    const repair = repairFor(session, prepared, applier, options, result);
    if (!repair) break;
    // The answer to a real apply shows whether anything is left to take over.
    const applied = result instanceof ApiError || options.dryRun ? undefined : result;
    if (applied && !(await repair(applied.body as LiveObject))) break;
    const live = await findObject(session, main, options);
    const managedFields = live && (await repair(live));
    if (!managedFields) break;
    // The caller's precondition must not be met by our own repair.
    const required = metadata.resourceVersion;
    if (required && !applied && required !== live.metadata.resourceVersion) break;
    try {
      if (options.dryRun)
        return await preview(session, prepared, applier, live, managedFields, options);
      const repaired = await patchAsRead(
        session,
        main,
        live,
        { metadata: { managedFields } },
        options,
      );
      if (required) metadata = { ...metadata, resourceVersion: repaired.metadata.resourceVersion };
    } catch (error) {
      if (isStaleVersion(error) && round < maxRounds) continue;
      throw error;
    }
    try {
      result = await sendApply(session, { target, body: { ...prepared.body, metadata } }, options);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      result = error;
    }
    if (round >= maxRounds) break;
  }
  if (result instanceof ConflictError) {
    // Those with a manager to take over would go by themselves.
    const lasting = result.conflicts.filter(({ manager }) => !options.takeOver?.includes(manager));
    if (lasting.length > 0) throw await conflictError(target, result, lasting, options);
  }
  if (result instanceof ApiError) throw result;
  return result;
}
