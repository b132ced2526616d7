import type { KubeObject } from '../schema/resource.js';
import type { Indexer } from './informer.js';

/** Finds the keys of objects by the values that an indexer gives them. */
export class ObjectIndex {
  readonly #indexer: Indexer<KubeObject>;
  readonly #keysByValue = new Map<string, Set<string>>();
  // Kept, since an indexer that reads other state may not give the same values twice.
  readonly #valuesByKey = new Map<string, readonly string[]>();

  constructor(indexer: Indexer<KubeObject>) {
    this.#indexer = indexer;
  }

  keys(value: string): Iterable<string> {
    return this.#keysByValue.get(value) ?? [];
  }

  /** Files an object, or without one forgets the key. If the indexer throws, it is left out. */
  update(key: string, object: KubeObject | undefined): void {
    for (const value of this.#valuesByKey.get(key) ?? []) {
      const keys = this.#keysByValue.get(value);
      if (keys?.delete(key) && keys.size === 0) this.#keysByValue.delete(value);
    }
    this.#valuesByKey.delete(key);
    const values = [(object && this.#indexer(object)) ?? []].flat();
    if (values.length > 0) this.#valuesByKey.set(key, values);
    for (const value of values) {
      this.#keysByValue.set(value, (this.#keysByValue.get(value) ?? new Set<string>()).add(key));
    }
  }
}
