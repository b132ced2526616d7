import { itemIdentity, itemKey } from '../fieldpath/element.js';
import type { PathSegment } from '../fieldpath/path.js';
import { getEntry, isObject } from '../internal/json.js';
import { requiredKeys, type Schema } from '../schema/schema.js';
import { type Check, reportAt, type Rules, type Run } from './run.js';

const shortList = 12;

function isScalar(value: unknown): boolean {
  return ['string', 'number', 'boolean', 'bigint'].includes(typeof value);
}

/**
 * The step to an item: its key if that is complete and printable, else its index. A key comes with
 * the index too, by which a file's reader tells apart the items that share one.
 */
export function stepTo(list: Schema, item: unknown, index: number): PathSegment {
  const key = itemKey(list, item);
  const isSound =
    key && Object.values(key).every(isScalar) && requiredKeys(list).every((name) => name in key);
  const keyed = isSound && { key, index };
  return keyed || index;
}

/** An item's first key, or a set's member, if that is a string or a number. */
function markOf(item: unknown, key: string | undefined): string | number | undefined {
  const mark = key === undefined ? item : isObject(item) ? item[key] : undefined;
  return typeof mark === 'string' || typeof mark === 'number' ? mark : undefined;
}

/** Clears the usual list, whose items differ in their first key. A short one needs no Set. */
function plainlyDistinct(items: unknown[], key: string | undefined): boolean {
  const marks = items.map((item) => markOf(item, key));
  if (marks.includes(undefined)) return false;
  if (marks.length > shortList) return new Set(marks).size === marks.length;
  return marks.every((mark, index) => marks.indexOf(mark) === index);
}

function reportDuplicates(list: Schema, items: unknown[], run: Run): void {
  const firstIndex = new Map<unknown, number>();
  for (const [index, item] of items.entries()) {
    if (run.halted) return;
    const step = stepTo(list, item, index);
    if (list.keys ? step === index : item === undefined) continue;
    const identity = itemIdentity(list, item);
    const first = firstIndex.get(identity);
    if (first === undefined) firstIndex.set(identity, index);
    else if (list.keys) {
      const keys = list.keys.join(' and ');
      reportAt(
        run,
        [step],
        () => `duplicate key: items ${first} and ${index} have the same ${keys}`,
      );
    } else {
      reportAt(run, [step], (show) => `duplicate member: ${show(item)} is also item ${first}`);
    }
  }
}

function reportUnidentified(list: Schema, items: unknown[], run: Run): void {
  const required = requiredKeys(list);
  for (const [index, item] of items.entries()) {
    if (item === null) reportAt(run, [index], () => 'expected an item, got null; remove it');
    if (!list.keys || !isObject(item)) continue;
    const missing = required.filter((name) => (getEntry(item, name) ?? null) === null);
    const isKeyless = missing.length === 0 && !itemKey(list, item);
    for (const name of isKeyless ? list.keys.slice(0, 1) : missing) {
      reportAt(
        run,
        [index, name],
        () => 'list key is missing; apply needs it to identify the item',
      );
    }
  }
}

/**
 * The keys of a `map` list and the members of a `set`. Apply needs them present and unique. Any
 * other write needs them unique in a custom resource, and stores duplicates in a built-in kind.
 */
export function listKeyChecks(list: Schema, { mode, custom, typesOnly }: Rules): Check[] {
  const isApply = mode === 'apply';
  if (!list.listType || mode === 'partial' || (!isApply && (!custom || typesOnly))) return [];
  const firstKey = list.keys?.[0];
  const laterKeys = requiredKeys(list).filter((name) => name !== firstKey);
  const check: Check = (value, run) => {
    const items = value as unknown[];
    if (plainlyDistinct(items, firstKey) && laterKeys.length === 0) return;
    if (isApply) reportUnidentified(list, items, run);
    reportDuplicates(list, items, run);
  };
  return [check];
}
