import { equalJson, type JsonObject } from '../internal/json.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { groupResource } from './kinds.js';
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

interface Entry {
  readonly object: AnyObject;
  readonly written: AnyObject;
}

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
  /** By namespace, then by key. */
  readonly #entries = new Map<string | undefined, Map<string, Entry>>();
  #history: Change[] = [];
  /** The history is complete from this revision on. */
  #oldest: number;
  /** The last list, which each of its pages asks for again. */
  #listed: { readonly key: string; readonly objects: readonly AnyObject[] } | undefined;

  constructor(store: Store) {
    this.#store = store;
    this.#oldest = store.compacted;
  }

  get(location: Location): AnyObject | undefined {
    return this.#entries.get(location.namespace)?.get(keyOf(location))?.object;
  }

  /** Whether there is an object in a namespace, or anywhere. */
  hasAny(namespace?: string): boolean {
    return namespace === undefined ? this.#entries.size > 0 : this.#entries.has(namespace);
  }

  /** The objects of a namespace or of all, as they were at a revision, in the server's order. */
  list(
    { namespace }: Location = {},
    revision: number = this.#store.revision,
  ): readonly AnyObject[] {
    const key = `${namespace ?? '/'} ${revision}`;
    if (this.#listed?.key !== key)
      this.#listed = { key, objects: this.#sorted(namespace, revision) };
    return this.#listed.objects;
  }

  #sorted(namespace: string | undefined, revision: number): AnyObject[] {
    const objects = new Map<string, AnyObject | undefined>();
    for (const name of namespace === undefined ? this.#entries.keys() : [namespace]) {
      for (const [key, { object }] of this.#entries.get(name) ?? []) objects.set(key, object);
    }
    for (const { before, after } of this.changesSince(revision).reverse()) {
      const { metadata } = (before ?? after) as AnyObject;
      if (namespace === undefined || namespace === metadata.namespace) {
        objects.set(keyOf(metadata), before);
      }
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
    const { namespace } = object.metadata;
    const entries = this.#entries.get(namespace) ?? new Map<string, Entry>();
    const previous = entries.get(key);
    const isSame = (other: AnyObject): boolean =>
      equalJson(unversioned(other), unversioned(written));
    if (previous && isSame(previous.object) && isSame(previous.written)) return object;
    const revision = ++this.#store.revision;
    const after = withMetadata(object, { resourceVersion: String(revision) });
    this.#entries.set(namespace, entries.set(key, { object: after, written }));
    this.#announce({ revision, before: previous?.object, after });
    return after;
  }

  remove(location: Location): void {
    const before = this.get(location);
    const entries = this.#entries.get(location.namespace);
    entries?.delete(keyOf(location));
    if (entries?.size === 0) this.#entries.delete(location.namespace);
    this.#announce({ revision: ++this.#store.revision, before, after: undefined });
  }

  /** Forgets the changes up to and including a revision. */
  compact(revision: number): void {
    this.#history = this.changesSince(revision);
    this.#oldest = revision;
    this.#listed = undefined;
  }

  #announce(change: Change): void {
    this.#history.push(change);
    if (this.#history.length > 2 * historyLength) {
      this.compact((this.#history[historyLength] as Change).revision);
    }
    for (const listener of this.#store.listeners) listener(change);
    for (const listener of this.listeners) listener(change);
  }
}

/** Every object of a cluster, under one counter of revisions. */
export class Store {
  /** Starts above 0, which as a resource version means "any". */
  revision = 1;
  /** Called with each change of any kind as it happens. */
  readonly listeners: Set<(change: Change) => void> = new Set();
  /** A kind that is first used later has no history before this either. */
  compacted = 0;
  readonly #collections = new Map<string, Collection>();

  collection(resource: Resource): Collection {
    const key = groupResource(resource);
    let collection = this.#collections.get(key);
    if (!collection) this.#collections.set(key, (collection = new Collection(this)));
    return collection;
  }

  /** Makes every resource version handed out so far too old to watch or page from. */
  compact(): void {
    this.compacted = ++this.revision;
    for (const collection of this.#collections.values()) collection.compact(this.revision);
  }
}
