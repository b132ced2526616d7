import { getEntry, isList, isObject, type JsonObject, setEntry } from '../internal/json.js';
import type { Schema } from '../schema/schema.js';
import type { PathSegment } from './path.js';

function keyValue(list: Schema, item: JsonObject, name: string): unknown {
  const value = getEntry(item, name);
  // Null is a key like any other; only an absent field takes the default.
  return value === undefined && list.keyDefaults ? getEntry(list.keyDefaults, name) : value;
}

/**
 * The key of an item of a `map` list, with defaults filled in. A key field with neither a value nor
 * a default is left out, and an item with no key field at all has no key.
 */
export function itemKey(list: Schema, item: unknown): JsonObject | undefined {
  if (!list.keys || !isObject(item)) return undefined;
  let key: JsonObject | undefined;
  for (const name of list.keys) {
    const value = keyValue(list, item, name);
    if (value !== undefined) setEntry((key ??= {}), name, value);
  }
  return key;
}

/** The step to an item: its key where the list has keys and the item has one, else its index. */
export function itemSegment(list: Schema, item: unknown, index: number): PathSegment {
  const key = itemKey(list, item);
  return key ? { key } : index;
}

/** JSON with sorted keys and exact integers, so that equal values have equal text. */
export function canonicalJson(value: unknown): string {
  if (typeof value === 'bigint') return String(value);
  if (isList(value)) return `[${value.map(canonicalJson).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value);
  let text = '';
  for (const name of Object.keys(value).sort()) {
    text += `${text && ','}${JSON.stringify(name)}:${canonicalJson(value[name])}`;
  }
  return `{${text}}`;
}

/**
 * A value for `Map` and `===` that two items of one `set` or `map` list share exactly when apply
 * takes them for the same item. It is `undefined` for an item that has no key.
 */
export function itemIdentity(list: Schema, item: unknown): unknown {
  const { keys } = list;
  if (!keys) return typeof item === 'object' ? canonicalJson(item) : item;
  if (!isObject(item)) return undefined;
  if (keys.length === 1) return keyValue(list, item, keys[0] as string);
  const values = keys.map((name) => keyValue(list, item, name));
  return values.some((value) => value !== undefined) ? canonicalJson(values) : undefined;
}

/** Where each identity first occurs in a list. */
export function positionsIn(list: Schema, items: readonly unknown[]): Map<unknown, number> {
  const positions = new Map<unknown, number>();
  items.forEach((item, index) => {
    const identity = itemIdentity(list, item);
    if (!positions.has(identity)) positions.set(identity, index);
  });
  return positions;
}

/** The items of a `set` or `map` list by identity. A live list may hold duplicates. */
export function itemsByIdentity(list: Schema, items: readonly unknown[]): Map<unknown, unknown[]> {
  const groups = new Map<unknown, unknown[]>();
  for (const item of items) {
    const identity = itemIdentity(list, item);
    if (!groups.get(identity)?.push(item)) groups.set(identity, [item]);
  }
  return groups;
}

/** The step to an item of a `set` or `map` list, as ownership names it: by its key or its value. */
export function ownedSegment(list: Schema, item: unknown): PathSegment {
  return list.keys ? { key: itemKey(list, item) ?? {} } : { value: item };
}

/**
 * A path segment as FieldsV1 spells it, in one canonical form so that it can key a `Map`:
 * `f:name`, `k:{"port":53,"protocol":"TCP"}`, `v:"member"` or `i:0`.
 */
export type Element = string;

/** Building and hashing the same few hundred texts anew would take most of a merge's time. */
const fieldElements = new Map<string, Element>();
const maxRemembered = 4096;

function fieldElement(name: string): Element {
  let element = fieldElements.get(name);
  if (element === undefined) {
    if (fieldElements.size === maxRemembered) fieldElements.clear();
    fieldElements.set(name, (element = `f:${name}`));
  }
  return element;
}

/** The element of a path segment. */
export function elementOf(segment: PathSegment): Element {
  if (typeof segment === 'string') return fieldElement(segment);
  if (typeof segment === 'number') return `i:${segment}`;
  return 'key' in segment ? `k:${canonicalJson(segment.key)}` : `v:${canonicalJson(segment.value)}`;
}

/** The path segment of an element. The fields of a key come in alphabetical order. */
export function segmentOf(element: Element): PathSegment {
  const text = element.slice(2);
  if (element.startsWith('f:')) return text;
  if (element.startsWith('i:')) return Number(text);
  const value: unknown = JSON.parse(text);
  return element.startsWith('k:') ? { key: value as JsonObject } : { value };
}

/** The element of an item of a `set` or `map` list. Items without a key all share one. */
export function itemElement(list: Schema, item: unknown): Element {
  // Nearly every keyed list is one of these, and building the key first is much slower.
  if (list.keys?.length === 1 && list.keys[0] === 'name') {
    const name = itemIdentity(list, item);
    if (typeof name === 'string') return `k:{"name":${JSON.stringify(name)}}`;
  }
  return elementOf(ownedSegment(list, item));
}

/** The items of a `set` or `map` list by element. A live list may hold duplicates. */
export function groupItems(list: Schema, items: readonly unknown[]): Map<Element, unknown[]> {
  const groups = new Map<Element, unknown[]>();
  for (const item of items) {
    const element = itemElement(list, item);
    if (!groups.get(element)?.push(item)) groups.set(element, [item]);
  }
  return groups;
}
