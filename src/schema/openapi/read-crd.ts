import { isList, isObject, type JsonObject } from '../../internal/json.js';
import { lazy } from '../../internal/lazy.js';
import type { DynamicResource, Verb } from '../resource.js';
import type { Schema } from '../schema.js';
import type { WarningHandler } from './api-model.js';
import { type Reading, readResourceFields, readSchema } from './read-schema.js';

const verbs: readonly Verb[] = [
  'create',
  'delete',
  'deletecollection',
  'get',
  'list',
  'patch',
  'update',
  'watch',
];

const dnsLabel = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const nameRules = {
  label: new RegExp(`^${dnsLabel}$`),
  group: new RegExp(`^${dnsLabel}(\\.${dnsLabel})*$`),
  kind: /^[a-z]([-a-z0-9]*[a-z0-9])?$/i,
  scope: /^(Namespaced|Cluster)$/,
};

const objectAt = (parent: JsonObject, name: string): JsonObject =>
  isObject(parent[name]) ? parent[name] : {};

/** Reads the root schema of a custom resource. Without one, the kind keeps any field. */
export function readCustomSchema(
  source: unknown,
  name: string,
  options: Pick<Reading, 'warn' | 'ignoresValidations'>,
): Schema {
  const written = isObject(source) ? source : { 'x-kubernetes-preserve-unknown-fields': true };
  const reading = { custom: true, resolve: () => undefined, ...options };
  // The kind itself fixes these two, whatever its schema says of them.
  const { apiVersion, kind, ...properties } = objectAt(written, 'properties');
  const root = readSchema({ ...written, type: 'object', properties: {} }, name, reading);
  const location = { path: () => name, branch: false };
  return { ...root, fields: lazy(() => readResourceFields(properties, location, reading)) };
}

/** A deprecated version says so in its description, as a deprecated field does. */
function withDeprecation(schema: Schema, { deprecated, deprecationWarning }: JsonObject): Schema {
  if (deprecated !== true) return schema;
  const reason =
    typeof deprecationWarning === 'string' ? deprecationWarning : 'use a newer version.';
  const description = `${schema.description ?? ''}\n\nDeprecated: ${reason}`.trim();
  return { ...schema, description };
}

/**
 * Reads each served version of a CustomResourceDefinition, `v1` or `v1beta1`. Throws if the CRD
 * does not say what and where its kind is; an odd schema only gives warnings.
 */
export function readCrd(crd: unknown, warn: WarningHandler = () => undefined): DynamicResource[] {
  const root = isObject(crd) ? crd : {};
  const spec = objectAt(root, 'spec');
  const names = objectAt(spec, 'names');
  const checked = (path: string, value: unknown, rule: RegExp): string => {
    if (typeof value === 'string' && value.length <= 253 && rule.test(value)) return value;
    const { name } = objectAt(root, 'metadata');
    const subject = typeof name === 'string' ? `the CRD ${JSON.stringify(name)}` : 'a CRD';
    throw new Error(`${subject} has ${value === undefined ? 'no' : 'an invalid'} ${path}`);
  };
  const group = checked('spec.group', spec.group, nameRules.group);
  const kind = checked('spec.names.kind', names.kind, nameRules.kind);
  const plural = checked('spec.names.plural', names.plural, nameRules.label);
  const scope = checked('spec.scope', spec.scope ?? 'Namespaced', nameRules.scope);

  // v1beta1 may name one version, and give one schema and one set of subresources for all.
  const listed = isList(spec.versions) && spec.versions.length > 0 ? spec.versions : undefined;
  const versions = listed?.filter(isObject) ?? [{ name: spec.version, served: true }];
  return versions
    .filter(({ served }) => served !== false)
    .map((version): DynamicResource => {
      const apiVersion = `${group}/${checked('spec.versions[].name', version.name, nameRules.label)}`;
      const source =
        objectAt(version, 'schema').openAPIV3Schema ?? objectAt(spec, 'validation').openAPIV3Schema;
      const name = `${kind} (${apiVersion})`;
      if (!isObject(source)) warn(`${name}: it has no schema, so any field is allowed`);
      const offered = { ...objectAt(spec, 'subresources'), ...objectAt(version, 'subresources') };
      return {
        apiVersion,
        kind,
        plural,
        scope: scope === 'Cluster' ? scope : 'Namespaced',
        verbs,
        subresources: ['scale', 'status'].filter((subresource) => isObject(offered[subresource])),
        custom: true,
        schema: withDeprecation(readCustomSchema(source, name, { warn }), version),
      };
    });
}
