import type { KindWrites, OutcomeListener, WriteCache } from '../client/write-log.js';
import { compareVersions, objectKey, type Write } from '../client/write-outcome.js';
import { linkedAbort, onAbort } from '../internal/abort.js';
import { asError } from '../internal/errors.js';
import { equalJson } from '../internal/json.js';
import { runInScope } from '../internal/work-scope.js';
import type { KubeObject } from '../schema/resource.js';
import { ApiError } from '../transport/errors.js';
import type { InformerChange } from './informer-types.js';
import { shapeOf } from './object-shape.js';
import { OwnChanges } from './own-changes.js';
import { type Progress, Reflector } from './reflector.js';
import { type ServerEvent, Store, undoChanges, type WatchEvent } from './store.js';
import { coverageOf, type Subscription } from './subscription.js';
import { WriteOverlay } from './write-overlay.js';
import { WriteThrough } from './write-through.js';

/** An informer, as the cache that it shares sees it. */
export interface CacheUser {
  /** What the cache shows under a key may have changed. */
  reindex(key: string): void;
  announce(change: InformerChange): void;
  report(error: unknown): void;
  /** `healthy` or `served` may have changed. */
  statusChanged(): void;
}

/** A watch that has run until its timeout must have sent every write from this long before it opened. */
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
  /** Resolves when its first watch opens, or rejects if that is forbidden. */
  readonly firstWatch: Promise<void>;
  readonly view: WriteOverlay;
  /** Whether the last attempt to reach the server worked. */
  healthy = false;
  /** Whether a watch is open, or the kind is known not to be served. */
  watching = false;
  served = true;
  readonly #subscription: Subscription;
  readonly #writes: KindWrites;
  readonly #covers: (object: KubeObject) => boolean | undefined;
  readonly #store = new Store();
  readonly #reflector: Reflector;
  readonly #changes: OwnChanges;
  readonly #writeThrough: WriteThrough;
  readonly #stopping: AbortController;
  #ended: Promise<void> = Promise.resolve();
  // Replaced, never changed, so that a handler may start or stop an informer.
  #users: readonly CacheUser[] = [];
  #settleFirstWatch: ((refusal?: Error) => void) | undefined;
  /** The changes that are being announced, of which those from `next` on are still to come. */
  #batch = { changes: [] as readonly WatchEvent[], next: 0 };
  #synced = false;
  /** The store has every change up to this version. */
  #version = '';
  /** It is known to lack something, so no object counts as current until it has listed again. */
  #isInvalid = false;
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
    const shape = shapeOf(subscription, (error) => this.#report(error));
    this.view = new WriteOverlay(this.#store, Object.values(selectors).some(Boolean));
    this.#reflector = new Reflector(subscription, shape, this.#store.objects);
    this.#changes = new OwnChanges(subscription, (change) => {
      for (const user of this.#users) user.announce(change);
    });
    this.#stopping = linkedAbort(session.closed);
    this.#writeThrough = new WriteThrough({
      subscription,
      view: this.view,
      changes: this.#changes,
      reflector: this.#reflector,
      signal: this.#stopping.signal,
      shape,
      covers: this.#covers,
      version: () => this.#version,
      size: () => this.#store.objects.size,
      reindex: (key) => this.#reindex(key),
      report: (error) => this.#report(error),
      invalidate: () => this.#invalidate(),
    });
    onAbort(this.#stopping.signal, this.#writes.addCache(this));
    this.firstWatch = new Promise((resolve, reject) => {
      this.#settleFirstWatch = (refusal) => (refusal ? reject(refusal) : resolve());
    });
    this.firstWatch.catch(() => undefined);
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
    const objects = new Map(this.#store.objects);
    const { changes, next } = this.#batch;
    undoChanges(objects, [...this.#changes.waiting(), ...changes.slice(next)]);
    return objects;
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
    if (this.#isInvalid) return false;
    const key = objectKey(copy.metadata);
    const shown = this.view.get(key)?.metadata;
    const version = shown?.resourceVersion ?? this.view.versionAhead(key) ?? this.#version;
    const order = compareVersions(resourceVersion, version);
    // Without an order, the cache does not show writes before the watch does.
    if (Number.isNaN(compareVersions(version, ''))) return undefined;
    if (shown) return shown.uid === uid && order >= 0;
    const { apiVersion } = this.#subscription.target.resource;
    return order <= 0 && copy.apiVersion === apiVersion && this.#covers(copy) ? false : undefined;
  }

  observe(write: Write): OutcomeListener | undefined {
    return this.#follows(write.target.namespace) ? this.#writeThrough.observe(write) : undefined;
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
        if (!progress.served) this.#listing.items = [];
        this.#takeList();
        this.#setStatus(this.healthy || !this.#synced || !progress.served, progress.served);
        this.#synced = true;
        break;
      case 'watched':
        this.watching = true;
        this.#settleFirstWatch?.();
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
        if (this.served && progress.error instanceof ApiError && progress.error.code === 403) {
          this.#settleFirstWatch?.(progress.error);
        }
        this.watching = false;
        this.#setStatus(false);
        this.#report(progress.error);
    }
  }

  #takeList(): void {
    const { items, beganAt } = this.#listing;
    const passed = this.view.dropPassed(this.#version, beganAt);
    this.#isInvalid = false;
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
    const batch = (this.#batch = { changes, next: 0 });
    for (const change of changes) {
      batch.next++;
      const key = change.type === 'DELETED' && objectKey(change.object.metadata);
      if (key && !this.view.get(key)) this.#writes.forget(key);
      this.#changes.take(change, folded);
    }
    batch.changes = [];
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

  #invalidate(): void {
    this.#isInvalid = true;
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
