import { isTerminating, metadataOf, objectKey, type Write } from '../client/write-outcome.js';
import type { KubeObject } from '../schema/resource.js';
import { type InformerChange, scopeField } from './informer-types.js';
import { isPatch, PatchHistory } from './patch-history.js';
import type { WatchEvent } from './store.js';
import type { Subscription } from './subscription.js';
import { mayHaveCaused, mayHaveCreated, showsOtherWriter } from './write-effect.js';

/** What a write's response says that the watch will give. */
export interface Expected {
  readonly write: Write;
  /** The version that it left. */
  readonly version?: string | undefined;
  readonly created?: boolean;
  /** The object that it left, where that no longer meets the selectors. */
  readonly unselected?: KubeObject | undefined;
  /** The uid of the object that it deleted, or marked for deletion. */
  readonly deleted?: string | undefined;
  /** Whether that object is gone, where the response says. Otherwise someone else will remove it. */
  readonly removed?: boolean;
}

interface PendingChange {
  readonly change: WatchEvent;
  /** It comes from a list, so it may stand for several changes. */
  readonly folded: boolean;
}

const isDeletion = ({ request, target }: Write): boolean =>
  request.method === 'DELETE' || target.subresource === 'eviction';

/** The key under which a write in flight is found; for several objects, the start of their keys. */
function keyOf({ request, target: { name, namespace } }: Write): string {
  const created = metadataOf(request.body);
  return objectKey({ namespace, name: name ?? created?.name ?? `${created?.generateName ?? ''}/` });
}

