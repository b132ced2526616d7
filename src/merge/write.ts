import { FieldSet } from '../fieldpath/field-set.js';
import type { JsonObject } from '../internal/json.js';
import type { Resource } from '../schema/resource.js';
import { untrackedMetadata, untrackedPaths } from '../schema/server-rules.js';
import { compareValues } from './compare.js';
import { compareManagers, isSameManager, type Manager, type ManagerId } from './managers.js';

/** The paths that no manager ever owns. `metadata` is one, though the rest of its fields are not. */
export const neverOwned: FieldSet = /* @__PURE__ */ FieldSet.of(
  ['apiVersion'],
  ['kind'],
  ['metadata'],
  .../* @__PURE__ */ untrackedMetadata.map((name) => ['metadata', name]),
);

/** The parts that a write to the main resource or a subresource does not come to own. */
export function ignoredFields(resource: Resource, subresource?: string): FieldSet {
  return FieldSet.of(...untrackedPaths(resource, subresource));
}

/** An object and who owns its fields. The engine passes `metadata.managedFields` through unread. */
export interface Managed {
  readonly object: JsonObject;
  readonly managers: readonly Manager[];
}

/** Who writes, where and when. */
export interface Write {
  readonly resource: Resource;
  readonly manager: string;
  readonly subresource?: string | undefined;
  /** What the writer's entry is stamped with if it changes something. */
  readonly time?: string | undefined;
}

/** The entry of `managedFields` that a write belongs to. */
export function writerId(write: Write, operation: ManagerId['operation']): ManagerId {
  const { manager, resource, subresource = '' } = write;
  return { manager, operation, apiVersion: resource.apiVersion, subresource };
}

/** The paths that a write sets to a new value, and those that it removes. */
export interface Changes {
  readonly written: FieldSet;
  readonly removed: FieldSet;
}

/** What a write changes, apart from the parts of the object that its endpoint ignores. */
export function changesOf(write: Write, before: JsonObject, after: JsonObject): Changes {
  const ignored = ignoredFields(write.resource, write.subresource);
  const { added, modified, removed } = compareValues(write.resource.schema, before, after);
  return { written: added.union(modified).outside(ignored), removed: removed.outside(ignored) };
}

/** Takes changed and removed paths from their owners. A manager left with nothing is dropped. */
export function withoutChangedFields(managers: readonly Manager[], changes: Changes): Manager[] {
  const lost = changes.written.union(changes.removed);
  return managers
    .map((manager) => ({ ...manager, fields: manager.fields.difference(lost) }))
    .filter(({ fields }) => !fields.isEmpty);
}

const maxUpdaters = 10;

/**
 * Who owns what after a create, a replace or a patch. Such a write never conflicts: its manager
 * takes every field that it adds or changes.
 */
export function trackUpdate(live: Managed, next: JsonObject, write: Write): Manager[] {
  const changes = changesOf(write, live.object, next);
  const managers = withoutChangedFields(live.managers, changes);
  const taken = changes.written.difference(neverOwned);
  if (taken.isEmpty) return foldOldUpdaters(managers);
  const id = writerId(write, 'Update');
  const previous = managers.find((manager) => isSameManager(manager, id));
  const fields = taken.union(previous?.fields ?? FieldSet.empty);
  const others = managers.filter((manager) => manager !== previous);
  return foldOldUpdaters([...others, { ...id, time: write.time, fields }]);
}

/** Past ten Update entries, the oldest of each version are joined under one name. */
function foldOldUpdaters(managers: Manager[]): Manager[] {
  const updaters = managers.filter(({ operation }) => operation === 'Update').sort(compareManagers);
  let excess = updaters.length - maxUpdaters;
  const kept = new Set(managers);
  const oldestByVersion = new Map<string, Manager>();
  for (const updater of updaters) {
    if (excess <= 0) break;
    const oldest = oldestByVersion.get(updater.apiVersion);
    if (!oldest) {
      oldestByVersion.set(updater.apiVersion, updater);
      continue;
    }
    const id = { ...updater, manager: 'ancient-changes', subresource: '' };
    const into = [...kept].find((other) => other !== updater && isSameManager(other, id)) ?? oldest;
    kept.delete(into);
    kept.delete(updater);
    kept.add({ ...id, fields: into.fields.union(updater.fields) });
    excess--;
  }
  return [...kept];
}
