import type { OpenAPIV2, OpenAPIV3 } from 'openapi-types';
import { isObject } from '../schema/json.js';
import type { DynamicResource } from '../schema/resource.js';
import type { Definition } from '../schema/schema.js';
import type { ApiModel, WarningHandler } from './api-model.js';
import { readCustomSchema } from './read-crd.js';
import { definitionResolver } from './read-definitions.js';
import { readPaths } from './read-paths.js';
import { apiVersionOf, kindsOf, type SourceSchema } from './source-schema.js';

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
  const resources: DynamicResource[] = [];
  const definitions = new Set<Definition>();

  for (const endpoint of readPaths(readable.flatMap(({ paths }) => Object.entries(paths ?? {})))) {
    const { apiVersion, kind, plural, scope, custom } = endpoint;
    if (!kind) continue;
    const id = ids.get(`${apiVersion} ${kind}`) ?? '';
    if (!id) warn(`${kind} (${apiVersion}): it has no schema, so any field is allowed`);
    const schema =
      (custom ? undefined : resolve(id)?.schema) ??
      readCustomSchema(sources.get(id), `${kind} (${apiVersion})`, warn);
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
