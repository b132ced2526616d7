import type { FieldSet } from '../fieldpath/field-set.js';
import type { JsonObject } from '../internal/json.js';
import type { Resource } from '../schema/resource.js';
import { compareValues } from './compare.js';
import type { Manager, ManagerId } from './managers.js';
import { ignoredFields } from './untracked.js';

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
