import { itemIdentity } from '../fieldpath/list-item.js';
import type { Schema } from '../schema/schema.js';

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

/** Where each identity first occurs in a list. */
export function positionsIn(rule: Schema, items: readonly unknown[]): Map<unknown, number> {
  const positions = new Map<unknown, number>();
  items.forEach((item, index) => {
    const identity = itemIdentity(rule, item);
    if (!positions.has(identity)) positions.set(identity, index);
  });
  return positions;
}
