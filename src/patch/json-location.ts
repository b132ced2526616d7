import type { Path, PathSegment } from '../fieldpath/path.js';
import { getEntry, isList, isObject } from '../internal/json.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import type { ItemFinder } from './item-finder.js';
import { formatPointer, isIndex, type JsonPatchOperation } from './json-operation.js';
import type { Refuse } from './refusal.js';

/** Where a path leads in a document. */
export interface Location {
  /** The path as names and indexes, with `-` kept for the end of a list. */
  readonly tokens: readonly (string | number)[];
  /** The object or list that holds the place; `undefined` for the root. */
  readonly parent: unknown;
  readonly value: unknown;
  /** The lists on the way, each with the position that was taken. */
  readonly lists: readonly (readonly [unknown[], number])[];
  /** Operations that fail if an item that was found by key is no longer at its index. */
  readonly guards: readonly JsonPatchOperation[];
}

export interface Locator {
  readonly schema: Schema;
  readonly finder: ItemFinder;
  readonly refuse: Refuse;
}

/** Follows a path. Everything on it must exist, except the last step if a value is to be added. */
export function locate(document: unknown, path: Path, adds: boolean, locator: Locator): Location {
  const tokens: (string | number)[] = [];
  const lists: [unknown[], number][] = [];
  const guards: JsonPatchOperation[] = [];
  let { schema } = locator;
  let parent: unknown;
  let value = document;
  path.forEach((segment, depth) => {
    const fail = (message: string): never => locator.refuse(path.slice(0, depth + 1), message);
    const mayBeNew = adds && depth === path.length - 1;
    parent = value;
    if (isList(parent)) {
      const position = positionOf(segment, parent, schema, locator.finder, fail);
      if (position >= parent.length + Number(mayBeNew)) {
        fail(`is past the end of the list, whose length is ${parent.length}`);
      }
      tokens.push(segment === '-' ? segment : position);
      lists.push([parent, position]);
      value = parent[position];
      schema = itemSchema(schema);
      if (typeof segment === 'object') guards.push(...guardsFor(segment, tokens, value));
    } else if (isObject(parent) && typeof segment !== 'object') {
      const name = String(segment);
      tokens.push(name);
      value = getEntry(parent, name);
      schema = entrySchema(schema, name) ?? anySchema;
      if (value === undefined && !mayBeNew) {
        fail(adds ? 'does not exist; add it first, or use a merge patch' : 'does not exist');
      }
    } else fail('does not exist');
  });
  return { tokens, parent, value, lists, guards };
}

function positionOf(
  segment: PathSegment,
  list: readonly unknown[],
  schema: Schema,
  finder: ItemFinder,
  fail: (message: string) => never,
): number {
  if (segment === '-') return list.length;
  if (typeof segment !== 'object') {
    return isIndex(String(segment)) ? Number(segment) : fail('is not a list index');
  }
  const [position = -1, other = position] =
    'key' in segment
      ? finder.find(schema, list, segment.key)
      : [list.indexOf(segment.value), list.lastIndexOf(segment.value)];
  if (position < 0) fail('matches no item');
  return position === other ? position : fail('matches several items; give more of the key');
}

function guardsFor(
  segment: Exclude<PathSegment, string | number>,
  tokens: readonly (string | number)[],
  item: unknown,
): JsonPatchOperation[] {
  // An item that matched through a default has no field to test, so all of it is tested.
  if ('key' in segment && isObject(item)) {
    const fields = Object.entries(segment.key);
    if (fields.every(([name, value]) => getEntry(item, name) === value)) {
      return fields.map(([name, value]) => ({
        op: 'test',
        path: formatPointer([...tokens, name]),
        value,
      }));
    }
  }
  return [{ op: 'test', path: formatPointer(tokens), value: structuredClone(item) }];
}
