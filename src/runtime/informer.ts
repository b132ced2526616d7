import { type Session, sessionField } from '../client/session.js';
import { abortable, linkedAbort, onAbort } from '../internal/abort.js';
import { asError, ValidationError } from '../internal/errors.js';
import { isObject } from '../internal/json.js';
import {
  aBoolean,
  aFunction,
  aSignal,
  checkOptions,
  expecting,
  listOf,
} from '../internal/options.js';
import { runInScope } from '../internal/work-scope.js';
import { controllerOf, type KubeObject, type Resource, type Stored } from '../schema/resource.js';
import { type CallOptions, describeTarget } from '../transport/request.js';
import { Handlers } from './informer-handlers.js';
import {
  type Informer,
  type InformerChange,
  type InformerInternals,
  type InformerMethods,
  internalsField,
} from './informer-types.js';
import type { CacheUser, SharedCache } from './shared-cache.js';
import {
  type Indexer,
  ObjectIndex,
  objectKey,
  Store,
  undoChanges,
  type WatchEvent,
} from './store.js';
import {
  aNamespace,
  coverageOf,
  subscribe,
  type Subscription,
  type SubscriptionOptions,
  subscriptionRules,
} from './subscription.js';

interface Options extends SubscriptionOptions, CallOptions {
  readonly namespaces?: readonly string[] | undefined;
  readonly indexes?: Readonly<Record<string, Indexer<KubeObject>>> | undefined;
}

/** One subscription for each namespace. */
function subscribeAll(session: Session, resource: Resource, options: Options): Subscription[] {
  checkOptions(options, {
    ...subscriptionRules,
    namespaces: (names) => {
      if (options.namespace !== undefined || options.allNamespaces) {
        return 'cannot be combined with namespace or allNamespaces';
      }
      return listOf(aNamespace)(names) ?? (options.namespaces?.length ? undefined : 'is empty');
    },
    transform: aFunction,
    waitForCrd: aBoolean,
    indexes: expecting(
      'an object of functions',
      (indexes) => isObject(indexes) && !Object.values(indexes).some(aFunction),
    ),
  });
  return [...new Set(options.namespaces ?? [options.namespace])].map((namespace) =>
    subscribe(session, resource, { ...options, namespace }),
  );
}

/** One stretch from `start` to `stop`. */
interface Run {
  readonly stopping: AbortController;
  /** By namespace, or under `undefined` for all. It is empty until each has listed. */
  readonly caches: Map<string | undefined, SharedCache>;
  /** Settles when they have, or when the run ends before that. */
  listed: Promise<void>;
}

/** What a stopped informer still shows, and what its handlers had heard of. */
interface Snapshot {
  readonly shown: Map<string, KubeObject>;
  readonly announced: Map<string, KubeObject>;
}

/** One informer's handlers and indexes, over the caches that it shares with equal ones. */
class InformerState implements InformerInternals {
  readonly whole: boolean;
  readonly namespaces: readonly string[] | undefined;
  readonly handlers: Handlers;
  readonly #resource: Resource;
  readonly #subscriptions: readonly Subscription[];
  readonly #coverage: readonly ReturnType<typeof coverageOf>[];
  readonly #signals: readonly (AbortSignal | undefined)[];
  readonly #subject: string;
  readonly #indexes = new Map<string | typeof byController, ObjectIndex>();
  #run: Run | undefined;
  #snapshot: Snapshot | undefined;
  /** Resolves once the last run's connections are closed, unless other informers share them. */
  #ended: Promise<unknown> | undefined;

