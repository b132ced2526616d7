import type { ListOptions } from '../client/read.js';
import type { WorkScope } from '../internal/work-scope.js';
import type { KubeObject, Ref, Resource, Stored } from '../schema/resource.js';
import type { CallOptions } from '../transport/request.js';
import type { WatchEvent } from './store.js';
import type { WatchTuning } from './subscription.js';

/** The values under which an index finds an object: none, one or several. */
export type Indexer<Item> = (object: Item) => string | readonly string[] | undefined;

/** What an informer caches. Its `signal` stops it. */
export type InformerOptions<
  R extends Resource = Resource,
  Index extends string = never,
> = ListOptions<R> &
  WatchTuning & {
    /** Look-ups for `byIndex`, such as `{ node: (pod) => pod.spec?.nodeName }`. */
    readonly indexes?: Readonly<Record<Index, Indexer<Stored<R>>>>;
  };

/** A change that an informer announces. */
export type InformerChange<Item = KubeObject> = WatchEvent<Item> & {
  /** Whether a write of this client caused it, and nothing else did. When unsure, it is false. */
  readonly own: boolean;
};

/** The field under which an own change holds the scope in which its write was made. */
export const scopeField: unique symbol = Symbol('scope');

/** The scope of the write that caused a change; `undefined` unless it is `own` and had one. */
export function scopeOf(change: InformerChange<unknown>): WorkScope | undefined {
  return (change as { [scopeField]?: WorkScope })[scopeField];
}

/** The arguments of an informer's handlers, by event. */
export interface InformerEvents<Item> {
  add: [object: Item];
  update: [object: Item, previous: Item];
  /** The object is the last state that is known. */
  delete: [object: Item];
  /** Any of the three above. */
  change: [change: InformerChange<Item>];
  /**
   * A request failed and will be tried again, or a handler or an indexer threw. Without a handler
   * for this event, the message goes to the client's `onWarning`.
   */
  error: [error: Error];
  /** It stopped: through `stop`, its signal, closing the client, or a failure to start. */
  stop: [reason: unknown];
}

/**
 * A cache of one kind that follows the server. Its objects are deeply frozen. Reading it before its
 * first list is in throws.
 */
export interface Informer<R extends Resource = Resource, Index extends string = never> {
  readonly resource: R;
  /** Whether it has been started and not stopped. */
  readonly running: boolean;
  /** Whether it is running and has read a whole list. */
  readonly synced: boolean;
  /**
   * Starts it, unless it is running, and resolves once it is synced. Until then, a failure that
   * will not pass, such as a 403, stops it and rejects. Later it retries whatever happens, and
   * reports each failure as an `error` event. The signal ends only this wait.
   */
  start(options?: CallOptions): Promise<void>;
  /** Closes its connection; no change is announced afterwards. The cache stays, and `start` updates it. */
  stop(): Promise<void>;
  /** One cached object. Without a namespace, the informer's is used, or else the client's. */
  get(ref: Ref<R>): Stored<R> | undefined;
  /** Every cached object. */
  list(): Stored<R>[];
  /** The cached objects that an index holds under a value. */
  byIndex(index: Index, value: string): Stored<R>[];
  /**
   * Calls a handler from now on, after the cache has changed. A promise that it returns is not
   * waited for. Returns a function that removes the handler.
   */
  on<Event extends keyof InformerEvents<unknown>>(
    event: Event,
    handler: (...args: InformerEvents<Stored<R>>[Event]) => unknown,
  ): () => void;
}

/** What the library's other parts may ask an informer. */
export interface InformerInternals {
  /** Whether its objects are as the server has them: neither `metadataOnly` nor transformed. */
  readonly whole: boolean;
  /** The namespaces that it follows; `undefined` for all of them, or for a cluster-scoped kind. */
  readonly namespaces: readonly string[] | undefined;
  /** Whether every write that the cache shows has been announced to the handlers too. */
  readonly caughtUp: boolean;
  /** Whether an object of its kind is certain to be in its namespaces and to meet its selectors. */
  covers(object: KubeObject): boolean;
  /** The cached object under an `objectKey`. Unlike `get`, it never throws. */
  peek(key: string): KubeObject | undefined;
}

/** The field under which an informer holds its internals. */
export const internalsField: unique symbol = Symbol('internals');

export function internalsOf(informer: Pick<Informer, 'running'>): InformerInternals {
  return (informer as unknown as { [internalsField]: InformerInternals })[internalsField];
}
