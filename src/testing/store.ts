import { equalJson, type JsonObject } from '../internal/json.js';
import { type KubeObject, type Resource, splitApiVersion } from '../schema/resource.js';
import { refusal } from './status.js';

/** An object of any kind. Once stored it is never changed, so versions share their parts. */
export type AnyObject = KubeObject & JsonObject;

/** One write. There is no `before` for a create, and no `after` for a deletion. */
export interface Change {
  readonly revision: number;
  readonly before: AnyObject | undefined;
  readonly after: AnyObject | undefined;
}

/** The place of one object. */
export interface Location {
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
}

/** How many changes of a kind a watch can always go back. */
const historyLength = 10_000;

const keyOf = ({ namespace = '', name = '' }: Location): string => `${namespace}/${name}`;

/** An object with some of its metadata replaced. */
export function withMetadata(object: AnyObject, metadata: JsonObject): AnyObject {
  return { ...object, metadata: { ...object.metadata, ...metadata } };
}

function unversioned(object: AnyObject): AnyObject {
  return withMetadata({ ...object, apiVersion: '' }, { resourceVersion: undefined });
}

/** The objects of one kind, in all of its versions, and their recent changes. */
export class Collection {
  /** Called with each change as it happens. */
  readonly listeners: Set<(change: Change) => void> = new Set();
  readonly #store: Store;
  readonly #entries = new Map<string, { object: AnyObject; written: AnyObject }>();
  #history: Change[] = [];
  /** The history is complete from this revision on. */
  #oldest = 0;

  constructor(store: Store) {
    this.#store = store;
  }

  get(location: Location): AnyObject | undefined {
    return this.#entries.get(keyOf(location))?.object;
  }

  /** The objects as they were at a revision, in the server's order. */
  list(revision: number = this.#store.revision): AnyObject[] {
    const objects = new Map<string, AnyObject | undefined>();
    for (const [key, { object }] of this.#entries) objects.set(key, object);
    for (const { before, after } of this.changesSince(revision).reverse()) {
      objects.set(keyOf((before ?? after)?.metadata ?? {}), before);
    }
    return [...objects.keys()].sort().flatMap((key) => objects.get(key) ?? []);
  }

  /** Throws a 410 if some of them are forgotten. */
  changesSince(revision: number): Change[] {
    if (revision < this.#oldest) {
      throw refusal(410, 'Expired', `too old resource version: ${revision} (${this.#oldest})`);
    }
    const lastSeen = this.#history.findLastIndex((change) => change.revision <= revision);
    return this.#history.slice(lastSeen + 1);
  }

  /**
   * Stores an object under a new resource version, unless nothing changes. An applied
   * `labels: {}` on a custom resource is always a change, since it is written but not read back.
   *
   * @param written What the server would put in etcd.
   * @param object What it would read back from that.
   */
  put(written: AnyObject, object: AnyObject): AnyObject {
    const key = keyOf(object.metadata);
    const previous = this.#entries.get(key);
    const isSame = (other: AnyObject): boolean =>
      equalJson(unversioned(other), unversioned(written));
    if (previous && isSame(previous.object) && isSame(previous.written)) return object;
    const revision = ++this.#store.revision;
    const after = withMetadata(object, { resourceVersion: String(revision) });
    this.#entries.set(key, { object: after, written });
    this.#announce({ revision, before: previous?.object, after });
    return after;
  }

  remove(location: Location): void {
    const before = this.get(location);
    this.#entries.delete(keyOf(location));
    this.#announce({ revision: ++this.#store.revision, before, after: undefined });
  }

  /** Forgets the changes up to and including a revision. */
  compact(revision: number): void {
    this.#history = this.changesSince(revision);
    this.#oldest = revision;
  }

  #announce(change: Change): void {
    this.#history.push(change);
    if (this.#history.length > 2 * historyLength) {
      this.compact((this.#history[historyLength] as Change).revision);
    }
    for (const listener of this.listeners) listener(change);
  }
}

/** Every object of a cluster, under one counter of revisions. */
export class Store {
  /** Starts above 0, which as a resource version means "any". */
  revision = 1;
  readonly #collections = new Map<string, Collection>();

  collection({ apiVersion, plural }: Resource): Collection {
    const key = `${plural}.${splitApiVersion(apiVersion).group}`;
    let collection = this.#collections.get(key);
    if (!collection) this.#collections.set(key, (collection = new Collection(this)));
    return collection;
  }

  /** Makes every resource version handed out so far too old to watch or page from. */
  compact(): void {
    this.revision++;
    for (const collection of this.#collections.values()) collection.compact(this.revision);
  }
}
