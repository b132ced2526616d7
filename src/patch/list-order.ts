import { itemIdentity } from '../fieldpath/list-item.js';
import type { Schema } from '../schema/schema.js';
import { positionsIn } from './list-rule.js';

interface Placed {
  readonly item: unknown;
  /** The position in the list that decides the order within the item's group. */
  readonly rank: number;
  /** The position before the patch, or -1 for a new item. */
  readonly was: number;
}

/**
 * Orders a merged list as the server does. The items that `wanted` names take its order and the
 * others keep the one they had `before`. An unnamed item goes ahead of a named one only if it was
 * ahead of it before, so new items tend to come first.
 */
export function orderItems(
  rule: Schema,
  items: readonly unknown[],
  wanted: readonly unknown[],
  before: readonly unknown[],
): unknown[] {
  const wantedPositions = positionsIn(rule, wanted);
  const oldPositions = positionsIn(rule, before);
  const named: Placed[] = [];
  const others: Placed[] = [];
  for (const item of items) {
    const identity = itemIdentity(rule, item);
    const rank = wantedPositions.get(identity);
    const was = oldPositions.get(identity) ?? -1;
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
