import type { Resource } from '../schema/resource.js';
import { type Answer, atVersion, type ClusterState } from './cluster-state.js';
import type { Route } from './route.js';
import { selectionOf } from './selectors.js';
import { badRequest } from './status.js';
import type { AnyObject } from './store.js';

/** The objects that a request to a collection selects, as they were at a revision. */
export function selectObjects(state: ClusterState, route: Route, revision?: number): AnyObject[] {
  const { resource } = route;
  const objects = state.store.collection(resource).list(revision);
  return objects.map((object) => atVersion(resource, object)).filter(selectionOf(route));
}

/** A list as the server sends it: the items of a built-in kind lack `apiVersion` and `kind`. */
export function listAnswer(resource: Resource, objects: AnyObject[], metadata: object): Answer {
  const items = resource.custom ? objects : objects.map(({ apiVersion, kind, ...item }) => item);
  const body = { kind: `${resource.kind}List`, apiVersion: resource.apiVersion, metadata, items };
  return { status: 200, body };
}

/** One page of a list. All the pages of a list show the same moment. */
export function listObjects(state: ClusterState, route: Route): Answer {
  const { limit, continue: token } = route.query;
  const position = /^(\d+)-(\d+)$/.exec(token || `${state.store.revision}-0`);
  if (!position) throw badRequest('continue key is not valid');
  const [revision, start] = [Number(position[1]), Number(position[2])];
  const objects = selectObjects(state, route, revision);
  const end = start + (Number(limit) || objects.length);
  return listAnswer(route.resource, objects.slice(start, end), {
    resourceVersion: String(revision),
    ...(end < objects.length && { continue: `${revision}-${end}` }),
  });
}
