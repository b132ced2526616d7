import { parseJson } from '../internal/exact-json.js';
import type { Resource, Verb } from '../schema/resource.js';
import type { TransportRequest } from '../transport/transport.js';
import { badRequest } from './status.js';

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

/** What a request says by itself, whether or not its kind is served. */
export interface RequestInfo extends Omit<RecordedRequest, 'kind' | 'status'> {
  readonly plural: string;
  /** The client asks for PartialObjectMetadata. */
  readonly metadataOnly: boolean;
}

/** A request to a kind that is served. */
export interface Route extends RequestInfo {
  readonly resource: Resource;
  readonly kind: string;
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

function parseBody({ body }: TransportRequest): unknown {
  try {
    return body === undefined ? undefined : parseJson(body);
  } catch {
    throw badRequest('fakeCluster reads only JSON bodies');
  }
}

/** Takes a request apart. Gives `undefined` if its path names no kind, as `/version` does. */
export function parseRequest(request: TransportRequest): RequestInfo | undefined {
  const { pathname, searchParams } = new URL(request.path, 'fake://cluster');
  const [root, ...segments] = pathname.slice(1).split('/').map(decodeURIComponent);
  const apiVersion = segments.splice(0, root === 'api' ? 1 : 2).join('/');
  // `namespaces/prod/status` is a subresource of a Namespace.
  const isNamespaced =
    segments[0] === 'namespaces' && !['status', 'finalize', undefined].includes(segments[2]);
  const namespace = isNamespaced ? segments.splice(0, 2)[1] : undefined;
  const [plural, name, subresource] = segments;
  if (!plural || (root !== 'api' && root !== 'apis')) return undefined;
  return {
    verb: verbOf(request, name !== undefined, searchParams.get('watch')),
    apiVersion,
    plural,
    namespace,
    name,
    subresource,
    query: Object.fromEntries(searchParams),
    contentType: request.headers['content-type'],
    metadataOnly: request.headers.accept?.includes(';as=PartialObjectMetadata') === true,
    body: parseBody(request),
  };
}
