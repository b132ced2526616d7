import type { Resource } from '../schema/resource.js';
import { ApiError, ConnectionError } from '../transport/errors.js';
import type { TransportRequest } from '../transport/transport.js';
import { type Answer, type ClusterState } from './cluster-state.js';
import { deleteCollection, deleteObject } from './delete.js';
import { injectedError, PendingFailures } from './failures.js';
import { getObject, listObjects } from './read.js';
import { type RecordedRequest, type RequestVerb, type Route, routeOf } from './route.js';
import { serveScale } from './scale.js';
import { refusal } from './status.js';
import { openWatch, OpenWatches, WatchStream } from './watch.js';
import { applyObject, createObject, patchStored, replaceObject } from './write.js';

/** What comes of a request: an answer, an open watch, or a refusal. */
export type ServerResponse = Answer | WatchStream | ApiError;

const handlers: Record<
  Exclude<RequestVerb, 'watch'>,
  (state: ClusterState, route: Route) => Answer
> = {
  get: getObject,
  list: listObjects,
  create: createObject,
  update: replaceObject,
  patch: patchStored,
  apply: applyObject,
  delete: deleteObject,
  deletecollection: deleteCollection,
};

function orRefusal<Result>(work: () => Result): Result | ApiError {
  try {
    return work();
  } catch (error) {
    if (error instanceof ApiError) return error;
    throw error;
  }
}

/** The API server of an in-memory cluster. It handles each request whole before the next. */
export class FakeServer {
  readonly requests: RecordedRequest[] = [];
  readonly failures: PendingFailures = new PendingFailures();
  readonly watches: OpenWatches = new OpenWatches();
  /** How many requests are on their way here. */
  inFlight = 0;
  readonly resources: readonly Resource[];
  readonly #state: ClusterState;

  constructor(resources: readonly Resource[], state: ClusterState) {
    this.resources = resources;
    this.#state = state;
  }

  /** How many requests and watch events are under way. */
  get pending(): number {
    let count = this.inFlight;
    for (const stream of this.watches.streams) count += stream.pending;
    return count;
  }

  /** Throws a `ConnectionError` where a test asked for one. */
  handle(request: TransportRequest): ServerResponse {
    const route = orRefusal(() => routeOf(request, this.resources));
    if (route instanceof ApiError) return route;
    const { resource, metadataOnly, ...recorded } = route;
    const failure = this.failures.take(recorded);
    if (!failure) {
      const response = orRefusal(() => this.#dispatch(route));
      this.requests.push({ ...recorded, status: statusOf(response) });
      return response;
    }
    if (failure.afterHandling && route.verb !== 'watch') orRefusal(() => this.#dispatch(route));
    this.requests.push({ ...recorded, status: failure.code === 'reset' ? 0 : failure.code });
    if (failure.code !== 'reset') return injectedError(failure.code, failure, recorded);
    throw new ConnectionError(failure.message ?? 'the connection was reset', 'ECONNRESET', true);
  }

  #dispatch(route: Route): Answer | WatchStream {
    const { subresource, verb } = route;
    if (subresource === 'scale') return serveScale(this.#state, route);
    if (subresource !== undefined && subresource !== 'status') {
      throw refusal(405, 'MethodNotAllowed', `fakeCluster does not serve ${subresource}`);
    }
    if (verb === 'watch') return openWatch(this.#state, route, this.watches);
    return handlers[verb](this.#state, route);
  }
}

/** The HTTP status of a response. */
export function statusOf(response: ServerResponse): number {
  if (response instanceof WatchStream) return 200;
  return response instanceof ApiError ? response.code : response.status;
}
