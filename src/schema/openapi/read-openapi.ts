import type { OpenAPIV2, OpenAPIV3 } from 'openapi-types';
import { isObject } from '../../internal/json.js';
import { lazy } from '../../internal/lazy.js';
import type { DynamicResource, Scope, Verb } from '../resource.js';
import { anySchema, type Definition, type Schema } from '../schema.js';
import type { ApiModel, WarningHandler } from './api-model.js';
import { correctDefinition } from './corrections.js';
import { metaPackage } from './object-meta.js';
import { readCustomSchema } from './read-crd.js';
import { type Reading, readSchema } from './read-schema.js';
import { apiVersionOf, kindsOf, sanitizeSchema, type SourceSchema } from './source-schema.js';

const extensions = 'io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1';

const packageOf = (id: string): string => id.slice(0, Math.max(id.lastIndexOf('.'), 0));

/** The Go types that encode themselves, which their published schemas describe only in part. */
function selfEncodingTypes(resolve: Reading['resolve']): Map<string, Schema> {
  const props = (): Schema => resolve(`${extensions}.JSONSchemaProps`)?.schema ?? anySchema;
  const propsOr = (other: () => Schema): Schema => ({
    type: 'any',
    alternatives: () => [props(), other()],
  });
  const listOf = (items: Schema): Schema => ({ type: 'list', items });
  return new Map<string, Schema>([
    ['io.k8s.apimachinery.pkg.api.resource.Quantity', { type: 'quantity' }],
    ['io.k8s.apimachinery.pkg.util.intstr.IntOrString', { type: 'int-or-string' }],
    ['io.k8s.apimachinery.pkg.runtime.RawExtension', { type: 'any', atomic: true }],
    [`${metaPackage.id}.Time`, { type: 'string', format: 'time' }],
    [`${metaPackage.id}.MicroTime`, { type: 'string', format: 'micro-time' }],
    [`${metaPackage.id}.FieldsV1`, { type: 'object', open: true }],
    [`${extensions}.JSON`, anySchema],
    [`${extensions}.JSONSchemaPropsOrArray`, propsOr(() => listOf(props()))],
    [`${extensions}.JSONSchemaPropsOrBool`, propsOr(() => ({ type: 'boolean' }))],
    [`${extensions}.JSONSchemaPropsOrStringArray`, propsOr(() => listOf({ type: 'string' }))],
  ]);
}

/** The API of each Go package, as its kinds tell. */
function packageApis(sources: ReadonlyMap<string, SourceSchema>): Map<string, string> {
  const apis = new Map<string, string>();
  for (const [id, source] of sources) {
    const [kind, other] = kindsOf(source);
    if (kind && !other) apis.set(packageOf(id), apiVersionOf(kind));
  }
  return apis.set(metaPackage.id, metaPackage.apiVersion).set('io.k8s.api.core.v1', 'v1');
}

/** The API of a package that a document refers to without holding any of its kinds. */
function guessApi(packageId: string): string {
  // An id may be any text, and the result names a file.
  const dotted = packageId.match(/\w[\w-]*/g)?.join('.') ?? '';
  const [, group, version] = /^io\.k8s\.api\.(\w+)\.(\w+)$/.exec(dotted) ?? [];
  if (group && version) return `${group}.k8s.io/${version}`;
  return dotted.includes('.') ? dotted.replace(/\.([^.]*)$/, '/$1') : 'definitions/v1';
}

