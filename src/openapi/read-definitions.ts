import { anySchema, lazy, type Schema } from '../schema/schema.js';
import type { WarningHandler } from './api-model.js';
import { correctDefinition } from './corrections.js';
import { metaPackage } from './object-meta.js';
import { type Reading, readSchema } from './read-schema.js';
import { soundSource } from './sound-source.js';
import { apiVersionOf, kindsOf, type SourceSchema } from './source-schema.js';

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
    const shape = correctDefinition(id, readSchema(source, id, { custom: false, resolve, warn }));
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
    const source = soundSource(sources.get(id), (message) => warn(`${id}: ${message}`));
    resolved.set(id, { source, schema: selfEncoding.get(id) ?? read(id, source) });
    return resolved.get(id);
  }
  return resolve;
}
