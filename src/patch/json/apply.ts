import { itemIdentity } from '../../fieldpath/element.js';
import type { Path, PathSegment } from '../../fieldpath/path.js';
import {
  cloneJson,
  equalJson,
  getEntry,
  isList,
  isObject,
  type JsonObject,
  setEntry,
} from '../../internal/json.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../../schema/schema.js';
import type { ThrowIssue } from '../input.js';
import {
  describeStep,
  formatPointer,
  isIndex,
  type JsonPatchOperation,
  type Step,
} from './operation.js';

interface KeyIndex {
  readonly rule: Schema;
  /** By identity, the items that have had it, each with the position where it was last seen. */
  readonly items: Map<unknown, Map<unknown, number>>;
}

function remember(index: KeyIndex, item: unknown, position: number): void {
  if (!isObject(item)) return;
  const identity = itemIdentity(index.rule, item);
  const candidates = index.items.get(identity) ?? new Map<unknown, number>();
  index.items.set(identity, candidates.set(item, position));
}

/** Finds items by key in lists that change between searches, without reading each list again. */
export class ItemFinder {
  readonly #indexes = new Map<readonly unknown[], Map<string, KeyIndex>>();

  /** The positions of the items that have the given fields. */
  find(schema: Schema, list: readonly unknown[], key: Readonly<JsonObject>): number[] {
    const index = this.#indexFor(schema, list, Object.keys(key).sort());
    const identity = itemIdentity(index.rule, key);
    const candidates = index.items.get(identity) ?? new Map<unknown, number>();
    for (const [item, seenAt] of candidates) {
      const position = list[seenAt] === item ? seenAt : list.indexOf(item);
      if (position < 0 || itemIdentity(index.rule, item) !== identity) candidates.delete(item);
      else candidates.set(item, position);
    }
    return [...candidates.values()];
  }

  /** To be called after an item was added or changed. */
  notice(list: readonly unknown[], position: number): void {
    for (const index of this.#indexes.get(list)?.values() ?? []) {
      remember(index, list[position], position);
    }
  }

  #indexFor(schema: Schema, list: readonly unknown[], keys: string[]): KeyIndex {
    const indexes = this.#indexes.get(list) ?? new Map<string, KeyIndex>();
    const name = JSON.stringify(keys);
    const known = indexes.get(name);
    if (known) return known;
    const index: KeyIndex = { rule: { ...schema, keys }, items: new Map() };
    list.forEach((item, position) => remember(index, item, position));
    this.#indexes.set(list, indexes.set(name, index));
    return index;
  }
}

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
  readonly refuse: ThrowIssue;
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

/** Each `copy` can double a document, so their total is bounded, as it is on the server. */
const maxCopiedValues = 1_000_000;

export interface JsonPatchResult {
  readonly document: unknown;
  /** The same patch in plain RFC 6902: keys have become indexes, each guarded by a `test`. */
  readonly operations: JsonPatchOperation[];
  /** False if the operations could hit another item, should the document change first. */
  readonly isGuarded: boolean;
}

function countValues(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 1;
  return Object.values(value).reduce<number>((sum, entry) => sum + countValues(entry), 1);
}

/** Applies a JSON Patch to a copy of a document. */
export function applySteps(
  schema: Schema,
  original: unknown,
  steps: readonly Step[],
  refuse: ThrowIssue,
): JsonPatchResult {
  let document = cloneJson(original);
  let copied = 0;
  let isGuarded = true;
  const finder = new ItemFinder();
  const operations: JsonPatchOperation[] = [];

  const edit = (op: 'add' | 'replace' | 'remove', at: Location, value?: unknown): void => {
    const { parent } = at;
    const name = String(at.tokens.at(-1));
    if (isList(parent)) {
      const index = name === '-' ? parent.length : Number(name);
      parent.splice(index, op === 'add' ? 0 : 1, ...(op === 'remove' ? [] : [value]));
    } else if (!isObject(parent)) document = value ?? null;
    else if (op === 'remove') delete parent[name];
    else setEntry(parent, name, value);
    for (const [list, position] of at.lists) finder.notice(list, position);
  };

  steps.forEach((step, index) => {
    const fail: ThrowIssue = (path, message) =>
      refuse(path, `${describeStep(step, index)}: ${message}`);
    const locator: Locator = { schema, finder, refuse: fail };
    const { op } = step;
    if (op === 'move' || op === 'copy') {
      const source = locate(document, step.from ?? [], false, locator);
      const from = formatPointer(source.tokens);
      operations.push(...source.guards);
      if (op === 'move') {
        const isInside = (token: string | number, depth: number): boolean =>
          equalJson(step.from?.[depth], step.path[depth]) || String(token) === step.path[depth];
        if (step.path.length > source.tokens.length && source.tokens.every(isInside)) {
          fail(step.path, 'a value cannot be moved into itself');
        }
        edit('remove', source);
      } else if ((copied += countValues(source.value)) > maxCopiedValues) {
        fail(step.path, `a patch may copy at most ${maxCopiedValues} values`);
      }
      const target = locate(document, step.path, true, locator);
      const path = formatPointer(target.tokens);
      // The indexes of a move's destination count from after the removal, which no test can see.
      if (op === 'copy') operations.push(...target.guards);
      else if (target.guards.length > 0) isGuarded = false;
      operations.push({ op, from, path });
      edit('add', target, op === 'copy' ? cloneJson(source.value) : source.value);
      return;
    }
    const target = locate(document, step.path, op === 'add', locator);
    const path = formatPointer(target.tokens);
    const { value } = step;
    operations.push(...target.guards, op === 'remove' ? { op, path } : { op, path, value });
    if (op !== 'test') edit(op, target, cloneJson(value));
    else if (!equalJson(target.value, value)) fail(step.path, 'has a different value');
  });
  return { document, operations, isGuarded };
}
