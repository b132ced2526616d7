import { itemKey, segmentOf } from '../fieldpath/element.js';
import { FieldSet } from '../fieldpath/field-set.js';
import { extendPath, formatPath, type Path, type PathSegment } from '../fieldpath/path.js';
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

function schemaAt(parent: Schema, segment: PathSegment): Schema {
  return typeof segment === 'string'
    ? (entrySchema(parent, segment) ?? anySchema)
    : itemSchema(parent);
}

/** A formatted path with one more step. A field set sorts the fields of a key; messages follow the schema. */
function withStep(path: string, parent: Schema, segment: PathSegment): string {
  const isKey = typeof segment === 'object' && 'key' in segment;
  const step = isKey ? { key: { ...itemKey(parent, segment.key), ...segment.key } } : segment;
  return path ? extendPath(path, step) : formatPath([step]);
}

/** A path from a field set as text. */
export function formatOwnedPath(root: Schema, path: Path): string {
  let [schema, text] = [root, ''];
  for (const segment of path) {
    text = withStep(text, schema, segment);
    schema = schemaAt(schema, segment);
  }
  return text;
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
  const described = managers.map(({ fields, time, ...owner }) => owner);
  const found: OwnedField[] = [];
  const visit = (all: FieldSet, sets: FieldSet[], schema: Schema, path: string): void => {
    if (all.member) found.push({ path, owners: described.filter((_, at) => sets[at]?.member) });
    for (const [element, child] of all.children) {
      const segment = segmentOf(element);
      const below = sets.map((set) => set.child(element));
      visit(child, below, schemaAt(schema, segment), withStep(path, schema, segment));
    }
  };
  const sets = managers.map(({ fields }) => fields);
  visit(FieldSet.unionOf(sets), sets, resource.schema, '');
  return found;
}
