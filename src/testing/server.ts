import { PassThrough } from 'node:stream';
import type { Resource } from '../schema/resource.js';
import { ApiError, ConnectionError } from '../transport/errors.js';
import type { TransportRequest } from '../transport/transport.js';
import { type Answer, type ClusterState, requireObject } from './cluster-state.js';
import { deleteCollection, deleteObject } from './delete.js';
import { injectedError, PendingFailures } from './failures.js';
import { listObjects } from './read.js';
import { type RecordedRequest, type RequestVerb, type Route, routeOf } from './route.js';
import { serveScale } from './scale.js';
import { refusal } from './status.js';
import { openWatch } from './watch.js';
import { applyObject, createObject, patchStored, replaceObject } from './write.js';

/** What comes of a request: an answer, an open watch, or a refusal. */
export type Outcome = Answer | PassThrough | ApiError;

const handlers: Record<RequestVerb, (state: ClusterState, route: Route) => Answer | PassThrough> = {
  get: (state, route) => ({ status: 200, body: requireObject(state, route) }),
  list: listObjects,
  watch: openWatch,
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
  readonly watches: Set<PassThrough> = new Set();
  readonly resources: readonly Resource[];
  readonly #state: ClusterState;

  constructor(resources: readonly Resource[], state: ClusterState) {
    this.resources = resources;
    this.#state = state;
  }

  /** Throws a `ConnectionError` where a test asked for one. */
  handle(request: TransportRequest): Outcome {
    const route = orRefusal(() => routeOf(request, this.resources));
    if (route instanceof ApiError) return route;
    const { resource, ...recorded } = route;
    const failure = this.failures.take(recorded);
    if (!failure) {
      const outcome = orRefusal(() => this.#dispatch(route));
      this.requests.push({ ...recorded, status: statusOf(outcome) });
      return outcome;
    }
    if (failure.afterHandling && route.verb !== 'watch') orRefusal(() => this.#dispatch(route));
    this.requests.push({ ...recorded, status: failure.code === 'reset' ? 0 : failure.code });
    if (failure.code !== 'reset') return injectedError(failure.code, failure, recorded);
    throw new ConnectionError(failure.message ?? 'the connection was reset', 'ECONNRESET', true);
  }

  #dispatch(route: Route): Answer | PassThrough {
    const { subresource, verb } = route;
    if (subresource === 'scale') return serveScale(this.#state, route);
    if (subresource !== undefined && subresource !== 'status') {
      throw refusal(405, 'MethodNotAllowed', `fakeCluster does not serve ${subresource}`);
    }
    const result = handlers[verb](this.#state, route);
    if (result instanceof PassThrough) {
      this.watches.add(result.once('close', () => this.watches.delete(result)));
    }
    return result;
  }
}

/** The HTTP status of an outcome. */
export function statusOf(outcome: Outcome): number {
  if (outcome instanceof PassThrough) return 200;
  return outcome instanceof ApiError ? outcome.code : outcome.status;
}
