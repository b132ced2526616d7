import { listAll, type ListOptions } from '../client/read.js';
import type { Session } from '../client/session.js';
import { linkedAbort, startTimer } from '../internal/abort.js';
import type { DynamicResource, KubeObject, Resource } from '../schema/resource.js';
import { ApiError } from '../transport/errors.js';
import type { CallOptions } from '../transport/request.js';
import { listMetadata } from './live.js';
import type { Existing } from './prune.js';
import { type Readiness, readiness } from './readiness.js';
import { byCollection } from './stages.js';

/** The client's `watch`, which is built in a layer above this one. */
export type Watch = (
  resource: DynamicResource,
  options: ListOptions<DynamicResource> & { readonly resourceVersion: string },
) => AsyncIterable<{ readonly type: string; readonly object: KubeObject }>;

/** An object to wait for, as it was last seen. */
export interface Awaited extends Existing {
  readonly until: 'ready' | 'deleted';
  object: KubeObject;
  readiness: Readiness;
}

export interface WaitSettings extends CallOptions {
  readonly timeoutMs: number;
  /** A label that every awaited object has. */
  readonly labelSelector?: Record<string, string> | undefined;
  /** Called when what is awaited, or why, has changed. */
  readonly onChange: () => void;
}

export function awaiting(existing: Existing, until: Awaited['until']): Awaited {
  const going = { status: 'terminating', reason: 'it is being deleted' } as const;
  return { ...existing, until, readiness: until === 'ready' ? readiness(existing.object) : going };
}

/** Takes in the present state of an object, which is `undefined` if there is none. */
function observe(awaited: Awaited, object: KubeObject | undefined): void {
  // A Job may be deleted as soon as it has completed, by its own time to live.
  if (awaited.target.resource.kind === 'Job' && awaited.readiness.status === 'ready') return;
  const { uid, generation = 0 } = awaited.object.metadata;
  if (object?.metadata.uid !== uid || !object) {
    const status = awaited.until === 'deleted' ? 'ready' : 'failed';
    awaited.readiness = { status, reason: 'it was deleted' };
  } else if ((object.metadata.generation ?? 0) >= generation) {
    awaited.object = object;
    if (awaited.until === 'ready' || object.metadata.deletionTimestamp) {
      awaited.readiness = readiness(object);
    }
  }
}

/** One wait for many objects. It has one watch for each kind and namespace. */
class Wait {
  readonly #session: Session;
  readonly #watch: Watch;
  readonly #settings: WaitSettings;
  readonly #pending: Set<Awaited>;
  readonly #stop: AbortController;
  #end: 'ready' | 'failed' | 'timeout' | undefined;

  constructor(session: Session, watch: Watch, pending: readonly Awaited[], settings: WaitSettings) {
    this.#session = session;
    this.#watch = watch;
    this.#settings = settings;
    this.#pending = new Set(pending);
    this.#stop = linkedAbort(settings.signal, session.closed);
  }

  async run(): Promise<'ready' | 'failed' | 'timeout'> {
    const timer = startTimer(this.#settings.timeoutMs, () => this.#finish('timeout'));
    const followers = byCollection([...this.#pending]).map((group) =>
      this.#follow(group).catch((error: unknown) => this.#stop.abort(error)),
    );
    await Promise.all(followers);
    clearTimeout(timer);
    if (!this.#end) throw this.#stop.signal.reason;
    return this.#end;
  }

  #finish(end: 'ready' | 'failed' | 'timeout'): void {
    if (!this.#stop.signal.aborted) this.#end = end;
    this.#stop.abort();
  }

  #update(awaited: Awaited, object: KubeObject | undefined): void {
    const before = awaited.readiness.reason;
    observe(awaited, object);
    const { status, reason } = awaited.readiness;
    if (status === 'ready') this.#pending.delete(awaited);
    else this.#pending.add(awaited);
    if (reason !== before) this.#settings.onChange();
    if (status === 'failed') this.#finish('failed');
    else if (this.#pending.size === 0) this.#finish('ready');
  }

  /** A list comes first, since a watch alone would not tell that an object has gone before it. */
  async #follow(group: readonly [Awaited, ...Awaited[]]): Promise<void> {
    const { resource, namespace, name } = group[0].target;
    const { signal } = this.#stop;
    const selection =
      group.length === 1
        ? { namespace, signal, fieldSelector: { 'metadata.name': name } }
        : { namespace, signal, labelSelector: this.#settings.labelSelector };
    const byName = new Map(group.map((awaited) => [awaited.target.name, awaited]));
    const list = group.every(({ until }) => until === 'deleted') ? listMetadata : listAll<Resource>;
    for (;;) {
      const { items, resourceVersion } = await list(this.#session, resource, selection);
      const present = new Map(items.map((item) => [item.metadata.name, item]));
      for (const awaited of group) this.#update(awaited, present.get(awaited.target.name));
      // What is gone stays gone, and its kind may have gone with it.
      const isOver = (): boolean =>
        group.every((awaited) => awaited.until === 'deleted' && !this.#pending.has(awaited));
      if (isOver()) return;
      try {
        const changes = this.#watch(resource as DynamicResource, { ...selection, resourceVersion });
        for await (const { type, object } of changes) {
          const awaited = byName.get(object.metadata.name ?? '');
          if (awaited) this.#update(awaited, type === 'DELETED' ? undefined : object);
          if (type === 'DELETED' && isOver()) return;
        }
      } catch (error) {
        if (!(error instanceof ApiError && error.code === 410)) throw error;
      }
    }
  }
}

/** Waits until every object is ready or gone, one has failed, or time is up, and says which. */
export async function waitForAll(
  session: Session,
  watch: Watch,
  all: readonly Awaited[],
  settings: WaitSettings,
): Promise<'ready' | 'failed' | 'timeout'> {
  const pending = all.filter((awaited) => awaited.readiness.status !== 'ready');
  if (pending.some((awaited) => awaited.readiness.status === 'failed')) return 'failed';
  if (pending.length === 0) return 'ready';
  settings.onChange();
  return new Wait(session, watch, pending, settings).run();
}
