import { getEntry, isObject, type JsonObject, setEntry } from '../internal/json.js';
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

const byName = ([left]: [string, unknown], [right]: [string, unknown]): number =>
  left < right ? -1 : 1;

function exactText(value: unknown): string {
  return JSON.stringify(value, (_, entry: unknown) => {
    if (typeof entry === 'bigint') return { bigint: String(entry) };
    return isObject(entry) ? Object.fromEntries(Object.entries(entry).sort(byName)) : entry;
  });
}

/**
 * A value for `Map` and `===` that two items of one `set` or `map` list share exactly when apply
 * takes them for the same item. It is `undefined` for an item that has no key.
 */
export function itemIdentity(list: Schema, item: unknown): unknown {
  const { keys } = list;
  if (!keys) return typeof item === 'object' ? exactText(item) : item;
  if (!isObject(item)) return undefined;
  if (keys.length === 1) return keyValue(list, item, keys[0] as string);
  const values = keys.map((name) => keyValue(list, item, name));
  return values.some((value) => value !== undefined) ? exactText(values) : undefined;
}
