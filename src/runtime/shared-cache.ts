import { setImmediate } from 'node:timers/promises';
import type { KindWrites, OutcomeListener, WriteCache } from '../client/write-log.js';
import {
  compareVersions,
  isTerminating,
  objectKey,
  type Write,
  type WriteOutcome,
} from '../client/write-outcome.js';
import { linkedAbort, onAbort } from '../internal/abort.js';
import { asError } from '../internal/errors.js';
import { equalJson } from '../internal/json.js';
import { runInScope } from '../internal/work-scope.js';
import type { KubeObject } from '../schema/resource.js';
import { copyDeeply, freezeDeeply } from './deep-json.js';
import type { InformerChange } from './informer-types.js';
import { type Shape, shapeOf } from './object-shape.js';
import { OwnChanges } from './own-changes.js';
import { type Progress, Reflector } from './reflector.js';
import { type ServerEvent, Store, type WatchEvent } from './store.js';
import { coverageOf, type Subscription } from './subscription.js';
import { WriteOverlay } from './write-overlay.js';

/** An informer, as the cache that it shares sees it. */
export interface CacheUser {
  /** What the cache shows under a key may have changed. */
  reindex(key: string): void;
  announce(change: InformerChange): void;
  report(error: unknown): void;
  /** `healthy` or `served` may have changed. */
  statusChanged(): void;
}

/** A watch that ran its course without giving a write this much older than itself has missed it. */
const overdueMs = 10_000;

function settingsOf({ session, target, transform, ...settings }: Subscription): object {
  return { ...settings, apiVersion: target.resource.apiVersion, namespace: target.namespace };
}

/**
 * One connection and its objects, for all of a client's informers that are equal. Reads see the
 * client's writes at once, through an overlay. Handlers hear the watch alone, so they get each
 * version once and in the server's order, whoever wrote it.
 */
export class SharedCache implements WriteCache {
  /** Settles when the first list is in, or when the cache ends without one. */
  readonly listed: Promise<void>;
  readonly view: WriteOverlay;
  /** Whether the last attempt to reach the server worked. */
  healthy = false;
  /** Whether a watch is open, or the kind is known not to be served. */
  watching = false;
  served = true;
  readonly #subscription: Subscription;
  readonly #writes: KindWrites;
  readonly #covers: (object: KubeObject) => boolean | undefined;
  readonly #shape: Shape;
  readonly #store = new Store();
  readonly #reflector: Reflector;
  readonly #changes: OwnChanges;
  readonly #stopping: AbortController;
  #ended: Promise<void> = Promise.resolve();
  // Replaced, never changed, so that a handler may start or stop an informer.
  #users: readonly CacheUser[] = [];
  #synced = false;
  /** The store has every change up to this version. */
  #version = '';
  /** It is known to lack something, so it vouches for no object until it has listed again. */
  #isWrong = false;
  #listing = { items: [] as KubeObject[], beganAt: 0 };

