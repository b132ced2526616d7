import { compareVersions } from '../client/write-outcome.js';
import type { KubeObject } from '../schema/resource.js';
import type { ServerEvent, Store } from './store.js';

/** What a write left under a key. Without an object it is a tombstone. */
interface Written {
  readonly version: string;
  readonly object: KubeObject | undefined;
  /** On the clock of `performance.now`. */
  readonly at: number;
}

const maxLingering = 1000;

/**
 * What a cache shows: the store that its watch fills, under the results of the client's writes that
 * the watch has not reached yet. Each result goes as soon as the watch has.
 */
export class WriteOverlay {
  readonly #store: Store;
  readonly #written = new Map<string, Written>();
  /** By uid, since the response to a deletion has no version. */
  readonly #deleted = new Map<string, { readonly key: string; readonly at: number }>();
  /**
   * Deleted uids whose `DELETED` event has come. Under a selector, that event may have been for
   * leaving the selection, with a return to it still to come.
   */
  readonly #lingering: Set<string> | undefined;

  constructor(store: Store, hasSelector: boolean) {
    this.#store = store;
    this.#lingering = hasSelector ? new Set() : undefined;
  }

  /** Whether the watch has reached every write. */
  get isEmpty(): boolean {
    return this.#written.size + this.#deleted.size === 0;
  }

  /** Whether it shows what the store holds, and nothing else. */
  get isTransparent(): boolean {
    if (this.#deleted.size > 0) return false;
    for (const key of this.#written.keys()) if (this.#differs(key)) return false;
    return true;
  }

  get(key: string): KubeObject | undefined {
    if (this.isEmpty && !this.#lingering?.size) return this.#store.objects.get(key);
    const written = this.#written.get(key);
    const object = written ? written.object : this.#store.objects.get(key);
    const uid = object?.metadata.uid ?? '';
    return this.#deleted.has(uid) || this.#lingering?.has(uid) ? undefined : object;
  }

  /** The version of a write to a key that the watch has not reached. */
  versionAhead(key: string): string | undefined {
    return this.#written.get(key)?.version;
  }

  /** Every key that may have an object. */
  keys(): string[] {
    const { objects } = this.#store;
    return [...objects.keys(), ...[...this.#written.keys()].filter((key) => !objects.has(key))];
  }

  list(): KubeObject[] {
    if (this.isEmpty && !this.#lingering?.size) return [...this.#store.objects.values()];
    return this.keys()
      .map((key) => this.get(key))
      .filter((object) => object !== undefined);
  }

  /** Shows an object, or its absence, as of a version that the watch has not reached. */
  put(key: string, version: string, object: KubeObject | undefined): void {
    if (compareVersions(version, this.versionAhead(key) ?? '') > 0) {
      this.#written.set(key, { version, object, at: performance.now() });
    }
  }

  /** Hides an object whose `DELETED` event is sure to come, or has just come. */
  hide(key: string, uid: string, eventHasCome: boolean): void {
    if (eventHasCome) this.#linger(uid);
    else this.#deleted.set(uid, { key, at: performance.now() });
  }

  /** Drops what an event has caught up with. */
  catchUp(key: string, { type, object }: ServerEvent): void {
    if (this.isEmpty) return;
    const { uid = '', resourceVersion = '' } = object.metadata;
    const ahead = this.versionAhead(key);
    if (ahead && compareVersions(resourceVersion, ahead) >= 0) this.#written.delete(key);
    if (type === 'DELETED' && this.#deleted.delete(uid)) this.#linger(uid);
  }

  /**
   * Drops what a list or a watch has passed: all that is no newer than its version, or was written
   * before it began. Gives what was dropped, by key.
   */
  dropPassed(version: string, beganAt: number): Map<string, KubeObject | undefined> {
    const dropped = new Map<string, KubeObject | undefined>();
    for (const [uid, { key, at }] of this.#deleted) {
      if (at < beganAt && this.#deleted.delete(uid)) dropped.set(key, undefined);
    }
    for (const [key, written] of this.#written) {
      if (written.at >= beganAt && !(compareVersions(written.version, version) <= 0)) continue;
      this.#written.delete(key);
      dropped.set(key, written.object);
    }
    return dropped;
  }

  /** Whether it shows a write from before a time that the store still lacks. */
  isAheadSince(time: number): boolean {
    return (
      [...this.#deleted.values()].some(({ at }) => at < time) ||
      [...this.#written].some(([key, { at }]) => at < time && this.#differs(key))
    );
  }

  /** Forgets the deletions that a new list shows, since no event will come for them. */
  catchUpWithList(): void {
    // A restore of etcd can bring a uid back.
    this.#lingering?.clear();
    for (const [uid, { key }] of this.#deleted) {
      const holders = [this.#store.objects.get(key), this.#written.get(key)?.object];
      if (holders.some((object) => object?.metadata.uid === uid)) continue;
      this.#deleted.delete(uid);
      this.#linger(uid);
    }
  }

  #differs(key: string): boolean {
    return this.get(key) !== this.#store.objects.get(key);
  }

  #linger(uid: string): void {
    if (this.#lingering?.size === maxLingering) {
      this.#lingering.delete(this.#lingering.values().next().value as string);
    }
    this.#lingering?.add(uid);
  }
}
