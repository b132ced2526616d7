import { groupItems } from '../fieldpath/element.js';
import type { FieldSet } from '../fieldpath/field-set.js';
import { itemKey } from '../fieldpath/list-item.js';
import { formatPath } from '../fieldpath/path.js';
import { isGranularList, isGranularObject } from '../merge/field-set-of.js';
import { getEntry, isObject, type JsonObject, setEntry } from '../schema/json.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { OwnershipError } from './ownership-error.js';

/** The part of an object that a field set covers, such that applying it gives the same set. */
export function ownedPart(resource: Resource, live: KubeObject, fields: FieldSet): JsonObject {
  const { schema, custom } = resource;
  const metadataSchema = entrySchema(schema, 'metadata') ?? anySchema;
  return {
    ...ownedEntries(schema, { ...live, metadata: undefined }, fields, !custom),
    metadata: ownedValue(metadataSchema, live.metadata, fields.at(['metadata']), true),
  };
}

/**
 * Go drops empty values, yet they stay owned. For a scalar or a struct only null is sure to be
 * dropped again: `false` or `0` would be stored if the field is a pointer.
 */
function droppedValue(schema: Schema): unknown {
  if (schema.type === 'list' && !schema.listType) return [];
  return schema.values ? {} : null;
}

function ownedValue(schema: Schema, live: unknown, fields: FieldSet, isGoTyped: boolean): unknown {
  const isLeaf = fields.children.size === 0;
  if (live === undefined) return isGoTyped && isLeaf ? droppedValue(schema) : undefined;
  if (isGranularObject(schema, live)) {
    const owned = ownedEntries(schema, live, fields, isGoTyped);
    return fields.member || Object.keys(owned).length > 0 ? owned : undefined;
  }
  if (!isGranularList(schema, live)) return live;
  // An empty list owns nothing; only null owns the list itself.
  return isLeaf ? null : ownedItems(schema, live, fields, isGoTyped);
}

function ownedEntries(
  schema: Schema,
  live: JsonObject,
  fields: FieldSet,
  isGoTyped: boolean,
): JsonObject {
  const owned: JsonObject = {};
  for (const [element, below] of fields.children) {
    if (!element.startsWith('f:')) continue;
    const name = element.slice(2);
    const entry = entrySchema(schema, name) ?? anySchema;
    const value = ownedValue(entry, getEntry(live, name), below, isGoTyped);
    if (value !== undefined) setEntry(owned, name, value);
  }
  return owned;
}

function ownedItems(
  list: Schema,
  live: unknown[],
  fields: FieldSet,
  isGoTyped: boolean,
): unknown[] {
  const owned: unknown[] = [];
  for (const [element, [item, ...duplicates]] of groupItems(list, live)) {
    const below = fields.child(element);
    if (below.isEmpty) continue;
    const key = itemKey(list, item);
    if (key && duplicates.length > 0) {
      const where = formatPath([{ key }]);
      throw new OwnershipError(`The object has several items ${where}, which no apply can hold.`);
    }
    const part = ownedValue(itemSchema(list), item, below.asMember(), isGoTyped);
    owned.push(key && isObject(part) ? { ...neededKey(list, key), ...part } : part);
  }
  return owned;
}

/** A key field that has its default is implied, and naming it would claim it. */
function neededKey({ keyDefaults = {} }: Schema, key: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(key).filter(([name, value]) => value !== getEntry(keyDefaults, name)),
  );
}
