import { elementOf, itemElement } from '../fieldpath/element.js';
import type { FieldSet } from '../fieldpath/field-set.js';
import { type JsonObject, setEntry } from '../internal/json.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { fieldSetOf, isGranularList, isGranularObject } from './field-set-of.js';

/** Adds each declared field that has a member below it, so that it goes when its contents go. */
function withParents(schema: Schema, set: FieldSet, isDeclared = false): FieldSet {
  if (set.children.size === 0) return set;
  return set.mapChildren(set.member || isDeclared, (child, element) => {
    if (!element.startsWith('f:')) return withParents(itemSchema(schema), child);
    const name = element.slice(2);
    return withParents(entrySchema(schema, name) ?? anySchema, child, schema.fields?.().has(name));
  });
}

/** A value without the given paths. As on the server, a container left empty becomes null. */
function removePaths(schema: Schema, value: unknown, paths: FieldSet): unknown {
  if (paths.children.size === 0) return value;
  if (isGranularList(schema, value)) {
    const kept: unknown[] = [];
    for (const item of value) {
      const below = paths.child(itemElement(schema, item));
      if (!below.member) kept.push(removePaths(itemSchema(schema), item, below));
    }
    return kept.length > 0 ? kept : null;
  }
  if (!isGranularObject(schema, value)) return typeof value === 'object' ? null : value;
  let kept: JsonObject | null = null;
  for (const name of Object.keys(value)) {
    const below = paths.child(elementOf(name));
    if (below.member) continue;
    const entry = removePaths(entrySchema(schema, name) ?? anySchema, value[name], below);
    setEntry((kept ??= {}), name, entry);
  }
  return kept;
}

/**
 * Removes what a manager applied last time and nobody owns any more. A list item or map entry goes
 * with everything in it, even what others own there. Fields that never had an owner stay, unless
 * they are all that is left of a field that is removed.
 *
 * @param previous What the manager owned before this apply.
 * @param owned What all managers own now, the applier's new fields included.
 */
export function prune(
  schema: Schema,
  merged: JsonObject,
  previous: FieldSet,
  owned: FieldSet,
): JsonObject {
  const candidates = withParents(schema, previous);
  if (candidates.isEmpty) return merged;
  const pathsOf = (value: unknown): FieldSet => withParents(schema, fieldSetOf(schema, value));
  const present = pathsOf(merged);
  const lostBy = (removal: FieldSet): FieldSet =>
    present.difference(pathsOf(removePaths(schema, merged, removal)));

  const abandoned = lostBy(candidates).difference(withParents(schema, owned));
  if (abandoned.isEmpty) return merged;
  return removePaths(schema, merged, lostBy(abandoned).intersection(candidates)) as JsonObject;
}
