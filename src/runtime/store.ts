import type { KubeObject } from '../schema/resource.js';
import type { Indexer } from './informer-types.js';

/** A change to one object. `object` is frozen; for `DELETED` it is the last state that is known. */
export type WatchEvent<Item = KubeObject> =
  | { readonly type: 'ADDED' | 'DELETED'; readonly object: Item; readonly previous?: undefined }
  | {
      readonly type: 'MODIFIED';
      readonly object: Item;
      /** Missing only in a watch from a `resourceVersion`, for an object that it has not yet seen. */
      readonly previous?: Item | undefined;
    };

/** An event as the server sends it. A bookmark's object holds only a resourceVersion. */
export interface ServerEvent {
  readonly type: WatchEvent['type'] | 'BOOKMARK';
  readonly object: KubeObject;
}

/** `namespace/name`, or the name alone. Neither part can hold a slash. */
export function objectKey(ref: {
  readonly name?: string | undefined;
  readonly namespace?: string | undefined;
}): string {
  // Concatenation would keep a rope of three strings for every key.
  return ref.namespace ? [ref.namespace, ref.name].join('/') : (ref.name ?? '');
}

/** The last known state of a set of objects. It turns lists and events into real changes. */
export class Mirror {
  readonly objects: Map<string, KubeObject> = new Map();

  /** Takes a whole new list, and gives what differs from the state before. */
  replace(listed: readonly KubeObject[]): WatchEvent[] {
    const changes: WatchEvent[] = [];
    const missing = new Map(this.objects);
    for (const object of listed) {
      const key = objectKey(object.metadata);
      missing.delete(key);
      this.#store(key, object, 'ADDED', changes);
    }
    for (const [key, object] of missing) {
      this.objects.delete(key);
      changes.push({ type: 'DELETED', object });
    }
    return changes;
  }

  apply(events: readonly ServerEvent[]): WatchEvent[] {
    const changes: WatchEvent[] = [];
    for (const { type, object } of events) {
      if (type === 'BOOKMARK') continue;
      const key = objectKey(object.metadata);
      if (type !== 'DELETED') this.#store(key, object, type, changes);
      else {
        this.objects.delete(key);
        changes.push({ type, object: Object.freeze(object) });
      }
    }
    return changes;
  }

  #store(
    key: string,
    object: KubeObject,
    ifNew: 'ADDED' | 'MODIFIED',
    changes: WatchEvent[],
  ): void {
    const previous = this.objects.get(key);
    const { uid, resourceVersion } = object.metadata;
    if (!previous) changes.push({ type: ifNew, object });
    else if (previous.metadata.uid !== uid) {
      changes.push({ type: 'DELETED', object: previous }, { type: 'ADDED', object });
    } else if (resourceVersion && previous.metadata.resourceVersion === resourceVersion) return;
    else changes.push({ type: 'MODIFIED', object, previous });
    this.objects.set(key, Object.freeze(object));
  }
}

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
