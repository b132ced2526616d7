import { setImmediate } from 'node:timers/promises';
import type { OutcomeListener } from '../client/write-log.js';
import {
  compareVersions,
  isTerminating,
  objectKey,
  type Write,
  type WriteOutcome,
} from '../client/write-outcome.js';
import { linkedAbort } from '../internal/abort.js';
import { runInScope } from '../internal/work-scope.js';
import type { KubeObject } from '../schema/resource.js';
import type { Target } from '../transport/request.js';
import { copyDeeply, freezeDeeply } from './deep-json.js';
import type { Shape } from './object-shape.js';
import type { OwnChanges } from './own-changes.js';
import type { Reflector } from './reflector.js';
import type { Subscription } from './subscription.js';
import type { WriteOverlay } from './write-overlay.js';

/** A cache, as its `WriteThrough` sees it. */
interface CacheParts {
  readonly subscription: Subscription;
  readonly view: WriteOverlay;
  readonly changes: OwnChanges;
  readonly reflector: Reflector;
  /** Aborted when the cache stops. */
  readonly signal: AbortSignal;
  readonly shape: Shape;
  readonly covers: (object: KubeObject) => boolean | undefined;
  /** The resourceVersion up to which the store has every change. */
  readonly version: () => string;
  /** How many objects the store has. */
  readonly size: () => number;
  readonly reindex: (key: string) => void;
  readonly report: (error: unknown) => void;
  /** Has the cache list again, since it is known to lack something. */
  readonly invalidate: () => void;
}

/** A list that finds out what a write did: of one name, or without one of a whole namespace. */
interface Reread extends Pick<Target, 'name' | 'namespace'> {
  /** What the write deleted there, which the watch may not even have added yet. */
  readonly deleted?: readonly KubeObject[] | undefined;
}

/** Puts the result of each write into a cache's overlay, before the write resolves. */
export class WriteThrough {
  readonly #cache: CacheParts;

  constructor(cache: CacheParts) {
    this.#cache = cache;
  }

