import { type Element, elementOf, itemsByIdentity, ownedSegment } from '../fieldpath/element.js';
import { FieldSet } from '../fieldpath/field-set.js';
import type { PathSegment } from '../fieldpath/path.js';
import { equalJson, getEntry, isList, type JsonObject } from '../internal/json.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { isGranularList, isGranularObject } from './field-set-of.js';

/** Hears of an entry or an item, as each of two values has it. `undefined` stands for absent. */
export type PairVisitor = (
  segment: PathSegment,
  schema: Schema,
  left: unknown,
  right: unknown,
) => void;

/** The items of a live list that share one key. They count as one leaf, unlike any single item. */
export class Duplicates {
  readonly items: readonly unknown[];

  constructor(items: readonly unknown[]) {
    this.items = items;
  }
}

/** Visits each entry of the left object that is not the very same value in the right one. */
function visitEntries(
  schema: Schema,
  left: JsonObject,
  right: JsonObject,
  visit: PairVisitor,
): void {
  for (const name of Object.keys(left)) {
    const other = getEntry(right, name);
    if (left[name] !== other)
      visit(name, entrySchema(schema, name) ?? anySchema, left[name], other);
  }
}

function visitItems(list: Schema, left: unknown[], right: unknown[], visit: PairVisitor): void {
  const lefts = itemsByIdentity(list, left);
  const rights = itemsByIdentity(list, right);
  const single = (items?: unknown[]): unknown =>
    items && items.length > 1 ? new Duplicates(items) : items?.[0];
  for (const [identity, items] of lefts) {
    const [one, other] = [single(items), single(rights.get(identity))];
    if (one !== other) visit(ownedSegment(list, items[0]), itemSchema(list), one, other);
  }
  for (const [identity, items] of rights) {
    if (lefts.has(identity)) continue;
    visit(ownedSegment(list, items[0]), itemSchema(list), undefined, single(items));
  }
}

const noEntries: JsonObject = {};

/**
 * Pairs the entries, or the items, of two values as apply does, and visits each pair that may
 * differ. Returns false if neither value has any: a scalar, an atomic value or an empty container.
 */
export function visitChildren(
  schema: Schema,
  left: unknown,
  right: unknown,
  visit: PairVisitor,
): boolean {
  if (schema.listType) {
    const [lefts, rights] = [isList(left) ? left : [], isList(right) ? right : []];
    visitItems(schema, lefts, rights, visit);
    return lefts.length + rights.length > 0;
  }
  const lefts = isGranularObject(schema, left) ? left : noEntries;
  const rights = isGranularObject(schema, right) ? right : noEntries;
  if (lefts === rights) return false;
  visitEntries(schema, lefts, rights, visit);
  const names = Object.keys(rights);
  for (const name of names) {
    if (Object.hasOwn(lefts, name) || rights[name] === undefined) continue;
    visit(name, entrySchema(schema, name) ?? anySchema, undefined, rights[name]);
  }
  return names.length > 0 || Object.keys(lefts).length > 0;
}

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
  if (before instanceof Duplicates) {
    if (after instanceof Duplicates) return equalJson(before.items, after.items) ? same : replaced;
    return { ...compareValues(schema, undefined, after), removed: leaf };
  }
  if (after instanceof Duplicates)
    return { ...compareValues(schema, before, undefined), added: leaf };

  let added: Map<Element, FieldSet> | undefined;
  let modified: typeof added;
  let removed: typeof added;
  const hasChildren = visitChildren(schema, before, after, (segment, below, left, right) => {
    const child = compareValues(below, left, right);
    if (child === same) return;
    const element = elementOf(segment);
    if (!child.added.isEmpty) (added ??= new Map()).set(element, child.added);
    if (!child.modified.isEmpty) (modified ??= new Map()).set(element, child.modified);
    if (!child.removed.isEmpty) (removed ??= new Map()).set(element, child.removed);
  });
  const isKept = before !== undefined && after !== undefined;
  if (isKept && !hasChildren) return equalJson(before, after) ? same : replaced;
  // Null counts as an empty container, but a leaf that becomes a container is itself changed.
  const isModified = isKept && (isLeaf(schema, before) || isLeaf(schema, after));
  if (isKept && !isModified && !(added ?? modified ?? removed)) return same;
  return {
    added: FieldSet.node(before === undefined, added),
    modified: FieldSet.node(isModified, modified),
    removed: FieldSet.node(after === undefined, removed),
  };
}

function isLeaf(schema: Schema, value: unknown): boolean {
  return value !== null && !isGranularObject(schema, value) && !isGranularList(schema, value);
}
