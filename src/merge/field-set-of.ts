import { type Element, elementOf, itemElement } from '../fieldpath/element.js';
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
  let children: Map<Element, FieldSet> | undefined;
  if (isGranularList(schema, value)) {
    for (const item of value) {
      const element = itemElement(schema, item);
      // Duplicates are owned together, as one leaf.
      const below = children?.has(element) ? FieldSet.leaf : fieldSetOf(itemSchema(schema), item);
      (children ??= new Map()).set(element, below.asMember());
    }
    return FieldSet.node(false, children);
  }
  if (!isGranularObject(schema, value)) return FieldSet.leaf;
  for (const name of Object.keys(value)) {
    const entry = value[name];
    if (entry === undefined) continue;
    let child = FieldSet.leaf;
    if (typeof entry === 'object') {
      child = fieldSetOf(entrySchema(schema, name) ?? anySchema, entry);
      if (!schema.fields?.().has(name) || (child.isEmpty && isEmptyObject(entry)))
        child = child.asMember();
    }
    if (!child.isEmpty) (children ??= new Map()).set(elementOf(name), child);
  }
  return FieldSet.node(false, children);
}

function isEmptyObject(value: unknown): boolean {
  return isObject(value) && Object.values(value).every((entry) => entry === undefined);
}
