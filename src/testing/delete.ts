import { isObject } from '../internal/json.js';
import type { Resource } from '../schema/resource.js';
import { type Answer, type ClusterState, requireObject } from './cluster-state.js';
import { listAnswer, selectObjects } from './read.js';
import type { Route } from './route.js';
import { detailsOf, preconditionFailed } from './status.js';
import { type AnyObject, withMetadata } from './store.js';

interface DeleteOptions {
  readonly dryRun?: readonly string[];
  readonly preconditions?: { readonly uid?: string; readonly resourceVersion?: string };
}

/** As on the server, a body silences the query, `dryRun` included. */
function optionsOf({ body, query }: Route): DeleteOptions {
  return isObject(body) ? body : { dryRun: query.dryRun ? [query.dryRun] : [] };
}

/** Deletes an object, or marks it and returns it if finalizers hold it. */
function remove(
  state: ClusterState,
  resource: Resource,
  object: AnyObject,
  { dryRun, preconditions }: DeleteOptions,
): AnyObject | undefined {
  const { metadata } = object;
  for (const field of ['uid', 'resourceVersion'] as const) {
    const wanted = preconditions?.[field];
    if (wanted === undefined || wanted === metadata[field]) continue;
    const why = `the ${field} in the precondition (${wanted}) is not the object's`;
    throw preconditionFailed({ resource, name: metadata.name ?? '' }, why);
  }
  const collection = state.store.collection(resource);
  if (!metadata.finalizers?.length) {
    if (!dryRun?.length) collection.remove(metadata);
    return undefined;
  }
  if (metadata.deletionTimestamp) return object;
  const marked = withMetadata(object, {
    deletionTimestamp: state.now(),
    deletionGracePeriodSeconds: 0,
    generation: metadata.generation && metadata.generation + 1,
  });
  return dryRun?.length ? marked : collection.put(marked, marked);
}

export function deleteObject(state: ClusterState, route: Route): Answer {
  const { resource, name = '' } = route;
  const object = requireObject(state, route);
  const details = { ...detailsOf({ resource, name }), uid: object.metadata.uid };
  const success = { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', details };
  return { status: 200, body: remove(state, resource, object, optionsOf(route)) ?? success };
}

export function deleteCollection(state: ClusterState, route: Route): Answer {
  const resourceVersion = String(state.store.revision);
  const objects = selectObjects(state, route);
  for (const object of objects) remove(state, route.resource, object, optionsOf(route));
  return listAnswer(route, objects, { resourceVersion });
}
