import { itemIdentity, itemKey, itemSegment, positionsIn } from '../fieldpath/element.js';
import type { Path } from '../fieldpath/path.js';
import {
  equalJson,
  getEntry,
  isList,
  isObject,
  type JsonObject,
  setEntry,
} from '../internal/json.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import type { ThrowIssue } from './input.js';
import {
  deletePrefix,
  ignoredKeys,
  isDirective,
  mergeRule,
  orderPrefix,
} from './strategic/lists.js';

export interface DiffContext {
  readonly form: 'merge' | 'strategic';
  /** Whether the object is a custom resource. */
  readonly custom: boolean;
  /** Without it, a difference that the form cannot express is approximated. */
  readonly refuse?: ThrowIssue;
}

/** The merge or strategic patch from one object to another. It shares parts with the second. */
export function diffObjects(
  schema: Schema,
  before: unknown,
  after: JsonObject,
  context: DiffContext,
  path: Path = [],
): JsonObject {
  const patch: JsonObject = {};
  const old = isObject(before) ? before : {};
  const names = Object.keys(after);
  for (const name of Object.keys(old)) if (!Object.hasOwn(after, name)) names.push(name);
  for (const name of names) {
    const from = getEntry(old, name);
    const to = getEntry(after, name);
    if (equalJson(from, to)) continue;
    const entry = entrySchema(schema, name) ?? anySchema;
    const at = [...path, name];
    const isStrategic = context.form === 'strategic';
    if (isStrategic && isDirective(name)) {
      context.refuse?.(at, 'this name is a directive in a strategic patch; use a JSON Patch');
    }
    if (to === undefined || to === null) {
      if (to === null && context.custom && (entry.nullable || entry.type === 'any')) {
        context.refuse?.(at, 'only a JSON Patch can set a value to null');
      }
      if (from !== undefined) setEntry(patch, name, null);
    } else if (isObject(to) && !(isStrategic && entry.patchStrategy === 'replace')) {
      const changes = diffObjects(entry, from, to, context, at);
      if (!isObject(from) || Object.keys(changes).length > 0) setEntry(patch, name, changes);
    } else {
      const rule = isStrategic && mergeRule(entry, context.custom);
      if (!rule || !isList(to)) setEntry(patch, name, to);
      else {
        const list = { schema: entry, rule, name, from: isList(from) ? from : [], to };
        if (!rule.keys && positionsIn(rule, to).size < to.length) {
          context.refuse?.(at, 'a strategic patch cannot repeat a value here; use a merge patch');
        }
        const entries = rule.keys ? diffKeyedList(list, context, at) : diffScalarList(list);
        for (const [key, value] of entries) setEntry(patch, key, value);
      }
    }
  }
  return patch;
}

interface ListChange {
  readonly schema: Schema;
  readonly rule: Schema;
  readonly name: string;
  readonly from: readonly unknown[];
  readonly to: readonly unknown[];
}

type Entry = readonly [string, readonly unknown[] | null];

function nonEmpty(...entries: Entry[]): Entry[] {
  return entries.filter(([, items]) => items?.length !== 0);
}

function diffScalarList({ rule, name, from, to }: ListChange): Entry[] {
  const missingFrom = (list: readonly unknown[], items: readonly unknown[]): unknown[] => {
    const present = positionsIn(rule, list);
    return items.filter((item) => !present.has(itemIdentity(rule, item)));
  };
  return nonEmpty(
    [name, missingFrom(from, to)],
    [deletePrefix + name, missingFrom(to, from)],
    [orderPrefix + name, from.length > 0 ? to : []],
  );
}

function diffKeyedList(list: ListChange, context: DiffContext, path: Path): Entry[] {
  const { schema, rule, name, from, to } = list;
  const oldPositions = positionsIn(rule, from);
  const newPositions = positionsIn(rule, to);
  const oldItem = (item: unknown): unknown =>
    from[oldPositions.get(itemIdentity(rule, item)) ?? -1];
  const isAnotherItem = (item: unknown): boolean =>
    oldItem(item) !== undefined &&
    itemIdentity(schema, item) !== itemIdentity(schema, oldItem(item));
  const keysFail =
    oldPositions.size < from.length ||
    newPositions.size < to.length ||
    oldPositions.has(undefined) ||
    newPositions.has(undefined) ||
    (ignoredKeys(schema, rule).length > 0 && to.some(isAnotherItem));
  if (context.custom) {
    // Items that are given whole lose their nulls too.
    to.forEach((item, index) => {
      if (!isObject(item) || (!keysFail && oldItem(item) !== undefined)) return;
      const at = [...path, itemSegment(rule, item, index)];
      diffObjects(itemSchema(schema), undefined, item, context, at);
    });
  }
  if (keysFail || to.length === 0) return [[name, [...to, { $patch: 'replace' }]]];
  if (from.length === 0) return [[name, to]];

  const items: unknown[] = [];
  to.forEach((item, index) => {
    const old = oldItem(item);
    if (old === undefined) items.push(item);
    else if (!equalJson(old, item)) {
      const at = [...path, itemSegment(rule, item, index)];
      const changes = diffObjects(itemSchema(schema), old, item as JsonObject, context, at);
      items.push({ ...givenKey(schema, item), ...givenKey(rule, item), ...changes });
    }
  });
  const kept = from.filter((item) => newPositions.has(itemIdentity(rule, item)));
  for (const item of from) {
    if (newPositions.has(itemIdentity(rule, item))) continue;
    items.push({ ...itemKey(rule, item), $patch: 'delete' });
  }
  const keepsOrder = to.every(
    (item, index) => itemIdentity(rule, item) === itemIdentity(rule, kept[index]),
  );
  const order = keepsOrder ? [] : to.map((item) => itemKey(rule, item));
  return nonEmpty([name, items], [orderPrefix + name, order]);
}

/** An item's key without defaults, which a patch would write into the item. */
function givenKey({ keys = [] }: Schema, item: unknown): JsonObject | undefined {
  return itemKey({ type: 'list', keys }, item);
}
