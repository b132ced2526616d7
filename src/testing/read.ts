import { selectorMatcher } from '../client/selectors.js';
import { ValidationError } from '../internal/errors.js';
import { type Answer, atVersion, type ClusterState, requireObject } from './cluster-state.js';
import type { Route } from './route.js';
import { badRequest } from './status.js';
import type { AnyObject } from './store.js';

/** Tests an object against the namespace and both selectors of a request to a collection. */
export function selectionOf({ resource, query, namespace }: Route): (object: AnyObject) => boolean {
  try {
    const matches = selectorMatcher(resource, query);
    return (object) =>
      (namespace === undefined || object.metadata.namespace === namespace) && matches(object);
  } catch (error) {
    throw error instanceof ValidationError ? badRequest(error.issues[0]?.message ?? '') : error;
  }
}

/** The stored objects among which a request to a collection selects, as they were at a revision. */
function candidates(
  { store }: ClusterState,
  route: Route,
  revision?: number,
): readonly AnyObject[] {
  const { resource, namespace, query } = route;
  const collection = store.collection(resource);
  // A wait lists one object by its name, which must not cost a sort of all the others.
  const [, name] = /^metadata\.name=([^,=\\]+)$/.exec(query.fieldSelector ?? '') ?? [];
  const isOne = name !== undefined && (namespace !== undefined || resource.scope === 'Cluster');
  return isOne
    ? [collection.get({ namespace, name }) ?? []].flat()
    : collection.list(route, revision);
}

/** The objects that a request to a collection selects. */
export function selectObjects(state: ClusterState, route: Route): AnyObject[] {
  return candidates(state, route)
    .map((object) => atVersion(route.resource, object))
    .filter(selectionOf(route));
}

/** An object whole, or only its metadata if that is what the request accepts. */
export function inRequestedForm({ metadataOnly }: Route, object: AnyObject): AnyObject {
  const { metadata } = object;
  return metadataOnly
    ? { kind: 'PartialObjectMetadata', apiVersion: 'meta.k8s.io/v1', metadata }
    : object;
}

/** A list as the server sends it: the items of a built-in kind lack `apiVersion` and `kind`. */
export function listAnswer(route: Route, objects: AnyObject[], metadata: object): Answer {
  const { kind, apiVersion } = inRequestedForm(route, { ...route, metadata: {} });
  const items =
    route.resource.custom || route.metadataOnly
      ? objects.map((object) => inRequestedForm(route, object))
      : objects.map(({ apiVersion, kind, ...item }) => item);
  return { status: 200, body: { kind: `${kind}List`, apiVersion, metadata, items } };
}

export function getObject(state: ClusterState, route: Route): Answer {
  return { status: 200, body: inRequestedForm(route, requireObject(state, route)) };
}

/** One page of a list. All the pages of a list show the same moment. */
export function listObjects(state: ClusterState, route: Route): Answer {
  const { limit, continue: token } = route.query;
  const position = /^(\d+)-(\d+)$/.exec(token || `${state.store.revision}-0`);
  if (!position) throw badRequest('continue key is not valid');
  const [revision, start] = [Number(position[1]), Number(position[2])];
  const [stored, isSelected] = [candidates(state, route, revision), selectionOf(route)];
  const pageSize = Number(limit) > 0 ? Number(limit) : Infinity;
  const page: AnyObject[] = [];
  let end = start;
  for (; end < stored.length; end++) {
    const object = atVersion(route.resource, stored[end] as AnyObject);
    if (!isSelected(object)) continue;
    if (page.length === pageSize) break;
    page.push(object);
  }
  return listAnswer(route, page, {
    resourceVersion: String(revision),
    ...(end < stored.length && { continue: `${revision}-${end}` }),
  });
}
