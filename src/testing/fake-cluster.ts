import { type ClientOptions, Session } from '../client/session.js';
import { type Client, createClient } from '../connect.js';
import { cloneJson, type JsonObject } from '../internal/json.js';
import { aFunction, anObject, checkOptions, expecting, listOf } from '../internal/options.js';
import type { KubeObject, Resource, Stored } from '../schema/resource.js';
import { toTime } from '../schema/time.js';
import { atVersion, type ClusterState } from './cluster-state.js';
import type { Failure, RequestFilter } from './failures.js';
import { withStandardKinds } from './kinds.js';
import type { RecordedRequest } from './route.js';
import { seedObject } from './seed.js';
import { FakeServer } from './server.js';
import { Store } from './store.js';
import type { WatchDelay, WatchHold } from './watch.js';
import { FakeTransport } from './transport.js';

/** How an in-memory cluster starts and behaves. */
export interface FakeClusterOptions {
  /** What the cluster holds at first; see {@link FakeCluster.seed}. */
  readonly objects?: readonly object[];
  /** The clock for `creationTimestamp`, `deletionTimestamp` and the times in `managedFields`. */
  readonly now?: () => Date;
  /**
   * Stands in for the defaults that Go code gives built-in kinds. It changes each written object in
   * place, at the point where the server would.
   */
  readonly defaults?: (object: KubeObject & JsonObject) => void;
  /** See {@link FakeCluster.delayWatches}. */
  readonly watchDelayMs?: WatchDelay;
}

/** A cluster in memory, with server-side apply as a real API server does it. */
export interface FakeCluster {
  /** A client of this cluster, of the type that `connect` gives. All clients see the same objects. */
  client(options: ClientOptions): Client;
  /**
   * Stores objects or builders as they are, with their status and server-set metadata, in place of
   * any of the same name. One without `managedFields` is owned by the Update manager `seed`.
   */
  seed(...objects: object[]): void;
  /** Copies of the objects of a kind, in all namespaces. Reading them is not a request. */
  objects<R extends Resource>(resource: R): Stored<R>[];
  /** Every request so far, oldest first. */
  readonly requests: readonly RecordedRequest[];
  clearRequests(): void;
  /**
   * Makes the next request that a filter picks fail. Returns a function that withdraws the failure.
   *
   * @example
   * cluster.fail({ verb: 'apply', kind: 'Service' }, { code: 403, times: 2 });
   */
  fail(filter: RequestFilter, failure: Failure): () => void;
  /**
   * Makes each later watch event arrive late, as on a busy cluster. Events keep their order. The
   * delay runs on `setTimeout`, so fake timers control it.
   *
   * @example
   * cluster.delayWatches(() => Math.random() * 20);
   */
  delayWatches(delayMs: WatchDelay): void;
  /**
   * Keeps back the events of the watches that a filter picks, or of all, until they are released.
   *
   * @example
   * const hold = cluster.holdWatches({ kind: 'Secret' });
   * hold.release();
   */
  holdWatches(filter?: RequestFilter): WatchHold;
  /** How many requests and delayed watch events are under way. Held events do not count. */
  readonly pending: number;
  /** Ends every open watch, as a server does when it times them out or restarts. */
  endWatches(): void;
  /** Forgets the past: a watch or a page from any resource version seen so far gets a 410. */
  compact(): void;
}

const aDelay = expecting(
  'a number of milliseconds, 0 or more, or a function that gives one',
  (delay) => typeof delay === 'function' || (typeof delay === 'number' && delay >= 0),
);

const optionRules = {
  objects: listOf(anObject),
  now: aFunction,
  defaults: aFunction,
  watchDelayMs: aDelay,
};

/**
 * Makes an in-memory cluster that serves the given kinds to the real client.
 *
 * @example
 * const cluster = fakeCluster([StatefulSet]);
 * const client = cluster.client({ fieldManager: 'test' });
 * await client.apply(ApplyStatefulSet('db', 'prod').withSpec({ replicas: 3 }));
 * cluster.objects(StatefulSet)[0]?.spec?.replicas; // 3
 */
export function fakeCluster(
  resources: readonly Resource[],
  options: FakeClusterOptions = {},
): FakeCluster {
  checkOptions(options, optionRules);
  const { objects = [], now = () => new Date(), defaults = () => undefined } = options;
  const store = new Store();
  const state: ClusterState = { store, now: () => toTime(now()), defaults };
  const server = new FakeServer(withStandardKinds(resources), state);
  server.watches.delay = options.watchDelayMs ?? 0;
  const seed = (object: object): void => seedObject(state, server.resources, object);
  // Each collection exists from the start, so that `compact` reaches it.
  for (const resource of server.resources) store.collection(resource);
  objects.forEach(seed);
  return {
    client: (options) => createClient(new Session(new FakeTransport(server), options)),
    seed: (...seeds) => seeds.forEach(seed),
    objects: <R extends Resource>(resource: R) =>
      store
        .collection(resource)
        .list()
        .map((object) => cloneJson(atVersion(resource, object)) as unknown as Stored<R>),
    requests: server.requests,
    clearRequests: () => void server.requests.splice(0),
    fail: (filter, failure) => server.failures.add(filter, failure),
    delayWatches(delayMs) {
      checkOptions({ delayMs }, { delayMs: aDelay });
      server.watches.delay = delayMs;
    },
    holdWatches: (filter = {}) => server.watches.hold(filter),
    get pending() {
      return server.pending;
    },
    endWatches: () => server.watches.streams.forEach((watch) => watch.end()),
    compact: () => store.compact(),
  };
}
