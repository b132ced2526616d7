import { itemIdentity } from '../fieldpath/list-item.js';
import { isObject, type JsonObject } from '../internal/json.js';
import type { Schema } from '../schema/schema.js';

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