/** Resolves the named types of OpenAPI documents, reading each once and only when it is asked for. */
export function definitionResolver(
  sources: ReadonlyMap<string, SourceSchema>,
  warn: WarningHandler,
): Reading['resolve'] {
  const resolved = new Map<string, ReturnType<Reading['resolve']>>();
  const selfEncoding = selfEncodingTypes(resolve);
  const apis = lazy(() => packageApis(sources));

  function read(id: string, source: SourceSchema): Schema {
    const shape = correctDefinition(
      id,
      readSchema(source, id, { custom: false, resolve, warn }),
      source.properties,
    );
    const isMap = shape.values && !shape.fields;
    if (shape.type !== 'object' || isMap || shape.definition) return shape;
    const schema: Schema = {
      ...shape,
      definition: {
        id,
        apiVersion: apis().get(packageOf(id)) ?? guessApi(packageOf(id)),
        get schema() {
          return schema;
        },
      },
    };
    return schema;
  }

  function resolve(id: string): ReturnType<Reading['resolve']> {
    if (resolved.has(id) || !sources.has(id)) return resolved.get(id);
    // A type that holds itself other than through a field stays unresolved.
    resolved.set(id, undefined);
    const source = sanitizeSchema(sources.get(id), (message) => warn(`${id}: ${message}`));
    resolved.set(id, { source, schema: selfEncoding.get(id) ?? read(id, source) });
    return resolved.get(id);
  }
  return resolve;
}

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

type Document = Partial<
  Pick<OpenAPIV2.Document, 'definitions'> & Pick<OpenAPIV3.Document, 'components' | 'paths'>
>;

/** Whether a parsed document is OpenAPI v2 or v3. */
export function isOpenApi(document: unknown): boolean {
  return isObject(document) && ('swagger' in document || 'openapi' in document);
}

function sourcesOf(documents: readonly Document[]): Map<string, SourceSchema> {
  const entries = documents.flatMap(({ definitions, components }) =>
    Object.entries<unknown>(definitions ?? components?.schemas ?? {}),
  );
  return new Map(entries.filter((entry): entry is [string, SourceSchema] => isObject(entry[1])));
}

/** The id of each kind's definition, by `<apiVersion> <kind>`. */
function kindIds(sources: ReadonlyMap<string, SourceSchema>): Map<string, string> {
  const ids = new Map<string, string>();
  for (const [id, source] of sources) {
    for (const kind of kindsOf(source)) ids.set(`${apiVersionOf(kind)} ${kind.kind}`, id);
  }
  return ids;
}

/**
 * Reads the kinds of a server's OpenAPI v2 document, or of some of its v3 documents. It is cheap:
 * a type is read when it is first used.
 */
export function readOpenApi(
  documents: readonly unknown[],
  warn: WarningHandler = () => undefined,
): ApiModel {
  const readable: Document[] = documents.filter(isObject);
  const sources = sourcesOf(readable);
  const ids = kindIds(sources);
  const resolve = definitionResolver(sources, warn);
  const isFromV3 = (id: string): boolean =>
    readable.some(({ components }) => components?.schemas?.[id] === sources.get(id));
  const resources: DynamicResource[] = [];
  const definitions = new Set<Definition>();

  for (const endpoint of readPaths(readable.flatMap(({ paths }) => Object.entries(paths ?? {})))) {
    const { apiVersion, kind, plural, scope, custom } = endpoint;
    if (!kind) continue;
    const id = ids.get(`${apiVersion} ${kind}`) ?? '';
    if (!id) warn(`${kind} (${apiVersion}): it has no schema, so any field is allowed`);
    const schema =
      (custom ? undefined : resolve(id)?.schema) ??
      readCustomSchema(sources.get(id), `${kind} (${apiVersion})`, {
        warn,
        ignoresValidations: !isFromV3(id),
      });
    const verbs = [...endpoint.verbs].sort();
    const subresources = [...endpoint.subresources.keys()].sort();
    resources.push({ apiVersion, kind, plural, scope, verbs, subresources, custom, schema });

    for (const body of custom ? [] : endpoint.subresources.values()) {
      const bodyId = ids.get(`${body.apiVersion} ${body.kind}`) ?? id;
      const definition = bodyId === id ? undefined : resolve(bodyId)?.schema.definition;
      if (definition) definitions.add(definition);
    }
  }
  return { resources, definitions: [...definitions] };
}
