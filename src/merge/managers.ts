import { type FieldSet, readFieldsV1, writeFieldsV1 } from '../fieldpath/field-set.js';
import type { ManagedFieldsEntry } from '../schema/resource.js';

/** What tells one entry of `managedFields` from another. */
export interface ManagerId {
  readonly manager: string;
  readonly operation: 'Apply' | 'Update';
  readonly apiVersion: string;
  /** Empty for the main resource. */
  readonly subresource: string;
}

/** An entry of `managedFields`, read. */
export interface Manager extends ManagerId {
  readonly time: string | undefined;
  readonly fields: FieldSet;
}

/** An applier has one entry whatever version it writes; an updater has one for each version. */
function keyOf({ manager, operation, apiVersion, subresource }: ManagerId): string {
  return `${operation} ${operation === 'Apply' ? '' : apiVersion} ${subresource} ${manager}`;
}

export function isSameManager(left: ManagerId, right: ManagerId): boolean {
  return left.manager === right.manager && keyOf(left) === keyOf(right);
}

/**
 * Reads `metadata.managedFields`. A write to `/scale` can leave one manager with two entries, of
 * which the server heeds only the last.
 */
export function readManagers(entries: readonly ManagedFieldsEntry[] | undefined): Manager[] {
  const managers = new Map<string, Manager>();
  for (const entry of entries ?? []) {
    const manager: Manager = {
      manager: entry.manager ?? '',
      operation: entry.operation === 'Apply' ? 'Apply' : 'Update',
      apiVersion: entry.apiVersion ?? '',
      subresource: entry.subresource ?? '',
      time: entry.time,
      fields: readFieldsV1(entry.fieldsV1),
    };
    managers.set(keyOf(manager), manager);
  }
  return [...managers.values()];
}

const sortKeys = ['operation', 'time', 'manager', 'apiVersion', 'subresource'] as const;

/** The server's order of entries: appliers first, then the oldest, then by name. */
export function compareManagers(left: Manager, right: Manager): number {
  for (const key of sortKeys) {
    if (left[key] !== right[key]) return (left[key] ?? '') < (right[key] ?? '') ? -1 : 1;
  }
  return 0;
}

/** Writes `metadata.managedFields` in the server's order, without entries that own nothing. */
export function writeManagers(managers: readonly Manager[]): ManagedFieldsEntry[] {
  return managers
    .filter(({ fields }) => !fields.isEmpty)
    .sort(compareManagers)
    .map(({ manager, operation, apiVersion, time, fields, subresource }) => ({
      manager,
      operation,
      apiVersion,
      ...(time && { time }),
      fieldsType: 'FieldsV1',
      fieldsV1: writeFieldsV1(fields),
      ...(subresource && { subresource }),
    }));
}
