import type { OpenAPIV2, OpenAPIV3 } from 'openapi-types';
import { isObject } from '../schema/json.js';
import type { Scope, Verb } from '../schema/resource.js';
import { apiVersionOf, kindsOf } from './source-schema.js';

type Operation = Pick<OpenAPIV2.OperationObject, 'consumes'> & {
  requestBody?: OpenAPIV3.RequestBodyObject;
  'x-kubernetes-action'?: string;
  'x-kubernetes-group-version-kind'?: unknown;
};

/** What the paths of a document say about one resource. */
interface Endpoint {
  readonly apiVersion: string;
  readonly plural: string;
  kind?: string;
  scope: Scope;
  custom: boolean;
  readonly verbs: Set<Verb>;
  /** The `apiVersion` and `kind` of each subresource's body. */
  readonly subresources: Map<string, { apiVersion: string; kind: string }>;
}

const verbsByAction = new Map<string | undefined, Verb>([
  ['get', 'get'],
  ['list', 'list'],
  ['post', 'create'],
  ['put', 'update'],
  ['patch', 'patch'],
  ['delete', 'delete'],
  ['deletecollection', 'deletecollection'],
  ['watch', 'watch'],
  ['watchlist', 'watch'],
]);

const resourcePath =
  /^\/(?:api|apis\/(?<group>[^/]+))\/(?<version>[^/]+)(?:\/watch(?=\/[^{]))?(?<namespace>\/namespaces\/\{namespace\})?\/(?<plural>[^/{]+)(?:\/\{name\}(?:\/(?<subresource>[^/]+))?)?$/;

function record(endpoint: Endpoint, operation: Operation, subresource: string | undefined): void {
  const verb = verbsByAction.get(operation['x-kubernetes-action']);
  const [body] = kindsOf(operation);
  if (!verb || !body) return;
  if (subresource) {
    endpoint.subresources.set(subresource, { apiVersion: apiVersionOf(body), kind: body.kind });
    return;
  }
  endpoint.kind = body.kind;
  endpoint.verbs.add(verb);
  if (verb !== 'patch') return;
  // Only custom resources lack strategic merge. They can all be watched, but list no watch paths.
  const accepted = operation.consumes ?? Object.keys(operation.requestBody?.content ?? {});
  endpoint.custom =
    accepted.includes('application/merge-patch+json') &&
    !accepted.includes('application/strategic-merge-patch+json');
  if (endpoint.custom) endpoint.verbs.add('watch');
}

/** The resources that the paths of OpenAPI v2 or v3 documents serve. */
export function readPaths(paths: Iterable<readonly [string, unknown]>): Endpoint[] {
  const endpoints = new Map<string, Endpoint>();
  for (const [path, item] of paths) {
    const { group, version, namespace, plural, subresource } =
      resourcePath.exec(path)?.groups ?? {};
    if (!version || !plural || !isObject(item)) continue;
    const apiVersion = apiVersionOf({ group: group ?? '', version });
    const endpoint = endpoints.get(`${apiVersion}/${plural}`) ?? {
      apiVersion,
      plural,
      scope: 'Cluster',
      custom: false,
      verbs: new Set(),
      subresources: new Map(),
    };
    endpoints.set(`${apiVersion}/${plural}`, endpoint);
    if (namespace) endpoint.scope = 'Namespaced';
    for (const operation of Object.values(item)) {
      if (isObject(operation)) record(endpoint, operation, subresource);
    }
  }
  return [...endpoints.values()];
}
