import { type Element, elementOf, groupItems } from '../fieldpath/element.js';
import { FieldSet } from '../fieldpath/field-set.js';
import { equalJson, getEntry, type JsonObject } from '../internal/json.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { isGranularList, isGranularObject } from './field-set-of.js';

/**
 * How two values differ. A container that comes or goes is listed along with everything in it.
 * The order of the items of a `set` or `map` list is no difference.
 */
export interface Comparison {
  readonly added: FieldSet;
  readonly modified: FieldSet;
  readonly removed: FieldSet;
}

const { empty, leaf } = FieldSet;
const same: Comparison = { added: empty, modified: empty, removed: empty };
const replaced: Comparison = { ...same, modified: leaf };

/** Compares two values of one schema. `undefined` stands for a value that is absent. */
export function compareValues(schema: Schema, before: unknown, after: unknown): Comparison {
  if (before === after) return same;
  const children = compareChildren(schema, before, after);
  const inside = children ? gather(children) : same;
  if (before === undefined) return { ...inside, added: inside.added.asMember() };
  if (after === undefined) return { ...inside, removed: inside.removed.asMember() };
  if (!children) return equalJson(before, after) ? same : replaced;
  // Null counts as an empty container, but a leaf that becomes a container is itself changed.
  const isLeaf = (value: unknown): boolean =>
    value !== null && !isGranularObject(schema, value) && !isGranularList(schema, value);
  if (!isLeaf(before) && !isLeaf(after)) return inside;
  return { ...inside, modified: inside.modified.asMember() };
}

type Children = Map<Element, Comparison>;

/** The differences one level down, or `undefined` when neither value has anything in it. */
function compareChildren(schema: Schema, before: unknown, after: unknown): Children | undefined {
  if (schema.listType) {
    const items = (value: unknown): unknown[] => (isGranularList(schema, value) ? value : []);
    return compareItems(schema, items(before), items(after));
  }
  if (!isGranularObject(schema, before) && !isGranularObject(schema, after)) return undefined;
  const entries = (value: unknown): JsonObject => (isGranularObject(schema, value) ? value : {});
  return compareEntries(schema, entries(before), entries(after));
}

function compareEntries(
  schema: Schema,
  before: JsonObject,
  after: JsonObject,
): Children | undefined {
  const names = new Set([...Object.keys(before), ...Object.keys(after)]);
  if (names.size === 0) return undefined;
  const children: Children = new Map();
  for (const name of names) {
    const entry = entrySchema(schema, name) ?? anySchema;
    const comparison = compareValues(entry, getEntry(before, name), getEntry(after, name));
    if (comparison !== same) children.set(elementOf(name), comparison);
  }
  return children;
}

function compareItems(schema: Schema, before: unknown[], after: unknown[]): Children | undefined {
  if (before.length === 0 && after.length === 0) return undefined;
  const oldGroups = groupItems(schema, before);
  const newGroups = groupItems(schema, after);
  const children: Children = new Map();
  for (const element of new Set([...oldGroups.keys(), ...newGroups.keys()])) {
    const comparison = compareGroups(
      itemSchema(schema),
      oldGroups.get(element) ?? [],
      newGroups.get(element) ?? [],
    );
    if (comparison !== same) children.set(element, comparison);
  }
  return children;
}

/** Compares the items that have one key. Duplicates count as one leaf, unlike any single item. */
function compareGroups(schema: Schema, before: unknown[], after: unknown[]): Comparison {
  if (before.length > 1 && after.length > 1) return equalJson(before, after) ? same : replaced;
  if (before.length > 1) return { ...compareValues(schema, undefined, after[0]), removed: leaf };
  if (after.length > 1) return { ...compareValues(schema, before[0], undefined), added: leaf };
  return compareValues(schema, before[0], after[0]);
}

function gather(children: Children): Comparison {
  if (children.size === 0) return same;
  const collect = (kind: keyof Comparison): FieldSet => {
    const sets = new Map<Element, FieldSet>();
    for (const [element, comparison] of children) {
      if (!comparison[kind].isEmpty) sets.set(element, comparison[kind]);
    }
    return new FieldSet(false, sets);
  };
  return { added: collect('added'), modified: collect('modified'), removed: collect('removed') };
}
