import { type Element, elementOf, groupItems } from '../fieldpath/element.js';
import { FieldSet } from '../fieldpath/field-set.js';
import { isList, isObject, type JsonObject } from '../internal/json.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';

/** Whether a value is an object whose entries are merged and owned one by one. */
export function isGranularObject(schema: Schema, value: unknown): value is JsonObject {
  return isObject(value) && !schema.atomic;
}

/** Whether a value is a list whose items are merged and owned one by one. */
export function isGranularList(schema: Schema, value: unknown): value is unknown[] {
  return isList(value) && schema.listType !== undefined;
}

/**
 * The paths that a manager comes to own by applying a value: its leaves, its list items, its map
 * entries, and its empty objects. A declared field that only holds other fields is not among them,
 * and an empty `set` or `map` list owns nothing.
 */
export function fieldSetOf(schema: Schema, value: unknown): FieldSet {
  const children = new Map<Element, FieldSet>();
  if (isGranularList(schema, value)) {
    for (const [element, items] of groupItems(schema, value)) {
      // Duplicates are owned together, as one leaf.
      const below = items.length > 1 ? FieldSet.leaf : fieldSetOf(itemSchema(schema), items[0]);
      children.set(element, below.asMember());
    }
    return new FieldSet(false, children);
  }
  if (!isGranularObject(schema, value)) return FieldSet.leaf;
  const declared = schema.fields?.();
  for (const name of Object.keys(value)) {
    if (value[name] === undefined) continue;
    const below = fieldSetOf(entrySchema(schema, name) ?? anySchema, value[name]);
    const child = declared?.has(name) && !isEmptyObject(value[name]) ? below : below.asMember();
    if (!child.isEmpty) children.set(elementOf(name), child);
  }
  return new FieldSet(false, children);
}

function isEmptyObject(value: unknown): boolean {
  return isObject(value) && Object.values(value).every((entry) => entry === undefined);
}
