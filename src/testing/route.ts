import { parseJson } from '../internal/exact-json.js';
import type { Resource, Verb } from '../schema/resource.js';
import type { TransportRequest } from '../transport/transport.js';
import { refusal } from './status.js';

/** What a request does. Unlike in RBAC, an apply is told apart from the other patches. */
export type RequestVerb = Verb | 'apply';

/** A request that reached the in-memory cluster. */
export interface RecordedRequest {
  readonly verb: RequestVerb;
  readonly apiVersion: string;
  readonly kind: string;
  /** `undefined` for a cluster-scoped kind, and for a request across all namespaces. */
  readonly namespace: string | undefined;
  /** `undefined` for a request to a collection, which a create is. */
  readonly name: string | undefined;
  readonly subresource: string | undefined;
  /** Such as `fieldManager`, `force`, `dryRun` and `labelSelector`. */
  readonly query: Readonly<Record<string, string>>;
  readonly contentType: string | undefined;
  /** The parsed body, as it was sent. */
  readonly body: unknown;
  /** The HTTP status of the answer, or 0 if the connection was made to fail. */
  readonly status: number;
}

/** A request, taken apart. */
export interface Route extends Omit<RecordedRequest, 'status'> {
  readonly resource: Resource;
  /** The client asks for PartialObjectMetadata. */
  readonly metadataOnly: boolean;
}

const applyType = 'application/apply-patch+yaml';

function verbOf(request: TransportRequest, isOne: boolean, watch: string | null): RequestVerb {
  switch (request.method) {
    case 'GET':
      if (isOne) return 'get';
      return watch === 'true' || watch === '1' ? 'watch' : 'list';
    case 'POST':
      return 'create';
    case 'PUT':
      return 'update';
    case 'PATCH':
      return request.headers['content-type'] === applyType ? 'apply' : 'patch';
    case 'DELETE':
      return isOne ? 'delete' : 'deletecollection';
  }
}

/** Finds the kind and the object that a request addresses. Throws a 404 for an unknown kind. */
export function routeOf(request: TransportRequest, resources: readonly Resource[]): Route {
  const { pathname, searchParams } = new URL(request.path, 'fake://cluster');
  const [root, ...segments] = pathname.slice(1).split('/').map(decodeURIComponent);
  const apiVersion = segments.splice(0, root === 'api' ? 1 : 2).join('/');
  const find = (plural: string | undefined): Resource | undefined =>
    resources.find((known) => known.apiVersion === apiVersion && known.plural === plural);
  // `namespaces/prod/status` is a subresource of a Namespace.
  const isNamespaced = segments[0] === 'namespaces' && find(segments[2])?.scope === 'Namespaced';
  const namespace = isNamespaced ? segments.splice(0, 2)[1] : undefined;
  const [plural, name, subresource] = segments;
  const resource = find(plural);
  if (!resource || (subresource && !resource.subresources.includes(subresource))) {
    throw refusal(404, 'NotFound', `fakeCluster was not given the kind that serves ${pathname}`);
  }
  return {
    resource,
    metadataOnly: request.headers.accept?.includes(';as=PartialObjectMetadata') === true,
    verb: verbOf(request, name !== undefined, searchParams.get('watch')),
    apiVersion,
    kind: resource.kind,
    namespace,
    name,
    subresource,
    query: Object.fromEntries(searchParams),
    contentType: request.headers['content-type'],
    body: request.body === undefined ? undefined : parseJson(request.body),
  };
}
