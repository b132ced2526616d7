import { type FieldSet, readFieldsV1 } from '../fieldpath/field-set.js';
import type { Path } from '../fieldpath/path.js';
import { KubeApplyError } from '../internal/errors.js';
import type { KubeObject, ManagedFieldsEntry, Resource } from '../schema/resource.js';

/** An object's `managedFields` cannot answer the question, and a guess could delete fields. */
export class OwnershipError extends KubeApplyError {
  override readonly name = 'OwnershipError';
}

/** Throws unless an object is of the kind and version that its schema describes. */
export function checkKind(resource: Resource, live: KubeObject): void {
  if (live.apiVersion === resource.apiVersion && live.kind === resource.kind) return;
  const expected = `${resource.apiVersion} ${resource.kind}`;
  throw new OwnershipError(`Expected a ${expected}, got a ${live.apiVersion} ${live.kind}.`);
}

/** Who applies, and to what. */
export interface Applier {
  readonly manager: string;
  readonly subresource?: string | undefined;
}

function isEntryOf(entry: ManagedFieldsEntry, applier: Applier): boolean {
  return (
    entry.operation === 'Apply' &&
    entry.manager === applier.manager &&
    (entry.subresource ?? '') === (applier.subresource ?? '')
  );
}

/** An applier's entry in `managedFields`. It has none if it owns nothing. */
export function entryOf(
  object: KubeObject | undefined,
  applier: Applier,
): ManagedFieldsEntry | undefined {
  return object?.metadata.managedFields?.findLast((entry) => isEntryOf(entry, applier));
}

/** Everyone else's entries, the same manager's updates among them. */
export function otherEntries(object: KubeObject, applier: Applier): ManagedFieldsEntry[] {
  return object.metadata.managedFields?.filter((entry) => !isEntryOf(entry, applier)) ?? [];
}

/** The managers that own a field through an apply, or through an update. */
export function managersOf(
  { metadata }: KubeObject,
  operation: 'Apply' | 'Update',
  path: Path,
): string[] {
  return (metadata.managedFields ?? [])
    .filter((entry) => entry.operation === operation && readFieldsV1(entry.fieldsV1).has(path))
    .map(({ manager = '' }) => manager);
}

/** The fields that an applier owns. */
export function fieldsOf(object: KubeObject | undefined, applier: Applier): FieldSet {
  return readFieldsV1(entryOf(object, applier)?.fieldsV1);
}