  /** Told of a write as it begins. */
  observe(write: Write): OutcomeListener {
    const { view, changes, signal, version, invalidate } = this.#cache;
    const before = write.target.name === undefined ? undefined : view.get(objectKey(write.target));
    const versionBefore = version();
    changes.begin(write);
    return (outcome) => {
      if (signal.aborted) return undefined;
      if (outcome.type === 'stored' && wentBack(outcome, before, versionBefore)) invalidate();
      return runInScope(undefined, () => this.#finish(write, outcome, before));
    };
  }

  async #finish(write: Write, outcome: WriteOutcome, before?: KubeObject): Promise<void> {
    let rereads: readonly Reread[];
    try {
      rereads = this.#takeOutcome(write, outcome, before);
    } finally {
      this.#cache.changes.end(write);
    }
    if (rereads.length > 0) await this.#rereadAll(rereads, write.request.signal);
    // An event that has already arrived gets its turn, so that without lag handlers hear it first.
    if (!this.#cache.view.isEmpty) await setImmediate();
  }

  /** Shows what a write did, or gives the lists to make where only the server can tell. */
  #takeOutcome(write: Write, outcome: WriteOutcome, before?: KubeObject): readonly Reread[] {
    const { request, target } = write;
    switch (outcome.type) {
      case 'stored':
        return this.#takeStored(write, outcome.object, outcome.created);
      case 'deleted':
        return this.#takeDeleted(write, outcome.uid);
      case 'opaque':
        return this.#takeOpaque(
          write,
          target.subresource === 'eviction' && before ? [before] : outcome.items,
        );
      case 'refused': {
        // With `ignoreNotFound`, such a deletion resolves.
        const wasGone = outcome.missing && request.method === 'DELETE';
        return wasGone && this.#cache.view.get(objectKey(target)) ? [target] : [];
      }
      case 'unknown':
        return [];
    }
  }

  #takeStored(write: Write, response: KubeObject, created: boolean): Reread[] {
    const { subscription, view, changes, covers, shape, reindex } = this.#cache;
    const { apiVersion, kind } = subscription.target.resource;
    const { name, namespace, uid, resourceVersion: version = '' } = response.metadata;
    const key = objectKey(response.metadata);
    const order = compareVersions(version, this.#cache.version());
    const isAhead = order > 0;
    const isWhole = response.apiVersion === apiVersion && response.kind === kind;
    const isCovered = isWhole ? covers(response) : undefined;
    const wasShown = view.get(key) !== undefined || changes.isWaitingAt(key);
    const isNeeded = isCovered ? isAhead : isCovered === false && wasShown;
    const object = isNeeded ? shape(freezeDeeply(copyDeeply(response))) : undefined;
    const mayBeAnnounced = !(order <= 0) || changes.isWaitingAt(key);
    if (mayBeAnnounced && (isCovered !== false || wasShown)) {
      const unselected = isCovered ? undefined : object;
      const deleted = write.request.method === 'DELETE' ? uid : undefined;
      changes.expect(key, { write, version, created, unselected, deleted, removed: false });
    }
    if (!isAhead) return [];
    if (isCovered === undefined) return [{ name, namespace }];
    view.put(key, version, isCovered ? object : undefined);
    reindex(key);
    return [];
  }

  #takeDeleted(write: Write, uid: string): Reread[] {
    const { view, changes, reindex } = this.#cache;
    const key = objectKey(write.target);
    const isShown = view.get(key)?.metadata.uid === uid;
    const eventHasCome = changes.hasSeenDeleted(key, uid);
    changes.expect(key, { write, deleted: uid, removed: true });
    // The watch may yet give this object, or an earlier one of its name, or nothing at all.
    if (!isShown && !eventHasCome) return [write.target];
    view.hide(key, uid, !isShown);
    reindex(key);
    return [];
  }

  /** @param deleted The objects that it was to delete, as they were before, where that is known. */
  #takeOpaque(write: Write, deleted: readonly KubeObject[] | undefined): Reread[] {
    const { subscription, changes, size } = this.#cache;
    for (const { metadata } of deleted?.filter((item) => !isTerminating(item)) ?? []) {
      changes.expect(objectKey(metadata), { write, deleted: metadata.uid });
    }
    // By name unless that takes more requests, or each small deletion would read the whole cache.
    if (deleted && deleted.length <= Math.ceil(size() / subscription.pageSize)) {
      return deleted.map(({ metadata: { name, namespace } }) => ({ name, namespace }));
    }
    return [{ ...write.target, deleted }];
  }

  async #rereadAll(rereads: readonly Reread[], signal: AbortSignal | undefined): Promise<void> {
    const reading = linkedAbort(signal, this.#cache.signal);
    try {
      await Promise.all(rereads.map((reread) => this.#reread(reread, reading.signal)));
    } catch (error) {
      // The write itself has succeeded.
      if (!reading.signal.aborted) this.#cache.report(error);
      this.#cache.invalidate();
    } finally {
      reading.abort();
    }
  }

  /** A list, not a get, so that it has the informer's own selectors and permissions. */
  async #reread(reread: Reread, signal: AbortSignal): Promise<void> {
    const { view, reflector, shape, reindex } = this.#cache;
    const found = new Map<string, KubeObject>();
    let listVersion = '';
    for await (const page of reflector.pages(reread, { signal })) {
      listVersion ||= page.resourceVersion;
      for (const item of page.items) found.set(objectKey(item.metadata), item);
    }
    const keyOrPrefix = objectKey(reread);
    const covered =
      reread.name === undefined
        ? view.keys().filter((key) => key.startsWith(keyOrPrefix))
        : [keyOrPrefix];
    const deleted = reread.deleted?.map(({ metadata }) => objectKey(metadata)) ?? [];
    for (const key of new Set([...deleted, ...covered, ...found.keys()])) {
      const object = found.get(key);
      const version = object?.metadata.resourceVersion ?? listVersion;
      if (!(compareVersions(version, this.#cache.version()) > 0)) continue;
      view.put(key, version, object && shape(object));
      reindex(key);
    }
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
