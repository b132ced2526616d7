import { itemKey } from '../fieldpath/element.js';
import { FieldSet } from '../fieldpath/field-set.js';
import { formatPath, type Path } from '../fieldpath/path.js';
import { readManagers } from '../merge/managers.js';
import type { FullOf, Resource } from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { checkKind } from './applier.js';

/** One entry of `managedFields`. A manager has one for each way in which it writes. */
export interface FieldOwner {
  readonly manager: string;
  readonly operation: 'Apply' | 'Update';
  /** The version that it wrote, and whose field names its paths have. */
  readonly apiVersion: string;
  /** Empty for the main resource. */
  readonly subresource: string;
}

/** A field and everyone who owns it. */
export interface OwnedField {
  /** Such as `spec.template.spec.containers[name=db].image`. */
  readonly path: string;
  readonly owners: readonly FieldOwner[];
}

/** A path from a field set as text. The set sorts the fields of a key; messages follow the schema. */
export function formatOwnedPath(root: Schema, path: Path): string {
  let schema = root;
  return formatPath(
    path.map((segment) => {
      const parent = schema;
      if (typeof segment === 'string') schema = entrySchema(parent, segment) ?? anySchema;
      else schema = itemSchema(parent);
      if (typeof segment !== 'object' || !('key' in segment)) return segment;
      return { key: { ...itemKey(parent, segment.key), ...segment.key } };
    }),
  );
}

/**
 * Every field of an object that has an owner. An atomic value is one field.
 *
 * @example
 * ```ts
 * owners(StatefulSet, live).find(({ path }) => path === 'spec.replicas')?.owners;
 * // [{ manager: 'autoscaler', operation: 'Apply', apiVersion: 'apps/v1', subresource: '' }]
 * ```
 */
export function owners<R extends Resource>(resource: R, live: FullOf<NoInfer<R>>): OwnedField[] {
  checkKind(resource, live);
  const managers = readManagers(live.metadata.managedFields);
  return FieldSet.unionOf(managers.map(({ fields }) => fields))
    .paths()
    .map((path) => ({
      path: formatOwnedPath(resource.schema, path),
      owners: managers
        .filter(({ fields }) => fields.has(path))
        .map(({ fields, time, ...owner }) => owner),
    }));
}
