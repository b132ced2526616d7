import { equalJson } from '../internal/json.js';
import { type Manager, writeManagers } from '../merge/managers.js';
import type { Resource } from '../schema/resource.js';
import { checkObject } from './checks.js';
import { type Answer, type ClusterState, readObject } from './cluster-state.js';
import type { Route } from './route.js';
import { alreadyExists, preconditionFailed } from './status.js';
import { type AnyObject, withMetadata } from './store.js';
import { prepareCreate, prepareUpdate } from './strategy.js';

/** An object with the given managers as its `managedFields`. */
export function withManagers(object: AnyObject, managers: readonly Manager[]): AnyObject {
  const entries = writeManagers(managers);
  return withMetadata(object, { managedFields: entries.length > 0 ? entries : undefined });
}

/** A built-in kind is encoded from its Go type, so it reads back as it was written. */
function store(
  state: ClusterState,
  resource: Resource,
  written: AnyObject,
  object: AnyObject,
): AnyObject {
  return state.store.collection(resource).put(resource.custom ? written : object, object);
}

/** Stores a new object whose owners are already worked out. */
export function commitCreate(state: ClusterState, route: Route, next: AnyObject): Answer {
  const { resource } = route;
  const written = prepareCreate(resource, next, state.now());
  checkObject(route, written);
  if (state.store.collection(resource).get(written.metadata)) {
    throw alreadyExists({ resource, name: written.metadata.name ?? '' });
  }
  const object = readObject(state, resource, written);
  return {
    status: 201,
    body: route.query.dryRun ? object : store(state, resource, written, object),
  };
}

/** A write that would change nothing but the times of its entries keeps the old ones. */
function withoutIdleTimes(live: AnyObject, next: AnyObject): AnyObject {
  const timeless = (object: AnyObject): AnyObject =>
    withMetadata(object, {
      managedFields: object.metadata.managedFields?.map(({ time, ...entry }) => entry),
    });
  return equalJson(timeless(live), timeless(next)) ? live : next;
}

/** Stores the next version of an object, whose owners are already worked out. */
export function commitUpdate(
  state: ClusterState,
  route: Route,
  live: AnyObject,
  next: AnyObject,
): Answer {
  const { resource, subresource, name = '' } = route;
  const { resourceVersion } = next.metadata;
  if (resourceVersion && resourceVersion !== live.metadata.resourceVersion) {
    const why =
      'the object has been modified; please apply your changes to the latest version and try again';
    throw preconditionFailed({ resource, name }, why);
  }
  const written = withoutIdleTimes(live, prepareUpdate(resource, subresource, live, next));
  checkObject(route, written, live);
  const object = readObject(state, resource, written);
  if (route.query.dryRun) return { status: 200, body: object };
  const isReleased = live.metadata.deletionTimestamp && !object.metadata.finalizers;
  if (!isReleased) return { status: 200, body: store(state, resource, written, object) };
  state.store.collection(resource).remove(route);
  return { status: 200, body: object };
}
