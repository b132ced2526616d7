import { itemIdentity, itemSegment, positionsIn } from '../../fieldpath/element.js';
import type { Path } from '../../fieldpath/path.js';
import { getEntry, isList, isObject, type JsonObject, setEntry } from '../../internal/json.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../../schema/schema.js';
import type { ThrowIssue } from '../input.js';
import {
  deletePrefix,
  fieldOf,
  hasDirective,
  mergeRule,
  orderPrefix,
  refuseConfusion,
} from './lists.js';

interface RankedItem {
  readonly item: unknown;
  /** The position in the list that decides the order within the item's group. */
  readonly rank: number;
  /** The position before the patch, or -1 for a new item. */
  readonly was: number;
}

/**
 * Gives the position of each identity in a list. The server finds the first every time, which draws
 * repeated keys together. Otherwise each call for a repeated key gives the next of its positions.
 */
function positionFinder(
  rule: Schema,
  items: readonly unknown[],
  asServer: boolean,
): (identity: unknown) => number | undefined {
  const lastFirst = new Map<unknown, number[]>();
  for (let index = items.length - 1; index >= 0; index--) {
    const identity = itemIdentity(rule, items[index]);
    if (!lastFirst.get(identity)?.push(index)) lastFirst.set(identity, [index]);
  }
  return (identity) => {
    const positions = lastFirst.get(identity) ?? [];
    return asServer || positions.length < 2 ? positions.at(-1) : positions.pop();
  };
}

/**
 * Orders a merged list as the server does. The items that `wanted` names take its order and the
 * others keep the one they had `before`. An unnamed item goes ahead of a named one only if it was
 * ahead of it before, so new items tend to come first.
 */
function orderItems(
  rule: Schema,
  items: readonly unknown[],
  wanted: readonly unknown[],
  before: readonly unknown[],
  { refuse }: MergeContext,
): unknown[] {
  const wantedPosition = positionFinder(rule, wanted, !refuse);
  const oldPosition = positionFinder(rule, before, !refuse);
  const named: RankedItem[] = [];
  const others: RankedItem[] = [];
  for (const item of items) {
    const identity = itemIdentity(rule, item);
    const rank = wantedPosition(identity);
    const was = oldPosition(identity) ?? -1;
    (rank === undefined ? others : named).push({ item, rank: rank ?? was, was });
  }
  for (const group of [named, others]) group.sort((left, right) => left.rank - right.rank);

  const ordered: unknown[] = [];
  let next = 0;
  for (const { item, was } of named) {
    for (let other = others[next]; other && other.was < was; other = others[++next]) {
      ordered.push(other.item);
    }
    ordered.push(item);
  }
  return ordered.concat(others.slice(next).map(({ item }) => item));
}

export interface MergeContext {
  /** Whether the object is a custom resource. */
  readonly custom: boolean;
  /** Without it, items that share a merge key are confused and drawn together, as they are on the server. */
  readonly refuse?: ThrowIssue;
}

/** What a patch says about one field: its entry and the directives that name it. */
interface FieldPatch {
  readonly value: unknown;
  readonly order: unknown;
  readonly deletions: unknown;
}

/** Applies a strategic merge patch. The result shares parts with both inputs and changes neither. */
export function mergeStrategic(
  schema: Schema,
  live: unknown,
  patch: JsonObject,
  context: MergeContext,
  path: Path = [],
): JsonObject {
  if (patch.$patch === 'delete') return {};
  const replaces = patch.$patch === 'replace' || schema.patchStrategy === 'replace';
  const result = isObject(live) && !replaces ? { ...live } : {};
  if (isList(patch.$retainKeys)) {
    const retained = new Set(patch.$retainKeys);
    for (const name of Object.keys(result)) if (!retained.has(name)) delete result[name];
  }
  for (const name of new Set(Object.keys(patch).map(fieldOf))) {
    if (name === '$patch' || name === '$retainKeys') continue;
    const field = {
      value: getEntry(patch, name),
      order: patch[orderPrefix + name],
      deletions: patch[deletePrefix + name],
    };
    const fieldSchema = entrySchema(schema, name) ?? anySchema;
    const value = mergeField(fieldSchema, getEntry(result, name), field, context, [...path, name]);
    if (value === undefined) delete result[name];
    else setEntry(result, name, value);
  }
  return result;
}

function mergeField(
  schema: Schema,
  live: unknown,
  field: FieldPatch,
  context: MergeContext,
  path: Path,
): unknown {
  const { value } = field;
  if (isObject(value)) {
    if (value.$patch === 'delete' && !isObject(live)) return undefined;
    return mergeStrategic(schema, live, value, context, path);
  }
  if (value === undefined ? !isList(live) : !isList(value)) {
    return value === undefined ? live : (value ?? undefined);
  }
  const rule = mergeRule(schema, context.custom);
  const given = isList(value) ? value.filter((item) => !hasDirective(item, 'replace')) : undefined;
  if (!rule) return given ?? live;

  const replaces = isList(value) && given?.length !== value.length;
  const before = isList(live) && !replaces ? live : [];
  let items = before;
  let oldOrder = before;
  if (given) {
    if (rule.keys && context.refuse) {
      refuseConfusion(schema, rule, before, given, path, context.refuse);
    }
    const removals = given.filter((item) => hasDirective(item, 'delete'));
    const changes = given.filter((item) => !hasDirective(item, 'delete'));
    const kept = without(rule, rule.keys ? before : [...new Set(before)], removals);
    const mergeItem = (old: unknown, item: unknown, index: number): unknown =>
      rule.keys && isObject(item)
        ? mergeStrategic(itemSchema(schema), old, item, context, [
            ...path,
            itemSegment(rule, item, index),
          ])
        : item;
    if (before.length === 0) items = changes.map((item, at) => mergeItem(undefined, item, at));
    else {
      const merged = upsert(rule, kept, changes, mergeItem);
      items = orderItems(rule, merged, changes, kept, context);
      // The server edits its list in place, so new items that fill the room of deleted ones count
      // as old ones, at the end, when it comes to `$setElementOrder`.
      oldOrder = merged.slice(0, before.length);
    }
  }
  if (isList(field.order)) items = orderItems(rule, items, field.order, oldOrder, context);
  return isList(field.deletions) ? without(rule, items, field.deletions) : items;
}

function without(rule: Schema, items: readonly unknown[], removals: readonly unknown[]): unknown[] {
  const removed = positionsIn(rule, removals);
  return items.filter((item) => !removed.has(itemIdentity(rule, item)));
}

/** Merges each change into the first item that it matches, or else adds it at the end. */
function upsert(
  rule: Schema,
  items: readonly unknown[],
  changes: readonly unknown[],
  mergeItem: (old: unknown, change: unknown, index: number) => unknown,
): unknown[] {
  const merged = [...items];
  const positions = positionsIn(rule, items);
  changes.forEach((change, index) => {
    const identity = itemIdentity(rule, change);
    const position = positions.get(identity) ?? merged.length;
    positions.set(identity, position);
    merged[position] = mergeItem(merged[position], change, index);
  });
  return merged;
}