  constructor(session: Session, resource: Resource, options: Options) {
    this.#resource = resource;
    this.#subscriptions = subscribeAll(session, resource, options);
    this.#coverage = this.#subscriptions.map(coverageOf);
    this.#signals = [options.signal, session.closed];
    this.whole = !options.metadataOnly && !options.transform;
    const namespaces = this.#subscriptions.flatMap(({ target }) => target.namespace ?? []);
    this.namespaces = namespaces.length > 0 ? namespaces : undefined;
    const namespace = this.namespaces?.join(', ');
    this.#subject = `The informer for ${describeTarget({ resource, namespace })}`;
    this.handlers = new Handlers(session, this.#subject);
    for (const [name, indexer] of Object.entries(options.indexes ?? {})) {
      this.#indexes.set(name, new ObjectIndex(indexer));
    }
  }

  get running(): boolean {
    return this.#run !== undefined;
  }

  get caughtUp(): boolean {
    return this.#caches.every((cache) => cache.caughtUp);
  }

  get synced(): boolean {
    return this.#caches.length > 0;
  }

  get healthy(): boolean {
    return this.synced && this.#caches.every((cache) => cache.healthy);
  }

  get served(): boolean {
    return this.synced && this.#caches.every((cache) => cache.served);
  }

  get watching(): boolean {
    return this.synced && this.#caches.every((cache) => cache.watching);
  }

  async start(options: CallOptions = {}): Promise<void> {
    checkOptions(options, { signal: aSignal });
    options.signal?.throwIfAborted();
    const run = this.#run ?? runInScope(undefined, () => this.#begin());
    await abortable(run.listed, options.signal);
  }

  async stop(): Promise<void> {
    this.#run?.stopping.abort(new DOMException(`${this.#subject} was stopped.`, 'AbortError'));
    await this.#ended;
  }

  firstWatch(): Promise<unknown> {
    return Promise.all(this.#caches.map((cache) => cache.firstWatch));
  }

  covers(object: KubeObject): boolean {
    return this.#coverage.some((covers) => covers(object));
  }

  peek(key: string): KubeObject | undefined {
    if (this.#snapshot) return this.#snapshot.shown.get(key);
    const namespace = this.namespaces && key.slice(0, key.indexOf('/'));
    return this.#run?.caches.get(namespace)?.view.get(key);
  }

  get(ref: {
    readonly name?: unknown;
    readonly namespace?: string | undefined;
  }): KubeObject | undefined {
    this.#checkReadable();
    const { name } = ref;
    if (typeof name !== 'string') {
      const hint = 'metadata' in ref ? '; for an object, pass object.metadata' : '';
      this.#refuse('name', `is required${hint}`);
    }
    if (this.#resource.scope === 'Cluster') return this.peek(name);
    const { namespaces } = this;
    const namespace = ref.namespace ?? (namespaces?.length === 1 ? namespaces[0] : undefined);
    if (!namespace || namespaces?.includes(namespace) === false) {
      const followed = `the informer follows ${namespaces?.join(', ') ?? 'all namespaces'}`;
      this.#refuse(
        'namespace',
        namespace ? `${followed}, not ${namespace}` : `is required, since ${followed}`,
      );
    }
    return this.peek(objectKey({ name, namespace }));
  }

  list(): KubeObject[] {
    this.#checkReadable();
    if (this.#snapshot) return [...this.#snapshot.shown.values()];
    return ([] as KubeObject[]).concat(...this.#caches.map(({ view }) => view.list()));
  }

  byIndex(name: string | typeof byController, value: string): KubeObject[] {
    const index = this.#indexes.get(name);
    if (!index) {
      const message = `there is no index "${String(name)}"; name it in the informer's indexes`;
      throw new ValidationError('index', [{ path: '', message }]);
    }
    this.#checkReadable();
    return [...index.keys(value)].flatMap((key) => this.peek(key) ?? []);
  }

  controlledBy(ownerUid: string): KubeObject[] {
    if (!this.#indexes.has(byController)) {
      const index = new ObjectIndex(controllerUid);
      this.#checkReadable();
      for (const key of this.#keys()) index.update(key, this.peek(key));
      this.#indexes.set(byController, index);
    }
    return this.byIndex(byController, ownerUid);
  }

  get #caches(): SharedCache[] {
    return [...(this.#run?.caches.values() ?? [])];
  }

  /** The caches' own strings, so that an index holds no second copy of them. */
  #keys(): Iterable<string> {
    return this.#snapshot?.shown.keys() ?? this.#caches.flatMap(({ view }) => view.keys());
  }

  #refuse(path: string, message: string): never {
    throw new ValidationError(`reference to a cached ${this.#resource.kind}`, [{ path, message }]);
  }

  /** An empty answer from a cache that was never filled would pass for "nothing exists". */
  #checkReadable(): void {
    if (this.#snapshot || this.#run?.caches.size) return;
    throw new Error(
      `${this.#subject} has not synced; await its start(), or give it to runController.`,
    );
  }

  #begin(): Run {
    const stopping = linkedAbort(...this.#signals);
    const run: Run = { stopping, caches: new Map(), listed: Promise.resolve() };
    this.#run = run;
    onAbort(stopping.signal, (reason) => {
      if (run.caches.size > 0) this.#snapshot = this.#takeSnapshot();
      this.#run = undefined;
      run.caches.clear();
      this.handlers.emit('stop', reason);
    });
    run.listed = abortable(this.#join(run), stopping.signal).catch((error: unknown) => {
      stopping.abort(error);
      throw asError(error);
    });
    return run;
  }

  async #join(run: Run): Promise<void> {
    const { SharedCache } = await import('./shared-cache.js');
    const { signal } = run.stopping;
    signal.throwIfAborted();
    let was: { readonly healthy: boolean; readonly served: boolean } | undefined;
    const user: CacheUser = {
      reindex: (key) => run.caches.size > 0 && this.#reindex(key),
      announce: (change) => run.caches.size > 0 && this.#announce(change),
      report: (error) => this.handlers.report(error),
      statusChanged: () => {
        if (run.caches.size === 0) return;
        const before = was;
        const { healthy, served } = (was = { healthy: this.healthy, served: this.served });
        if (before?.healthy === false && healthy) this.handlers.emit('recover');
        if (before?.served === !served) this.handlers.emit('served', served);
      },
    };
    const caches = this.#subscriptions.map((subscription) =>
      SharedCache.join(subscription, user, this.#snapshot?.announced.values() ?? []),
    );
    onAbort(signal, (reason) => {
      this.#ended = Promise.all(caches.map((cache) => cache.leave(user, reason)));
    });
    await Promise.all(caches.map(({ listed }) => listed));
    signal.throwIfAborted();

    const before = this.#snapshot;
    this.#snapshot = undefined;
    caches.forEach((cache, index) => run.caches.set(this.namespaces?.[index], cache));
    user.statusChanged();
    if (this.#indexes.size > 0) {
      for (const key of before?.shown.keys() ?? []) this.#reindex(key);
      for (const key of this.#keys()) this.#reindex(key);
    }
    const objects = caches.flatMap((cache) => [...cache.announced().values()]);
    const changes = before
      ? new Store(before.announced).replace(objects)
      : objects.map((object) => ({ type: 'ADDED' as const, object }));
    this.#announceAll(changes);
  }

  /** If a handler stops the informer, the next start announces the rest. */
  #announceAll(changes: readonly WatchEvent[]): void {
    const stoppedAt = changes.findIndex((change) => {
      this.#announce({ ...change, own: false });
      return this.#snapshot !== undefined;
    });
    if (this.#snapshot && stoppedAt >= 0)
      undoChanges(this.#snapshot.announced, changes.slice(stoppedAt + 1));
  }

  #takeSnapshot(): Snapshot {
    return {
      shown: new Map(this.list().map((object) => [objectKey(object.metadata), object])),
      announced: new Map(this.#caches.flatMap((cache) => [...cache.announced()])),
    };
  }

  #reindex(key: string): void {
    for (const index of this.#indexes.values()) {
      try {
        index.update(key, this.peek(key));
      } catch (error) {
        this.handlers.report(error);
      }
    }
  }

  #announce(change: InformerChange): void {
    if (change.previous) this.handlers.emit('update', change.object, change.previous);
    else this.handlers.emit(change.type === 'DELETED' ? 'delete' : 'add', change.object);
    this.handlers.emit('change', change);
  }
}

const byController = Symbol('controller');

const controllerUid: Indexer<KubeObject> = (object) => controllerOf(object)?.uid;

/** See `client.informer`. Its methods work apart from it, as in `const { get } = informer`. */
function createInformer(
  session: Session,
  resource: Resource,
  options: Options = {},
): Informer<Resource, string> {
  const state = new InformerState(session, resource, options);
  return {
    ...{ [sessionField]: session, [internalsField]: state },
    resource,
    get running() {
      return state.running;
    },
    get synced() {
      return state.synced;
    },
    get healthy() {
      return state.healthy;
    },
    get served() {
      return state.served;
    },
    start: (startOptions) => state.start(startOptions),
    stop: () => state.stop(),
    get: (ref) => state.get(ref) as Stored<Resource> | undefined,
    list: () => state.list() as Stored<Resource>[],
    byIndex: (name, value) => state.byIndex(name, value) as Stored<Resource>[],
    on: (event, handler) => state.handlers.add(event, handler as (...args: unknown[]) => unknown),
  };
}

export function informerMethods(session: Session): InformerMethods {
  return { informer: createInformer.bind(undefined, session) } as InformerMethods;
}
