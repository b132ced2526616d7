import { FieldSet } from '../fieldpath/field-set.js';
import type { Path } from '../fieldpath/path.js';
import { ignoredFields, statusStoresMetadata } from '../merge/untracked.js';
import type { Resource } from '../schema/resource.js';

/**
 * Those of the named metadata fields that `/status` does not store. For a custom resource that is
 * all of them, although the server records the manager as their owner.
 */
export function ignoredMetadata(resource: Resource, names: readonly string[]): Path[] {
  const ignored = ignoredFields(resource, 'status');
  return names
    .map((name) => ['metadata', name])
    .filter(
      (path) => !statusStoresMetadata(resource) || FieldSet.of(path).outside(ignored).isEmpty,
    );
}
