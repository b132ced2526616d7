import type { OpenAPIV3 } from 'openapi-types';
import { isList, isObject } from '../schema/json.js';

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
