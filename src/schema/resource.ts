import { isObject } from '../internal/json.js';
import type { Schema } from './schema.js';

/** What a client can do with a kind. */
export type Verb =
  'create' | 'delete' | 'deletecollection' | 'get' | 'list' | 'patch' | 'update' | 'watch';

/** Whether the objects of a kind live in a namespace. */
export type Scope = 'Namespaced' | 'Cluster';

/** A reference from an object to the object that owns it. */
export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

/** One manager's entry in `metadata.managedFields`. */
export interface ManagedFieldsEntry {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  subresource?: string;
  time?: string;
  fieldsType?: string;
  fieldsV1?: Record<string, unknown>;
}

/** The metadata of an object of any kind. */
export interface KubeMetadata {
  name?: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string | null;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFieldsEntry[];
}

/** An object of any kind. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: KubeMetadata;
}

/** The TypeScript types that belong to a kind. */
export interface ResourceTypes {
  full: KubeObject;
  /** The full type with the fields that a CRD defaults required. Absent if there are none. */
  stored?: unknown;
  apply: object;
  builder: unknown;
  scope: Scope;
  /** A key for each verb and subresource, and `strategic` where strategic merge patches work. */
  supports: object;
}

/** A kind: where it lives on the server, what can be done with it, and its schema. */
export interface Resource<Types extends ResourceTypes = ResourceTypes> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly scope: Types['scope'];
  readonly verbs: readonly Verb[];
  readonly subresources: readonly string[];
  /** Whether a CustomResourceDefinition defines the kind. */
  readonly custom: boolean;
  readonly schema: Schema;
  /** Only for the compiler; never present at run time. */
  readonly '~types'?: Types;
}

/** A kind that has the given verbs or subresources, as in `ResourceWith<'get' | 'status'>`. */
export type ResourceWith<Feature extends string> = Resource<
  ResourceTypes & { supports: Record<Feature, true> }
>;

/**
 * A namespaced kind with the given verbs or subresources, for code that is generic over kinds.
 *
 * @example
 * function read<R extends NamespacedResource<'get'>>(kind: R, name: string): Promise<Stored<R>> {
 *   return client.get(kind, { name, namespace: 'prod' });
 * }
 */
export type NamespacedResource<Feature extends string = never> = Resource<
  ResourceTypes & { scope: 'Namespaced'; supports: Record<Feature, true> }
>;

/** The builder of a kind that has no generated code, as `extract` gives it. */
export interface DynamicBuilder extends Configuration<DynamicResource> {
  /** Merges in fields. */
  with(fields: Readonly<Record<string, unknown>>): this;
  /** Unsets top-level fields. */
  without(...fields: string[]): this;
  /** Merges into `metadata.labels`. */
  withLabels(labels: Readonly<Record<string, string>> | undefined): this;
  /** Merges into `metadata.annotations`. */
  withAnnotations(annotations: Readonly<Record<string, string>> | undefined): this;
}

/** A kind whose schema was read at run time. What it supports is checked at run time too. */
export type DynamicResource = Resource<{
  full: KubeObject & Record<string, unknown>;
  apply: Record<string, unknown>;
  builder: DynamicBuilder;
  scope: Scope;
  supports: Record<Verb | KnownSubresource | 'strategic', true>;
}>;

type KnownSubresource =
  | 'approval'
  | 'binding'
  | 'ephemeralcontainers'
  | 'eviction'
  | 'log'
  | 'resize'
  | 'scale'
  | 'status'
  | 'token';

type TypesOf<R extends Resource> = NonNullable<R['~types']>;

/** The full-object type of a kind. */
export type FullOf<R extends Resource> = TypesOf<R>['full'];

/** The `Apply*` type of a kind. */
export type ApplyOf<R extends Resource> = TypesOf<R>['apply'];

/** The builder type of a kind. */
export type BuilderOf<R extends Resource> = TypesOf<R>['builder'];

/** The verbs and subresources of a kind. */
export type FeatureOf<R extends Resource> = keyof TypesOf<R>['supports'];

// Looked up by scope, since the compiler puts off a conditional type until a generic kind is known.
interface NamespaceOption {
  Namespaced: string | undefined;
  Cluster: never;
}
interface StoredIdentity {
  Namespaced: { name: string; namespace: string; uid: string };
  Cluster: { name: string; namespace?: never; uid: string };
}

/** A full object that came from the server, so that its identity is known to be there. */
export type Stored<R extends Resource> = TypesOf<R>['stored'] &
  FullOf<R> & { metadata: StoredIdentity[R['scope']] };

/** A `namespace` option, which a cluster-scoped kind does not take. */
export type InNamespace<R extends Resource> = {
  readonly namespace?: NamespaceOption[R['scope']];
};

/** One namespace, by default the client's, or all of them. A cluster-scoped kind takes neither. */
export type CollectionScope<R extends Resource> = InNamespace<R> & {
  readonly allNamespaces?: { Namespaced: boolean; Cluster: never }[R['scope']];
};

/** Names one object. Without a namespace, the client's own is used. */
export type Ref<R extends Resource> = { readonly name: string } & InNamespace<R>;

/** An apply configuration that knows its kind. The builder of every kind is one. */
export interface Configuration<R extends Resource = Resource> {
  readonly resource: R;
  /** The configuration as plain data, in a copy that is yours to change. */
  build(): ApplyOf<R> & { metadata: { name: string } };
  /** The same data without the copy, for `JSON.stringify`. Do not change it. */
  toJSON(): unknown;
}

/** The group and the version in an `apiVersion`. The core group's name is empty. */
export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

/** Where an `apiVersion` is served, relative to the server's root: `api/v1` or `apis/apps/v1`. */
export function apiRoot(apiVersion: string): string {
  return `${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
}

/** The generated module of an `apiVersion`: itself, or `core/v1` for the core group. */
export function modulePath(apiVersion: string): string {
  return apiVersion.includes('/') ? apiVersion : `core/${apiVersion}`;
}

/** An object as messages name it, as far as it says who it is: `Service prod/dns`. */
export function describeObject({ kind }: { readonly kind: string }, object: unknown): string {
  const { name, namespace } = isObject(object) && isObject(object.metadata) ? object.metadata : {};
  const place = typeof namespace === 'string' ? namespace : '';
  if (typeof name !== 'string' || name === '') return place ? `${kind} in ${place}` : kind;
  return `${kind} ${place && `${place}/`}${name}`;
}

/** The reference to an object's controller, if it has one. */
export function controllerOf({
  metadata,
}: Pick<KubeObject, 'metadata'>): OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

// Apart from the reader, which loads the pattern engine.

/** Whether a parsed document is a CustomResourceDefinition. */
export function isCrd(document: unknown): boolean {
  return (
    isObject(document) &&
    document.kind === 'CustomResourceDefinition' &&
    String(document.apiVersion).startsWith('apiextensions.k8s.io/')
  );
}

/** `'status'` for a kind that has that subresource. */
export type StatusOf<R extends Resource> = [Resource] extends [R]
  ? 'status'
  : Extract<FeatureOf<R>, 'status'>;
