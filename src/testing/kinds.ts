import { issueAt } from '../fieldpath/path.js';
import { asError } from '../internal/errors.js';
import { lazy } from '../internal/lazy.js';
import { objectMetaSchema } from '../schema/openapi/object-meta.js';
import { readCrd } from '../schema/openapi/read-crd.js';
import { isCrd, type KubeObject, type Resource, splitApiVersion } from '../schema/resource.js';
import type { Schema } from '../schema/schema.js';
import { invalid } from './status.js';

/** What names a kind: a `Resource`, an object or a reference to one. */
export type TypeMeta = Pick<Resource, 'apiVersion' | 'kind'>;

export const namespaceType: TypeMeta = { apiVersion: 'v1', kind: 'Namespace' };
export const crdType: TypeMeta = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
};

export function isNamespace({ apiVersion, kind }: TypeMeta): boolean {
  return kind === namespaceType.kind && apiVersion === namespaceType.apiVersion;
}

/** Whether an object is one of the namespaces that may not be deleted. */
export function isImmortal(object: KubeObject): boolean {
  const { name = '' } = object.metadata;
  return isNamespace(object) && ['default', 'kube-public', 'kube-system'].includes(name);
}

/** What the versions of a kind share, and what its CRD is named: `widgets.example.com`. */
export function groupResource({ apiVersion, plural }: Resource): string {
  return `${plural}.${splitApiVersion(apiVersion).group}`;
}

/** Throws a 422 for a CRD that cannot be served. Any other object passes. */
export function checkDefinition(resource: Resource, object: KubeObject): void {
  if (!isCrd(object)) return;
  const subject = { resource, name: object.metadata.name ?? '' };
  let versions: Resource[];
  try {
    versions = readCrd(object);
  } catch (error) {
    throw invalid(subject, [issueAt(['spec'], asError(error).message)]);
  }
  if (versions.every((version) => groupResource(version) === subject.name)) return;
  const message = 'must be spec.names.plural+"."+spec.group';
  throw invalid(subject, [issueAt(['metadata', 'name'], message)]);
}

const anyObjectSchema: Schema = {
  type: 'object',
  open: true,
  fields: lazy(() => new Map([['metadata', objectMetaSchema]])),
};

function schemalessKind(apiVersion: string, kind: string, plural: string): Resource {
  return {
    apiVersion,
    kind,
    plural,
    scope: 'Namespaced',
    verbs: ['create', 'delete', 'deletecollection', 'get', 'list', 'patch', 'update', 'watch'],
    subresources: [],
    custom: false,
    schema: anyObjectSchema,
  };
}

/** The kinds that a cluster serves. */
export class ServedKinds {
  #all: readonly Resource[];

  /** Leader election and `recordEvent` work without their kinds being given. */
  constructor(given: readonly Resource[]) {
    const missing = [
      schemalessKind('coordination.k8s.io/v1', 'Lease', 'leases'),
      schemalessKind('v1', 'Event', 'events'),
      schemalessKind('events.k8s.io/v1', 'Event', 'events'),
    ].filter((one) => !given.some((r) => r.apiVersion === one.apiVersion && r.kind === one.kind));
    this.#all = [...given, ...missing];
  }

  get all(): readonly Resource[] {
    return this.#all;
  }

  /** The kind in this version, or else in another. */
  find({ apiVersion, kind }: TypeMeta): Resource | undefined {
    const isSameGroup = (other: Resource): boolean =>
      splitApiVersion(other.apiVersion).group === splitApiVersion(apiVersion).group;
    return (
      this.#all.find((other) => other.kind === kind && other.apiVersion === apiVersion) ??
      this.#all.find((other) => other.kind === kind && isSameGroup(other))
    );
  }

  /** The kind that a URL names. */
  at({ apiVersion, plural }: Pick<Resource, 'apiVersion' | 'plural'>): Resource | undefined {
    return this.#all.find((other) => other.plural === plural && other.apiVersion === apiVersion);
  }

  /** Serves what the CRD of a name says, in place of any kind given, or nothing without a CRD. */
  define(name: string, crd: KubeObject | undefined): void {
    const others = this.#all.filter((other) => groupResource(other) !== name);
    this.#all = crd ? [...others, ...readCrd(crd)] : others;
  }
}
