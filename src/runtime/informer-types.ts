import type { ListOptions } from '../client/read.js';
import type { WorkScope } from '../internal/work-scope.js';
import type {
  ApplyOf,
  BuilderOf,
  FullOf,
  KubeObject,
  Ref,
  Resource,
  ResourceWith,
  Stored,
} from '../schema/resource.js';
import type { CallOptions } from '../transport/request.js';
import type { Indexer, WatchEvent } from './store.js';
import type { WatchTuning } from './subscription.js';

/** A kind whose objects have another type, as those of a partial informer do. */
export type Reshaped<R extends Resource, Item> = Resource<{
  full: KubeObject & Item;
  apply: ApplyOf<R>;
  builder: BuilderOf<R>;
  scope: R['scope'];
  supports: NonNullable<R['~types']>['supports'];
}>;

/** A kind whose objects have `apiVersion`, `kind` and `metadata`, and nothing else. */
export type MetadataOnly<R extends Resource> = Reshaped<R, Pick<FullOf<R>, keyof KubeObject>>;

/** What an informer caches. Its `signal` stops it. */
export type InformerOptions<
  R extends Resource = Resource,
  Index extends string = never,
> = ListOptions<R> &
  WatchTuning & {
    /** Several namespaces, each over a connection of its own, so that a Role in each is enough. */
    readonly namespaces?: NamespacesOption[R['scope']];
    /** Takes a kind that the server lacks for one without objects, until its CRD is installed. */
    readonly waitForCrd?: boolean | undefined;
    /** Look-ups for `byIndex`, such as `{ node: (pod) => pod.spec?.nodeName }`. */
    readonly indexes?: Indexers<Index, Stored<R>>;
  };

// In two parts, so that the compiler can infer the names after a transform has given the item's type.
type Indexers<Index extends string, Item> = Readonly<Record<Index, unknown>> &
  Readonly<Record<string, Indexer<Item>>>;

interface NamespacesOption {
  Namespaced: readonly string[] | undefined;
  Cluster: never;
}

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
   * A request failed and will be tried again, or a handler, an indexer or the transform threw.
   * Without a handler for this event, it goes to the client's `onWarning`, or else its logger.
   */
  error: [error: Error];
  /** It is `healthy` again. */
  recover: [];
  /** Under `waitForCrd`, the CRD was installed or removed, and the cache shows that. */
  served: [served: boolean];
  /** It stopped: through `stop`, its signal, closing the client, or a failure to start. */
  stop: [reason: unknown];
}

/**
 * A cache of one kind that follows the server, and shows each of the client's writes by the time that
 * it resolves. Its objects are deeply frozen. Reading it before its first list is in throws.
 */
export interface Informer<R extends Resource = Resource, Index extends string = never> {
  readonly resource: R;
  /** Whether it has been started and not stopped. */
  readonly running: boolean;
  /** Whether it is running and has read a whole list. */
  readonly synced: boolean;
  /** Whether it is synced and follows the server now: false from a failure until a watch opens. */
  readonly healthy: boolean;
  /** Whether it is synced and the server has its kind. Under `waitForCrd`, the server need not. */
  readonly served: boolean;
  /**
   * Starts it, unless it is running, and resolves once it is synced. Until then, a failure that
   * will not pass, such as a 403, stops it and rejects. Later it retries whatever happens, and
   * reports each failure as an `error` event. The signal ends only this wait.
   */
  start(options?: CallOptions): Promise<void>;
  /** Closes its connection; no change is announced afterwards. The cache stays, and `start` updates it. */
  stop(): Promise<void>;
  /**
   * One cached object. It throws for a namespace that the informer does not follow. The namespace
   * may be left out if it follows only one.
   */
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

type Watchable = ResourceWith<'list' | 'watch'>;

/** The call of a client that makes caches. */
export interface InformerMethods {
  /** Caches only the metadata of each object, which is all that the server then sends. */
  informer<R extends Watchable, Index extends string = never>(
    resource: R,
    options: InformerOptions<MetadataOnly<NoInfer<R>>, Index> & {
      readonly metadataOnly: true;
      readonly transform?: undefined;
    },
  ): Informer<MetadataOnly<R>, Index>;
  /** Caches what a function makes of the metadata of each object. */
  informer<R extends Watchable, Item extends object, Index extends string = never>(
    resource: R,
    options: InformerOptions<Reshaped<NoInfer<R>, NoInfer<Item>>, Index> & {
      readonly metadataOnly: true;
      readonly transform: (object: Stored<MetadataOnly<NoInfer<R>>>) => Item;
    },
  ): Informer<Reshaped<R, Item>, Index>;
  /**
   * Caches what a function makes of each object. The function gets a copy that it may change. Name
   * it before `indexes`, whose types follow from it.
   */
  informer<R extends Watchable, Item extends object, Index extends string = never>(
    resource: R,
    // eslint-disable-next-line @typescript-eslint/unified-signatures -- a union leaves the transform's parameter untyped
    options: InformerOptions<Reshaped<NoInfer<R>, NoInfer<Item>>, Index> & {
      readonly metadataOnly?: false | undefined;
      readonly transform: (object: Stored<NoInfer<R>>) => Item;
    },
  ): Informer<Reshaped<R, Item>, Index>;
  /**
   * Makes a cache of one kind that follows the server through restarts, dead connections and
   * expired versions. It sends nothing until it is started, and closing the client stops it. Equal
   * informers share one connection and one copy of the objects.
   *
   * @example
   * ```ts
   * const pods = client.informer(Pod, { namespace: 'prod' });
   * pods.on('delete', (pod) => console.log(pod.metadata.name, 'is gone'));
   * await pods.start();
   * pods.get({ name: 'db-0' });
   * ```
   */
  informer<R extends Watchable, Index extends string = never>(
    resource: R,
    options?: InformerOptions<NoInfer<R>, Index> & { readonly metadataOnly?: false | undefined },
  ): Informer<R, Index>;
}

/** What the library's other parts may ask an informer. */
export interface InformerInternals {
  /** Whether its objects are as the server has them: neither `metadataOnly` nor transformed. */
  readonly whole: boolean;
  /** The namespaces that it follows; `undefined` for all of them, or for a cluster-scoped kind. */
  readonly namespaces: readonly string[] | undefined;
  /** Whether every write that the cache shows has been announced to the handlers too. */
  readonly caughtUp: boolean;
  /** Whether it is synced, with every watch open or waiting for a CRD. */
  readonly watching: boolean;
  /** For a synced informer: resolves once it has opened a watch, or rejects if that is forbidden. */
  firstWatch(): Promise<unknown>;
  /** The cached objects whose controller has a uid. */
  controlledBy(ownerUid: string): KubeObject[];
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
