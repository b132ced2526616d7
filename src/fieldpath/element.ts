import type { JsonObject } from '../internal/json.js';
import type { Schema } from '../schema/schema.js';
import { canonicalJson, itemIdentity, ownedSegment } from './list-item.js';
import type { PathSegment } from './path.js';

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