function append<Item>(lists: Map<string, Item[]>, key: string, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

function keepOnly<Item>(
  lists: Map<string, Item[]>,
  key: string,
  keeps: (item: Item) => boolean,
): void {
  const kept = lists.get(key)?.filter(keeps) ?? [];
  if (kept.length > 0) lists.set(key, kept);
  else lists.delete(key);
}

/**
 * Announces the changes of a watch, each marked with whether one of the client's writes caused it.
 * An event can come before the write's response, and then waits for it, unless it is plainly
 * someone else's.
 */
export class OwnChanges {
  readonly #subscription: Subscription;
  readonly #announce: (change: InformerChange) => void;
  readonly #inFlight = new Map<string, Write[]>();
  readonly #expected = new Map<string, (Expected & { readonly at: number })[]>();
  readonly #pending = new Map<string, PendingChange[]>();
  /** Only a cache of partial objects needs one. */
  readonly #patches: PatchHistory | undefined;

  constructor(subscription: Subscription, announce: (change: InformerChange) => void) {
    this.#subscription = subscription;
    this.#announce = announce;
    if (subscription.metadataOnly || subscription.transform) this.#patches = new PatchHistory();
  }

  /** Whether a change is waiting for a response. */
  get isWaiting(): boolean {
    return this.#pending.size > 0;
  }

  isWaitingAt(key: string): boolean {
    return this.#pending.has(key);
  }

  /** Whether the `DELETED` event of an object is among those waiting. */
  hasSeenDeleted(key: string, uid: string): boolean {
    const waiting = this.#pending.get(key) ?? [];
    return waiting.some(
      ({ change }) => change.type === 'DELETED' && change.object.metadata.uid === uid,
    );
  }

  /** The changes that are not yet announced, in order for each object. */
  waiting(): WatchEvent[] {
    return [...this.#pending.values()].flat().map(({ change }) => change);
  }

  begin(write: Write): void {
    append(this.#inFlight, keyOf(write), write);
  }

  expect(key: string, expected: Expected): void {
    append(this.#expected, key, { ...expected, at: performance.now() });
  }

  /** Announces the changes that waited for a write, after `expect` has been told its result. */
  end(write: Write): void {
    const key = keyOf(write);
    keepOnly(this.#inFlight, key, (other) => other !== write);
    for (const one of key.endsWith('/') ? [...this.#pending.keys()] : [key]) this.#flush(one);
  }

  /** Drops the expectations from before a time, for which no event will come. */
  dropBefore(time: number): void {
    for (const key of this.#expected.keys()) keepOnly(this.#expected, key, ({ at }) => at >= time);
  }

  take(change: WatchEvent, folded: boolean): void {
    if (this.#inFlight.size + this.#expected.size === 0) {
      this.#announce(marked(change, undefined));
      return;
    }
    const key = objectKey(change.object.metadata);
    const latest = { change, folded };
    append(this.#pending, key, latest);
    // Someone else's change never waits, even behind one that may be the client's own.
    const isForeign = !this.#causeOf(key, latest) && !this.#mayBeInFlight(key, latest);
    this.#flush(key, isForeign);
  }

  #flush(key: string, all = false): void {
    const waiting = this.#pending.get(key) ?? [];
    for (let next = waiting[0]; next; next = waiting[0]) {
      const write = this.#causeOf(key, next);
      if (!write && !all && this.#mayBeInFlight(key, next)) return;
      waiting.shift();
      if (waiting.length === 0) this.#pending.delete(key);
      const { type, object, previous } = next.change;
      const { uid, resourceVersion } = object.metadata;
      const answered = this.#expected.get(key)?.find(({ version }) => version === resourceVersion);
      if (answered) this.#patches?.note(write ?? answered.write, object, previous);
      keepOnly(this.#expected, key, ({ version, deleted, removed }) => {
        if (!deleted) return version !== resourceVersion;
        return (
          deleted !== uid || (type !== 'DELETED' && (removed === true || !isTerminating(object)))
        );
      });
      this.#announce(marked(next.change, write));
    }
  }

  #causeOf(key: string, pending: PendingChange): Write | undefined {
    const { type, object } = pending.change;
    const { uid, resourceVersion } = object.metadata;
    return this.#expected.get(key)?.find((expected) => {
      const { write, version, created, unselected, deleted, removed = !pending.folded } = expected;
      if (deleted)
        return deleted === uid && (type === 'DELETED' ? removed : this.#fits(write, pending));
      if (version !== resourceVersion) return false;
      if (type === 'ADDED') return created === true;
      if (type === 'MODIFIED') return this.#fits(write, pending);
      // The event holds the last state that was selected, under the new version.
      return !pending.folded && unselected !== undefined && this.#wrote(write, object, unselected);
    })?.write;
  }

  #mayBeInFlight(key: string, pending: PendingChange): boolean {
    const { namespace, generateName } = pending.change.object.metadata;
    const groups = ['/', `${generateName ?? ''}/`].map((name) => objectKey({ namespace, name }));
    return [key, ...groups].some((one) =>
      this.#inFlight
        .get(one)
        ?.some((write) => this.#fits(write, pending) || this.#mayHideEffect(write, pending)),
    );
  }

  /** Whether a change to a partial object must wait for a patch's response, which its history needs. */
  #mayHideEffect(write: Write, { change: { object, previous }, folded }: PendingChange): boolean {
    if (!this.#patches || !previous || folded) return false;
    return isPatch(write) && !showsOtherWriter(write, previous, object);
  }

  /** Whether a change is of the sort that a request makes, whatever its response. */
  #fits(write: Write, { change: { type, object, previous }, folded }: PendingChange): boolean {
    const { deletionTimestamp } = object.metadata;
    if (type === 'ADDED') return !isDeletion(write) && mayHaveCreated(write, object);
    if (type === 'DELETED') {
      const { labelSelector, fieldSelector } = this.#subscription.selectors;
      return isDeletion(write) || Boolean(deletionTimestamp ?? labelSelector ?? fieldSelector);
    }
    if (!previous) return false;
    if (folded) {
      const guard = metadataOf(write.request.body)?.resourceVersion;
      return guard !== undefined && guard === previous.metadata.resourceVersion;
    }
    if (isDeletion(write))
      return Boolean(deletionTimestamp) && !previous.metadata.deletionTimestamp;
    return this.#wrote(write, previous, object);
  }

  #wrote(write: Write, before: KubeObject, after: KubeObject): boolean {
    if (this.#patches?.mustChange(write, before)) return true;
    try {
      return mayHaveCaused(this.#subscription.target.resource, write, before, after);
    } catch {
      // Too deep to compare, or a transform has left what the schema does not describe.
      return false;
    }
  }
}

function marked(change: WatchEvent, write: Write | undefined): InformerChange {
  if (!write) return { ...change, own: false };
  return Object.defineProperty({ ...change, own: true }, scopeField, { value: write.scope });
}
