import type { OpenAPIV3 } from 'openapi-types';
import { isList, isObject, type JsonObject } from '../../internal/json.js';

/** An entry of `x-kubernetes-group-version-kind`. */
interface GroupVersionKind {
  group: string;
  version: string;
  kind: string;
}

type Nested = 'properties' | 'additionalProperties' | 'allOf' | 'anyOf' | 'oneOf' | 'not';

/** A schema as OpenAPI v2, OpenAPI v3 and CRDs write it, with Kubernetes' extensions. */
export interface SourceSchema
  extends
    Omit<OpenAPIV3.NonArraySchemaObject, 'type' | Nested>,
    Partial<Pick<OpenAPIV3.ReferenceObject, '$ref'>> {
  type?: OpenAPIV3.NonArraySchemaObjectType | OpenAPIV3.ArraySchemaObjectType;
  properties?: Record<string, SourceSchema>;
  additionalProperties?: SourceSchema | boolean;
  items?: SourceSchema;
  allOf?: SourceSchema[];
  anyOf?: SourceSchema[];
  oneOf?: SourceSchema[];
  not?: SourceSchema;
  'x-kubernetes-embedded-resource'?: boolean;
  'x-kubernetes-group-version-kind'?: unknown;
  'x-kubernetes-int-or-string'?: boolean;
  'x-kubernetes-list-map-keys'?: string[];
  'x-kubernetes-list-type'?: string;
  'x-kubernetes-map-type'?: string;
  'x-kubernetes-patch-merge-key'?: string;
  'x-kubernetes-patch-strategy'?: string;
  'x-kubernetes-preserve-unknown-fields'?: boolean;
  'x-kubernetes-validations'?: JsonObject[];
}

/** The id of the definition that a schema refers to. v3 wraps most references in an `allOf`. */
export function referenceOf(source: SourceSchema): string | undefined {
  const reference = source.$ref ?? (source.allOf?.length === 1 ? source.allOf[0]?.$ref : undefined);
  // The ids of aggregated APIs are often Go import paths, whose slashes a JSON pointer escapes.
  return reference
    ?.slice(reference.lastIndexOf('/') + 1)
    .replaceAll('~1', '/')
    .replaceAll('~0', '~');
}

/** The kinds that a definition or an operation stands for. A malformed entry names none. */
export function kindsOf(owner: {
  'x-kubernetes-group-version-kind'?: unknown;
}): GroupVersionKind[] {
  const named = owner['x-kubernetes-group-version-kind'];
  return (isList(named) ? named : [named]).filter(
    (entry): entry is GroupVersionKind =>
      isObject(entry) && typeof entry.version === 'string' && typeof entry.kind === 'string',
  );
}

/** The `apiVersion` of a group and version. */
export function apiVersionOf({ group, version }: Omit<GroupVersionKind, 'kind'>): string {
  return group ? `${group}/${version}` : version;
}

type Expectation = readonly [what: string, test: (value: unknown) => boolean];

const oneOf = (...values: string[]): Expectation => [
  `one of ${values.join(', ')}`,
  (value) => values.includes(value as string),
];
const text: Expectation = ['a string', (value) => typeof value === 'string'];
const flag: Expectation = ['a boolean', (value) => typeof value === 'boolean'];
const number: Expectation = [
  'a number',
  (value) => Number.isFinite(value) || typeof value === 'bigint',
];
const names: Expectation = ['a list of strings', (value) => isList(value) && value.every(text[1])];
const schema: Expectation = ['one schema', isObject];
const schemas: Expectation = [
  'a list of schemas',
  (value) => isList(value) && value.every(isObject),
];
const rules: Expectation = [
  'a list of rules',
  (value) => isList(value) && value.every((entry) => isObject(entry) && text[1](entry.rule)),
];

const expectations = new Map<string, Expectation>([
  ['type', oneOf('array', 'boolean', 'integer', 'number', 'object', 'string')],
  ['$ref', text],
  ['description', text],
  ['format', text],
  ['pattern', text],
  ['enum', ['a list', isList]],
  ['nullable', flag],
  ['exclusiveMinimum', flag],
  ['exclusiveMaximum', flag],
  ['minimum', number],
  ['maximum', number],
  ['multipleOf', number],
  ['minLength', number],
  ['maxLength', number],
  ['minItems', number],
  ['maxItems', number],
  ['minProperties', number],
  ['maxProperties', number],
  ['required', names],
  ['properties', ['an object', isObject]],
  ['additionalProperties', ['a schema or a boolean', (value) => isObject(value) || flag[1](value)]],
  ['items', schema],
  ['not', schema],
  ['allOf', schemas],
  ['anyOf', schemas],
  ['oneOf', schemas],
  ['x-kubernetes-embedded-resource', flag],
  ['x-kubernetes-int-or-string', flag],
  ['x-kubernetes-preserve-unknown-fields', flag],
  ['x-kubernetes-list-map-keys', names],
  ['x-kubernetes-list-type', oneOf('atomic', 'map', 'set')],
  ['x-kubernetes-map-type', oneOf('atomic', 'granular')],
  ['x-kubernetes-patch-merge-key', text],
  ['x-kubernetes-patch-strategy', text],
  ['x-kubernetes-validations', rules],
]);

/**
 * One level of a schema without its malformed keywords, each of which is reported. A null keyword
 * is an absent one, as it is for the server.
 */
export function sanitizeSchema(value: unknown, warn: (message: string) => void): SourceSchema {
  if (!isObject(value)) {
    warn('the schema is not an object, so any value is allowed');
    return {};
  }
  let sound = value;
  for (const keyword of Object.keys(value)) {
    const entry = value[keyword];
    const expectation = expectations.get(keyword);
    if (entry !== null && (!expectation || expectation[1](entry))) continue;
    if (entry !== null) warn(`"${keyword}" is ignored, since it is not ${expectation?.[0] ?? ''}`);
    sound = { ...sound, [keyword]: undefined };
  }
  return sound;
}
