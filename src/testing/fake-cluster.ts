import { type ClientOptions, Session, sessionOf } from '../client/session.js';
import { type Client, createClient } from '../connect.js';
import { ValidationError } from '../internal/errors.js';
import { cloneJson, type JsonObject } from '../internal/json.js';
import {
  aBoolean,
  aFunction,
  anObject,
  checkOptions,
  expecting,
  listOf,
} from '../internal/options.js';
import type { KubeObject, Resource, Stored } from '../schema/resource.js';
import { atVersion } from './cluster-state.js';
import { type ControllerWaits, controllerWaits } from './controller-idle.js';
import type { Failure, RequestFilter } from './failures.js';
import {
  type Permission,
  type PolicyRule,
  type ScopedRules,
  toRules,
  toScopedRules,
} from './rbac.js';
import type { RecordedRequest } from './route.js';
import { FakeServer } from './server.js';
import { FakeTransport } from './transport.js';
import type { WatchDelay, WatchHold } from './watch.js';

/** How an in-memory cluster starts and behaves. */
export interface FakeClusterOptions {
  /** What the cluster holds at first; see {@link FakeCluster.seed}. */
  readonly objects?: readonly object[];
  /** The clock for `creationTimestamp`, `deletionTimestamp` and the times in `managedFields`. */
  readonly now?: () => Date;
  /**
   * Stands in for defaults that the fake lacks, such as a webhook's. It changes each written object in
   * place, before Go's defaults are filled in.
   */
  readonly defaults?: (object: KubeObject & JsonObject) => void;
  /** With `false`, dependents outlive their owners and `propagationPolicy` has no effect. */
  readonly garbageCollection?: boolean;
  /** See {@link FakeCluster.delayWatches}. */
  readonly watchDelayMs?: WatchDelay;
}

/** A cluster in memory, with server-side apply as a real API server does it. */
export interface FakeCluster extends ControllerWaits {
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
  /** Empties `requests`. */
  clearRequests(): void;
  /**
   * The RBAC rules that the requests of one client, or of all, would need, as one ClusterRole's
   * `rules`. `clearRequests` does not forget them.
   *
   * @example
   * cluster.rbacRules(client); // [{ apiGroups: ['apps'], resources: ['deployments'], verbs: [...] }]
   */
  rbacRules(client?: Client): PolicyRule[];
  /** Like `rbacRules`, split into those for a ClusterRole and those for each namespace's Role. */
  rbacRulesByScope(client?: Client): ScopedRules;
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
  garbageCollection: aBoolean,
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
  const server = new FakeServer(resources, options);
  const { store } = server.state;
  server.watches.delay = options.watchDelayMs ?? 0;
  server.seed(options.objects ?? []);
  const transports = new Map<Session, FakeTransport>();
  const permissionsOf = (client: Client | undefined): Permission[] => {
    if (!client) return [...transports.values()].flatMap(({ permissions }) => permissions.all);
    const session = sessionOf(client);
    const transport = session && transports.get(session);
    if (transport) return transport.permissions.all;
    throw new ValidationError('client', [{ path: '', message: 'it is not of this cluster' }]);
  };
  const sessions = { [Symbol.iterator]: () => transports.keys() };
  return {
    ...controllerWaits(sessions, () => server.pending > 0),
    client(clientOptions) {
      const transport = new FakeTransport(server);
      const session = new Session(transport, clientOptions);
      transports.set(session, transport);
      return createClient(session);
    },
    seed: (...objects) => server.seed(objects),
    objects: <R extends Resource>(resource: R) =>
      store
        .collection(resource)
        .list()
        .map((object) => cloneJson(atVersion(resource, object)) as unknown as Stored<R>),
    requests: server.requests,
    clearRequests: () => void server.requests.splice(0),
    rbacRules: (client) => toRules(permissionsOf(client)),
    rbacRulesByScope: (client) => toScopedRules(permissionsOf(client)),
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
