import { isCrd, type Resource } from '../schema/resource.js';
import { toTime } from '../schema/time.js';
import { ApiError, ConnectionError } from '../transport/errors.js';
import type { TransportRequest } from '../transport/transport.js';
import { type Answer, type ClusterState, findObject } from './cluster-state.js';
import { deleteCollection, deleteObject } from './delete.js';
import { injectedError, PendingFailures } from './failures.js';
import { GarbageCollector } from './garbage-collector.js';
import { ServedKinds } from './kinds.js';
import { handleDefinitions, handleNamespaces } from './lifecycle.js';
import type { Permissions } from './rbac.js';
import { getObject, listObjects } from './read.js';
import { parseRequest, type RecordedRequest, type RequestVerb, type Route } from './route.js';
import { serveScale } from './scale.js';
import { seedObject } from './seed.js';
import { ServiceAddresses } from './service-addresses.js';
import { refusal } from './status.js';
import { type AnyObject, type Change, Store } from './store.js';
import { bindPod, createToken, evictPod } from './subresources.js';
import { openWatch, OpenWatches, WatchStream } from './watch.js';
import { applyObject, createObject, patchStored, replaceObject } from './write.js';

/** What comes of a request: an answer, an open watch, or a refusal. */
export type ServerResponse = Answer | WatchStream | ApiError;

type Handlers = Partial<Record<RequestVerb, (state: ClusterState, route: Route) => Answer>>;

const updateHandlers: Handlers = {
  get: getObject,
  update: replaceObject,
  patch: patchStored,
  apply: applyObject,
};

/** By subresource. */
const handlers: Readonly<Record<string, Handlers>> = {
  '': {
    ...updateHandlers,
    list: listObjects,
    create: createObject,
    delete: deleteObject,
    deletecollection: deleteCollection,
  },
  approval: updateHandlers,
  binding: { create: bindPod },
  ephemeralcontainers: updateHandlers,
  eviction: { create: evictPod },
  finalize: { update: replaceObject },
  resize: updateHandlers,
  scale: { get: serveScale, update: serveScale, patch: serveScale, apply: serveScale },
  status: updateHandlers,
  token: { create: createToken },
};

function orRefusal<Result>(work: () => Result): Result | ApiError {
  try {
    return work();
  } catch (error) {
    if (error instanceof ApiError) return error;
    throw error;
  }
}

/** The options of `fakeCluster` that its server reads. */
export interface ServerOptions {
  readonly now?: () => Date;
  readonly defaults?: (object: AnyObject) => void;
  readonly garbageCollection?: boolean;
}

/**
 * The API server and the controllers of an in-memory cluster. It handles each request whole, with all
 * that its controllers then do, before the next.
 */
export class FakeServer {
  readonly state: ClusterState;
  readonly requests: RecordedRequest[] = [];
  readonly failures: PendingFailures = new PendingFailures();
  readonly watches: OpenWatches = new OpenWatches();
  /** How many requests are on their way here. */
  inFlight = 0;
  readonly #collector: GarbageCollector | undefined;
  /** The changes that the controllers have yet to handle. */
  readonly #changes: Change[] = [];

  constructor(resources: readonly Resource[], options: ServerOptions) {
    const {
      now = () => new Date(),
      defaults = () => undefined,
      garbageCollection = true,
    } = options;
    this.state = {
      store: new Store(),
      kinds: new ServedKinds(resources),
      addresses: new ServiceAddresses(),
      collectsGarbage: garbageCollection,
      now: () => toTime(now()),
      defaults,
    };
    this.state.store.listeners.add((change) => this.#changes.push(change));
    this.#collector = garbageCollection ? new GarbageCollector(this.state) : undefined;
  }

  /** How many requests and watch events are under way. */
  get pending(): number {
    let count = this.inFlight;
    for (const stream of this.watches.streams) count += stream.pending;
    return count;
  }

  /** Seeds stay as they are given, so no controller sees them, except to serve a CRD's kind. */
  seed(objects: readonly object[]): void {
    for (const object of objects) {
      seedObject(this.state, object);
      const change = this.#changes.pop();
      if (change && isCrd(change.after)) handleDefinitions(this.state, change);
      this.#runControllers();
    }
  }

  /** Throws a `ConnectionError` where a test asked for one. */
  handle(request: TransportRequest, permissions: Permissions): ServerResponse {
    const route = orRefusal(() => this.#route(request, permissions));
    if (route instanceof ApiError) return route;
    const { resource, plural, metadataOnly, ...recorded } = route;
    const failure = this.failures.take(recorded);
    if (!failure) {
      const response = this.#serve(route, permissions);
      this.requests.push({ ...recorded, status: statusOf(response) });
      return response;
    }
    if (failure.afterHandling && route.verb !== 'watch') this.#serve(route, permissions);
    else permissions.addWrite(this.state, route, findObject(this.state, route));
    this.requests.push({ ...recorded, status: failure.code === 'reset' ? 0 : failure.code });
    if (failure.code !== 'reset') return injectedError(failure.code, failure, recorded);
    throw new ConnectionError(failure.message ?? 'the connection was reset', 'ECONNRESET', true);
  }

  #route(request: TransportRequest, permissions: Permissions): Route {
    const info = parseRequest(request);
    const [path = ''] = request.path.split('?');
    if (!info) throw refusal(404, 'NotFound', `fakeCluster does not serve ${path}`);
    permissions.addRequest(info);
    const resource = this.state.kinds.at(info);
    if (!resource) {
      throw refusal(404, 'NotFound', `fakeCluster was not given the kind that serves ${path}`);
    }
    const { namespace, subresource, verb } = info;
    const isInScope =
      resource.scope === 'Cluster'
        ? namespace === undefined
        : namespace !== undefined || verb === 'list' || verb === 'watch';
    if (!isInScope || (subresource && !resource.subresources.includes(subresource))) {
      throw refusal(404, 'NotFound', `${resource.kind} is not served at ${path}`);
    }
    return { ...info, resource, kind: resource.kind };
  }

  #serve(route: Route, permissions: Permissions): ServerResponse {
    const { state } = this;
    if (route.verb === 'watch') return orRefusal(() => openWatch(state, route, this.watches));
    const live = findObject(state, route);
    const response = orRefusal(() => this.#answer(route));
    if (['create', 'update', 'patch', 'apply'].includes(route.verb)) {
      const written = response instanceof ApiError ? undefined : (response.body as AnyObject);
      permissions.addWrite(state, route, live, written);
    }
    this.#runControllers();
    return response;
  }

  #answer(route: Route): Answer {
    const { resource, subresource = '', verb } = route;
    const handler = handlers[subresource]?.[verb];
    // A kind that can only be created, such as TokenReview, is a question that only a server answers.
    if (handler && resource.verbs.join() !== 'create') return handler(this.state, route);
    const what = subresource ? `the ${subresource} subresource of ${route.kind}` : route.kind;
    throw refusal(405, 'MethodNotAllowed', `fakeCluster does not serve ${verb} on ${what}`);
  }

  #runControllers(): void {
    const { state } = this;
    const served = state.kinds.all;
    // The list grows while it is read.
    for (const change of this.#changes) {
      this.#collector?.handle(change);
      handleNamespaces(state, change);
      handleDefinitions(state, change);
    }
    this.#changes.length = 0;
    if (state.kinds.all === served) return;
    for (const stream of this.watches.streams) if (!state.kinds.at(stream.route)) stream.finish();
  }
}

/** The HTTP status of a response. */
export function statusOf(response: ServerResponse): number {
  if (response instanceof WatchStream) return 200;
  return response instanceof ApiError ? response.code : response.status;
}
