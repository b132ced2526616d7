import { FieldSet, readFieldsV1, writeFieldsV1 } from '../fieldpath/field-set.js';
import { describeObject, type KubeObject, type ManagedFieldsEntry } from '../schema/resource.js';
import { type Applier, entryOf, OwnershipError } from './applier.js';

/** The `managedFields` with some managers' entries folded into an applier's; by default their updates. */
export function migrateEntries(
  live: KubeObject,
  from: readonly string[],
  to: Applier,
  operations: readonly string[] = ['Update'],
): { managedFields: ManagedFieldsEntry[]; moved: FieldSet } | undefined {
  const entries = live.metadata.managedFields ?? [];
  const own = entryOf(live, to);
  const sources = entries.filter(
    (entry) =>
      entry !== own &&
      operations.includes(entry.operation ?? '') &&
      from.includes(entry.manager ?? '') &&
      (entry.subresource ?? '') === (to.subresource ?? ''),
  );
  if (sources.length === 0) return undefined;
  const folded = own ? [own, ...sources] : sources;
  const versions = new Set(folded.map(({ apiVersion }) => apiVersion));
  if (versions.size > 1) {
    throw new OwnershipError(
      `The fields of ${describeObject(live, live)} are recorded at different API ` +
        `versions (${[...versions].join(', ')}), whose field names may differ, so they cannot be joined.`,
    );
  }
  const moved = FieldSet.unionOf(sources.map(({ fieldsV1 }) => readFieldsV1(fieldsV1)));
  const fieldsV1 = writeFieldsV1(moved.union(readFieldsV1(own?.fieldsV1)));
  const entry = { ...folded[0], manager: to.manager, operation: 'Apply', fieldsV1 };
  return { managedFields: [entry, ...entries.filter((other) => !folded.includes(other))], moved };
}
