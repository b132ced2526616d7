import { itemIdentity, itemKey, itemSegment, positionsIn } from '../../fieldpath/element.js';
import { formatPath, type Path } from '../../fieldpath/path.js';
import { getEntry, isObject } from '../../internal/json.js';
import type { Schema } from '../../schema/schema.js';
import type { ThrowIssue } from '../input.js';

/** Followed by a list's name: the order that its items are to take. */
export const orderPrefix = '$setElementOrder/';

/** Followed by the name of a merged list of scalars: the values to take out of it. */
export const deletePrefix = '$deleteFromPrimitiveList/';

/** Whether an entry of a strategic merge patch is an instruction rather than data. */
export function isDirective(name: string): boolean {
  return (
    name === '$patch' ||
    name === '$retainKeys' ||
    name.startsWith(orderPrefix) ||
    name.startsWith(deletePrefix)
  );
}

/** The field that an entry is about: itself, or the list that a directive names. */
export function fieldOf(name: string): string {
  return isDirective(name) ? name.slice(name.indexOf('/') + 1) : name;
}

/** Whether a value is an object with the given `$patch` directive. */
export function hasDirective(value: unknown, directive: 'delete' | 'replace'): boolean {
  return isObject(value) && value.$patch === directive;
}

/** A schema in which the caller's `mergeKeys` are recorded. */
export interface KeyedSchema extends Schema {
  readonly mergeKeys?: readonly string[];
}

/**
 * How a strategic merge matches the items of a list, as a schema for `itemIdentity` and `itemKey`:
 * with `keys` for objects and without for scalars. It is `undefined` for a list that is replaced.
 * Built-in kinds follow their patch strategy; custom resources have none, and follow apply's keys.
 */
export function mergeRule(list: KeyedSchema, custom: boolean): Schema | undefined {
  if (list.mergeKeys) return { ...list, keys: list.mergeKeys };
  if (custom) return list.listType ? list : undefined;
  if (!list.patchStrategy?.includes('merge')) return undefined;
  return list.patchKey ? { type: 'list', keys: [list.patchKey] } : { type: 'list' };
}

/** The fields that tell items apart although the rule ignores them, such as a port's `protocol`. */
export function ignoredKeys(list: KeyedSchema, rule: Schema): string[] {
  if (list.mergeKeys) return [];
  return list.keys?.filter((name) => !rule.keys?.includes(name)) ?? [];
}

/** What to do about items that a strategic merge cannot tell apart. */
export const confusionAdvice: string =
  "give the whole list, with { $patch: 'replace' } as an item of its own, " +
  'or use a JSON Patch or apply';

/** Refuses a patch item whose merge key matches several live items, or a different one. */
export function refuseConfusion(
  list: Schema,
  rule: Schema,
  live: readonly unknown[],
  patch: readonly unknown[],
  path: Path,
  refuse: ThrowIssue,
): void {
  const patchPositions = positionsIn(rule, patch);
  const ignored = ignoredKeys(list, rule);
  const matched = new Set<unknown>();
  live.forEach((item, index) => {
    const identity = itemIdentity(rule, item);
    const given = patch[patchPositions.get(identity) ?? -1];
    if (!isObject(given)) return;
    const fail = (problem: string): never =>
      refuse(
        [...path, itemSegment(rule, given, index)],
        `a strategic merge matches these items by ${rule.keys?.join(', ') ?? ''} alone, ` +
          `and ${problem}; ${confusionAdvice}`,
      );
    // Deleting a repeated key removes every copy, which is right where they are all the same item.
    const removesCopies = hasDirective(given, 'delete') && ignored.length === 0;
    if (matched.has(identity) && !removesCopies) fail('the object has several with this value');
    matched.add(identity);
    const differs = (name: string): boolean => {
      const value = getEntry(given, name) ?? undefined;
      return value !== undefined && value !== itemKey(list, item)?.[name];
    };
    if (ignored.some(differs)) {
      fail(`would take this one for ${formatPath([itemSegment(list, item, index)])}`);
    }
  });
}