  /**
   * The running cache of a subscription, which is started if there is none.
   *
   * @param known The user's objects from an earlier run. A new cache keeps those that are unchanged.
   */
  static join(
    subscription: Subscription,
    user: CacheUser,
    known: Iterable<KubeObject>,
  ): SharedCache {
    const isEqual = (other: WriteCache): other is SharedCache =>
      other instanceof SharedCache &&
      other.#subscription.transform === subscription.transform &&
      equalJson(settingsOf(other.#subscription), settingsOf(subscription));
    const { caches } = subscription.session.writes.of(subscription.target.resource);
    const cache = [...caches].find(isEqual) ?? new SharedCache(subscription, known);
    cache.#users = [...cache.#users, user];
    return cache;
  }

  private constructor(subscription: Subscription, known: Iterable<KubeObject>) {
    const { session, target, selectors } = subscription;
    this.#subscription = subscription;
    this.#writes = session.writes.of(target.resource);
    this.#store.replace([...known].filter(({ metadata }) => this.#follows(metadata.namespace)));
    this.#covers = coverageOf(subscription);
    this.#shape = shapeOf(subscription, (error) => this.#report(error));
    this.view = new WriteOverlay(this.#store, Object.values(selectors).some(Boolean));
    this.#reflector = new Reflector(subscription, this.#shape, () => this.#store.objects.size);
    this.#changes = new OwnChanges(subscription, (change) => {
      for (const user of this.#users) user.announce(change);
    });
    this.#stopping = linkedAbort(session.closed);
    onAbort(this.#stopping.signal, this.#writes.addCache(this));
    this.listed = new Promise((resolve, reject) => {
      this.#ended = runInScope(undefined, () => this.#run(resolve)).catch((error: unknown) => {
        this.#stopping.abort(error);
        reject(asError(error));
      });
    });
  }

  /** Whether handlers have heard of all that it shows. */
  get caughtUp(): boolean {
    return this.view.isTransparent && !this.#changes.isWaiting;
  }

  /** The objects as handlers have heard of them, in a copy. */
  announced(): Map<string, KubeObject> {
    return this.#changes.announced(this.#store.objects);
  }

  /** The last user to leave closes the connection. */
  leave(user: CacheUser, reason: unknown): Promise<void> {
    this.#users = this.#users.filter((other) => other !== user);
    if (this.#users.length > 0) return Promise.resolve();
    this.#stopping.abort(reason);
    return this.#ended;
  }

  isCurrent(copy: KubeObject): boolean | undefined {
    const { namespace, uid, resourceVersion = '' } = copy.metadata;
    if (!this.#synced || !this.#follows(namespace)) return undefined;
    if (this.#isWrong) return false;
    const key = objectKey(copy.metadata);
    const shown = this.view.get(key)?.metadata;
    const version = shown?.resourceVersion ?? this.view.versionAhead(key) ?? this.#version;
    const order = compareVersions(resourceVersion, version);
    // Without an order, the cache does not show writes before the watch does.
    if (Number.isNaN(compareVersions(version, ''))) return undefined;
    if (shown) return shown.uid === uid && order >= 0;
    return order <= 0 && copy.apiVersion === this.#apiVersion && this.#covers(copy)
      ? false
      : undefined;
  }

  observe(write: Write): OutcomeListener | undefined {
    const { name, namespace } = write.target;
    if (!this.#follows(namespace)) return undefined;
    const before = name === undefined ? undefined : this.view.get(objectKey(write.target));
    const versionBefore = this.#version;
    this.#changes.begin(write);
    return (outcome) => {
      if (this.#stopping.signal.aborted) return undefined;
      if (outcome.type === 'stored' && wentBack(outcome, before, versionBefore)) this.#distrust();
      const keys = runInScope(undefined, () => this.#takeOutcome(write, outcome, before));
      return this.#finish(write, keys);
    };
  }

  get #apiVersion(): string {
    return this.#subscription.target.resource.apiVersion;
  }

  #follows(namespace: string | undefined): boolean {
    const own = this.#subscription.target.namespace;
    return own === undefined || namespace === own;
  }

  async #run(onListed: () => void): Promise<void> {
    const { signal } = this.#stopping;
    for await (const progress of this.#reflector.run(signal)) {
      signal.throwIfAborted();
      this.#takeProgress(progress);
      if (progress.step === 'listed') onListed();
    }
  }

  /** Apart from the loop, so that the suspended loop holds no replaced objects. */
  #takeProgress(progress: Progress): void {
    switch (progress.step) {
      case 'listing':
        this.#listing = { items: [], beganAt: performance.now() };
        break;
      case 'page':
        for (const item of progress.items.splice(0)) this.#listing.items.push(item);
        break;
      case 'listed':
        this.watching = !progress.served;
        this.#version = progress.version;
        this.#takeList();
        this.#setStatus(this.healthy || !this.#synced || !progress.served, progress.served);
        this.#synced = true;
        break;
      case 'watched':
        this.watching = true;
        this.#version = progress.version;
        this.#takeEvents(progress.events);
        this.#setStatus(true);
        break;
      case 'closed':
        this.watching = false;
        if (progress.openedAt !== undefined) this.#dropOverdue(progress.openedAt - overdueMs);
        break;
      case 'failed':
        if (progress.permanent && !this.#synced) throw progress.error;
        this.watching = false;
        this.#setStatus(false);
        this.#report(progress.error);
    }
  }

  #takeList(): void {
    const { items, beganAt } = this.#listing;
    const passed = this.view.dropPassed(this.#version, beganAt);
    this.#isWrong = false;
    // An object that was written and then deleted while the watch was down is still heard of.
    const written = [...passed.values()].filter((object) => object !== undefined);
    const changes = this.#store
      .addListed(written, new Set())
      .concat(this.#store.replace(items.splice(0)));
    this.view.catchUpWithList();
    const keys = changes.map(({ object }) => objectKey(object.metadata));
    for (const key of new Set([...passed.keys(), ...keys])) this.#reindex(key);
    this.#publish(changes, true);
    this.#changes.dropBefore(beganAt);
  }

  #takeEvents(events: readonly ServerEvent[]): void {
    // No event comes for a write to an object that the selectors leave out.
    if (events.length === 0) this.#dropPassed(-Infinity);
    const changes: WatchEvent[] = [];
    for (const event of events) {
      const key = objectKey(event.object.metadata);
      const before = this.view.get(key)?.metadata.resourceVersion;
      this.#store.applyOne(key, event, changes);
      this.view.catchUp(key, event);
      if (this.view.get(key)?.metadata.resourceVersion !== before) this.#reindex(key);
    }
    this.#publish(changes, false);
  }

  #publish(changes: readonly WatchEvent[], folded: boolean): void {
    for (const change of changes) {
      const key = change.type === 'DELETED' && objectKey(change.object.metadata);
      if (key && !this.view.get(key)) this.#writes.forget(key);
      this.#changes.take(change, folded);
    }
  }

  #dropOverdue(time: number): void {
    if (this.view.isAheadSince(time)) {
      this.#reflector.relist();
      return;
    }
    this.#dropPassed(time);
    this.#changes.dropBefore(time);
  }

  #dropPassed(time: number): void {
    for (const key of this.view.dropPassed(this.#version, time).keys()) this.#reindex(key);
  }

  /** Shows what a write did. If only the server can tell, it gives the keys that are known to matter. */
  #takeOutcome(write: Write, outcome: WriteOutcome, before?: KubeObject): string[] | undefined {
    const key = objectKey(write.target);
    try {
      switch (outcome.type) {
        case 'stored':
          return this.#takeStored(write, outcome.object, outcome.created);
        case 'deleted':
          return this.#takeDeleted(write, key, outcome.uid);
        case 'opaque': {
          const items =
            write.target.subresource === 'eviction' && before ? [before] : outcome.items;
          for (const { metadata } of items.filter((item) => !isTerminating(item))) {
            this.#changes.expect(objectKey(metadata), { write, deleted: metadata.uid });
          }
          return write.target.name === undefined
            ? items.map(({ metadata }) => objectKey(metadata))
            : [key];
        }
        case 'refused':
          // With `ignoreNotFound`, such a deletion resolves.
          return outcome.missing && write.request.method === 'DELETE' && this.view.get(key)
            ? [key]
            : undefined;
        case 'unknown':
          return undefined;
      }
    } finally {
      this.#changes.end(write);
    }
  }

  #takeStored(write: Write, response: KubeObject, created: boolean): string[] | undefined {
    const { uid, resourceVersion: version = '' } = response.metadata;
    const key = objectKey(response.metadata);
    const isAhead = compareVersions(version, this.#version) > 0;
    const isWhole =
      response.apiVersion === this.#apiVersion &&
      response.kind === this.#subscription.target.resource.kind;
    const isCovered = isWhole ? this.#covers(response) : undefined;
    const wasShown = this.view.get(key) !== undefined || this.#changes.isWaitingAt(key);
    const isNeeded = isCovered ? isAhead : isCovered === false && wasShown;
    const object = isNeeded ? this.#shape(freezeDeeply(copyDeeply(response))) : undefined;
    const mayBeHeard =
      !(compareVersions(version, this.#version) <= 0) || this.#changes.isWaitingAt(key);
    if (mayBeHeard && (isCovered !== false || wasShown)) {
      const unselected = isCovered ? undefined : object;
      const deleted = write.request.method === 'DELETE' ? uid : undefined;
      this.#changes.expect(key, { write, version, created, unselected, deleted, removed: false });
    }
    if (!isAhead) return undefined;
    if (isCovered === undefined) return [key];
    this.view.put(key, version, isCovered ? object : undefined);
    this.#reindex(key);
    return undefined;
  }

  #takeDeleted(write: Write, key: string, uid: string): string[] | undefined {
    const isShown = this.view.get(key)?.metadata.uid === uid;
    const eventHasCome = this.#changes.hasSeenDeleted(key, uid);
    this.#changes.expect(key, { write, deleted: uid, removed: true });
    // The watch may yet give this object, or an earlier one of its name, or nothing at all.
    if (!isShown && !eventHasCome) return [key];
    this.view.hide(key, uid, !isShown);
    this.#reindex(key);
    return undefined;
  }

  async #finish(write: Write, keysToRead: readonly string[] | undefined): Promise<void> {
    if (keysToRead) await this.#reread(write, keysToRead);
    // An event that has already arrived gets its turn, so that without lag handlers hear it first.
    if (!this.view.isEmpty) await setImmediate();
  }

  /** Lists the objects that a write addressed, with the informer's own selectors and permissions. */
  async #reread({ request, target }: Write, keys: readonly string[]): Promise<void> {
    const reading = linkedAbort(request.signal, this.#stopping.signal);
    try {
      const found = new Map<string, KubeObject>();
      let version = '';
      for await (const page of this.#reflector.pages(target, { signal: reading.signal })) {
        version ||= page.resourceVersion;
        for (const item of page.items) found.set(objectKey(item.metadata), item);
      }
      const prefix = objectKey({ namespace: target.namespace });
      const cached =
        target.name === undefined ? this.view.keys().filter((key) => key.startsWith(prefix)) : [];
      runInScope(undefined, () => {
        for (const key of new Set([...keys, ...cached, ...found.keys()])) {
          const object = found.get(key);
          const asOf = object?.metadata.resourceVersion ?? version;
          if (!(compareVersions(asOf, this.#version) > 0)) continue;
          this.view.put(key, asOf, object && this.#shape(object));
          this.#reindex(key);
        }
      });
    } catch (error) {
      // The write itself has succeeded.
      if (!reading.signal.aborted) this.#report(error);
      this.#distrust();
    } finally {
      reading.abort();
    }
  }

  #distrust(): void {
    this.#isWrong = true;
    this.#reflector.relist();
  }

  #reindex(key: string): void {
    for (const user of this.#users) user.reindex(key);
  }

  #report(error: unknown): void {
    runInScope(undefined, () => this.#users.forEach((user) => user.report(error)));
  }

  #setStatus(healthy: boolean, served = this.served): void {
    if (this.healthy === healthy && this.served === served) return;
    this.served = served;
    this.healthy = healthy;
    for (const user of this.#users) user.statusChanged();
  }
}

/** Whether a response is older than what was known before its request, as after a restore of etcd. */
function wentBack(
  { object, created }: { readonly object: KubeObject; readonly created: boolean },
  before: KubeObject | undefined,
  watchedVersion: string,
): boolean {
  const { resourceVersion = '' } = object.metadata;
  if (created && compareVersions(resourceVersion, watchedVersion) <= 0) return true;
  return compareVersions(resourceVersion, before?.metadata.resourceVersion ?? '') < 0;
}
