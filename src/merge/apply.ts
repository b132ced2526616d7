import { elementOf, itemElement } from '../fieldpath/element.js';
import { FieldSet } from '../fieldpath/field-set.js';
import { equalJson, isList, type JsonObject, setEntry } from '../internal/json.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { fieldSetOf, isGranularList, isGranularObject } from './field-set-of.js';
import { isSameManager, type Manager } from './managers.js';
import { mergeValues } from './merge.js';
import {
  changesOf,
  ignoredFields,
  type Managed,
  neverOwned,
  withoutChangedFields,
  type Write,
  writerId,
} from './write.js';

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

function holdsEmptyList(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return isList(value)
    ? value.length === 0 || value.some(holdsEmptyList)
    : Object.values(value).some(holdsEmptyList);
}

/**
 * False spares the costly `prune`. A manager that still applies all that it did loses nothing,
 * unless an empty list, which has no path, is all that would be left of a field that it owns.
 */
function mayPrune(previous: FieldSet, applied: FieldSet, merged: JsonObject): boolean {
  return !previous.difference(applied).isEmpty || holdsEmptyList(merged);
}

/** The outcome of a forced apply. Without force, the server refuses one that has conflicts. */
export interface ApplyResult extends Managed {
  /** The other managers whose fields the apply changes, each with just those fields. */
  readonly conflicts: readonly Manager[];
  /** Whether the object differs from the live one. Its ownership may differ even if it does not. */
  readonly changed: boolean;
}

/**
 * Server-side apply: merges a configuration into the live object, prunes what its manager no longer
 * sets, and works out who owns what. The result is the object before the server defaults it and
 * restores the parts that `ignoredFields` names. No input is changed.
 */
export function applyConfiguration(live: Managed, config: JsonObject, write: Write): ApplyResult {
  const { schema } = write.resource;
  const id = writerId(write, 'Apply');
  const previous = live.managers.find((manager) => isSameManager(manager, id));
  const others = live.managers.filter((manager) => manager !== previous);
  const applied = fieldSetOf(schema, config).outside(
    ignoredFields(write.resource, write.subresource),
  );

  let object = mergeValues(schema, live.object, config) as JsonObject;
  if (previous && mayPrune(previous.fields, applied, object)) {
    const owned = FieldSet.unionOf([applied, ...others.map(({ fields }) => fields)]);
    object = prune(schema, object, previous.fields, owned);
  }

  const changes = changesOf(write, live.object, object);
  const conflicts = others
    .map((manager) => ({ ...manager, fields: manager.fields.intersection(changes.written) }))
    .filter(({ fields }) => !fields.isEmpty);
  const changed = !equalJson(live.object, object);
  const managers = withoutChangedFields(others, changes);
  const fields = applied.difference(neverOwned);
  if (!fields.isEmpty)
    managers.push({ ...id, fields, time: changed ? write.time : previous?.time });
  return { object, managers, conflicts, changed };
}
