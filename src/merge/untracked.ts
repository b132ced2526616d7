import { FieldSet } from '../fieldpath/field-set.js';
import type { Resource } from '../schema/resource.js';
import { untrackedMetadata, untrackedPaths } from '../schema/server-rules.js';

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
