import { objectKey } from '../client/write-outcome.js';
import type { KubeObject } from '../schema/resource.js';
import { equalDeeply } from './deep-json.js';

export { objectKey };

/** A change to one object. `object` is frozen; for `DELETED` it is the last state that is known. */
export type WatchEvent<Item = KubeObject> =
  | { readonly type: 'ADDED' | 'DELETED'; readonly object: Item; readonly previous?: undefined }
  | {
      readonly type: 'MODIFIED';
      readonly object: Item;
      /** Missing only in a watch that keeps no objects, or began at a `resourceVersion`. */
      readonly previous?: Item | undefined;
    };

/** An event as the server sends it. */
export interface ServerEvent {
  readonly type: WatchEvent['type'];
  readonly object: KubeObject;
}

/** The last state of each object that a watch has given. It turns lists and events into changes. */
export class Store {
  readonly objects: Map<string, KubeObject>;
  readonly #reduce: ((object: KubeObject) => KubeObject) | undefined;

  /** @param reduce Gives the part of an object to keep, where that is not all of it. */
  constructor(
    objects: Map<string, KubeObject> = new Map(),
    reduce?: (object: KubeObject) => KubeObject,
  ) {
    this.objects = objects;
    this.#reduce = reduce;
  }

  /** Takes a whole new list, and gives what differs from the state before. */
  replace(listed: Iterable<KubeObject>): WatchEvent[] {
    const unlisted = new Set(this.objects.keys());
    return this.addListed(listed, unlisted).concat(this.remove(unlisted));
  }

  /** Takes a part of a list, and strikes its keys off a set. */
  addListed(listed: Iterable<KubeObject>, unlisted: Set<string>): WatchEvent[] {
    const changes: WatchEvent[] = [];
    for (const object of listed) {
      const key = objectKey(object.metadata);
      unlisted.delete(key);
      this.#put(key, object, 'ADDED', changes);
    }
    return changes;
  }

  remove(keys: Iterable<string>): WatchEvent[] {
    return [...keys].flatMap((key) => {
      const object = this.objects.get(key);
      this.objects.delete(key);
      return object ? [{ type: 'DELETED', object }] : [];
    });
  }

  apply(events: readonly ServerEvent[]): WatchEvent[] {
    const changes: WatchEvent[] = [];
    for (const event of events) this.applyOne(objectKey(event.object.metadata), event, changes);
    return changes;
  }

  /** Takes the event of a key, and adds what it changes to a list. */
  applyOne(key: string, { type, object }: ServerEvent, changes: WatchEvent[]): void {
    if (type !== 'DELETED') {
      this.#put(key, object, type, changes);
      return;
    }
    this.objects.delete(key);
    changes.push({ type, object });
  }

  #put(key: string, object: KubeObject, ifNew: 'ADDED' | 'MODIFIED', changes: WatchEvent[]): void {
    const previous = this.objects.get(key);
    const kept = this.#reduce ? this.#reduce(object) : object;
    const { uid, resourceVersion } = object.metadata;
    if (!previous) changes.push({ type: ifNew, object });
    else if (previous.metadata.uid !== uid) {
      changes.push({ type: 'DELETED', object: previous }, { type: 'ADDED', object });
    } else {
      // After a restore of etcd, the same version can stand for other contents.
      const isSameVersion = previous.metadata.resourceVersion === resourceVersion;
      if (isSameVersion && equalDeeply(previous, kept)) return;
      changes.push(
        this.#reduce ? { type: 'MODIFIED', object } : { type: 'MODIFIED', object, previous },
      );
    }
    this.objects.set(key, kept);
  }
}

/** Takes objects back to their state before some changes, which are given in order. */
export function undoChanges(
  objects: Map<string, KubeObject>,
  changes: readonly WatchEvent[],
): void {
  for (const { type, object, previous } of changes.toReversed()) {
    const key = objectKey(object.metadata);
    const before = type === 'DELETED' ? object : previous;
    if (before) objects.set(key, before);
    else objects.delete(key);
  }
}

/** The values under which an index finds an object: none, one or several. */
export type Indexer<Item> = (object: Item) => string | readonly string[] | undefined;

/** Finds the keys of objects by the values that an indexer gives them. */
export class ObjectIndex {
  readonly #indexer: Indexer<KubeObject>;
  // A lone key or value stays a string, since a set or a list of one takes 200 bytes.
  readonly #keysByValue = new Map<string, string | Set<string>>();
  // Kept, since an indexer that reads other state may not give the same values twice.
  readonly #valuesByKey = new Map<string, string | readonly string[]>();

  constructor(indexer: Indexer<KubeObject>) {
    this.#indexer = indexer;
  }

  keys(value: string): Iterable<string> {
    return each(this.#keysByValue.get(value));
  }

  /** Files an object, or without one forgets the key. If the indexer throws, it is left out. */
  update(key: string, object: KubeObject | undefined): void {
    for (const value of each(this.#valuesByKey.get(key))) {
      const keys = this.#keysByValue.get(value);
      const wasLast =
        typeof keys === 'string' ? keys === key : keys?.delete(key) && keys.size === 0;
      if (wasLast) this.#keysByValue.delete(value);
    }
    this.#valuesByKey.delete(key);
    const values = [(object && this.#indexer(object)) ?? []].flat();
    if (values.length === 0) return;
    const [first] = values;
    this.#valuesByKey.set(
      key,
      values.length === 1 && typeof first === 'string' ? first : values.slice(),
    );
    for (const value of values) {
      const keys = this.#keysByValue.get(value);
      if (typeof keys === 'object') keys.add(key);
      else this.#keysByValue.set(value, keys === undefined ? key : new Set([keys, key]));
    }
  }
}

function each(texts: string | Iterable<string> | undefined): Iterable<string> {
  return typeof texts === 'string' ? [texts] : (texts ?? []);
}
