import type { ApplyOf, FeatureOf, FullOf, Resource } from '../schema/resource.js';
import type { JsonPatchBuilder, TypedOperation } from './json/builder.js';
import type { JsonPatchOperation } from './json/operation.js';
import type { Scale, ScaleFields } from './scale.js';

/** Keys of your own in a CRD's schema, which `patchObject` keeps and a server does not. */
interface Extensions {
  readonly [name: `x-${string}`]: unknown;
}

/** An RFC 7386 merge patch for a type: objects merge, lists are replaced, and `null` deletes. */
export type MergePatch<T> = T extends readonly (infer Item)[]
  ? readonly Item[]
  : T extends object
    ? { readonly [Name in keyof T as Name & string]: MergePatch<T[Name]> | null | undefined }
    : T;

interface ObjectDirectives<Name> {
  /** `replace` drops what the patch leaves out. `delete` removes a list item or empties an object. */
  readonly $patch?: 'replace' | 'delete';
  /** Removes every field but these. */
  readonly $retainKeys?: readonly Name[];
}

type ListDirective<Name extends string, List> = List extends readonly (infer Item)[]
  ? `$setElementOrder/${Name}` | (Item extends object ? never : `$deleteFromPrimitiveList/${Name}`)
  : never;

type StrategicObject<T> = {
  readonly [Name in keyof T as Name & string]:
    | StrategicPatch<T[Name]>
    | (string extends Name ? 'replace' | 'delete' : never)
    | null
    | undefined;
} & {
  readonly [Name in keyof T & string as ListDirective<Name, T[Name]>]?: StrategicPatch<T[Name]>;
} & ObjectDirectives<keyof T & string>;

/** A strategic merge patch for a type: like a merge patch, but with keyed lists and directives. */
export type StrategicPatch<T> = T extends readonly (infer Item)[]
  ? readonly (Item extends object ? StrategicPatch<Item> | { readonly $patch: 'replace' } : Item)[]
  : T extends object
    ? StrategicObject<T> | ('$schema' extends keyof T ? StrategicObject<T> & Extensions : never)
    : T;

/** An RFC 6902 JSON Patch: raw operations, or a function that makes typed ones. */
export type JsonPatch<T> =
  | readonly JsonPatchOperation[]
  | ((patch: JsonPatchBuilder<T>) => readonly (TypedOperation | JsonPatchOperation)[]);

/** Exactly one of the three forms. */
type OneForm<Merge, Strategic, Json> =
  | { readonly merge: Merge; readonly strategic?: never; readonly json?: never }
  | { readonly strategic: Strategic; readonly merge?: never; readonly json?: never }
  | { readonly json: Json; readonly merge?: never; readonly strategic?: never };

/** The subresources of a kind that take patches. */
export type PatchSubresource<R extends Resource> = FeatureOf<R> &
  ('status' | 'scale' | 'approval' | 'ephemeralcontainers' | 'resize');

type FieldsOf<R extends Resource, Subresource> = Subresource extends 'scale'
  ? ScaleFields
  : ApplyOf<R>;

/** A patch for `client.patch`: `{ merge }`, `{ json }` or, for a built-in kind, `{ strategic }`. */
export type Patch<R extends Resource, Subresource = undefined> = OneForm<
  MergePatch<FieldsOf<R, Subresource>>,
  'strategic' extends FeatureOf<R>
    ? StrategicPatch<FieldsOf<R, Subresource>>
    : { readonly 'custom resources take { merge } or { json }, or use apply': never },
  JsonPatch<Subresource extends 'scale' ? Scale : FullOf<R>>
>;

/** A patch for `patchObject`, where custom resources take strategic patches too. */
export type OfflinePatch<R extends Resource> = OneForm<
  MergePatch<ApplyOf<R>>,
  StrategicPatch<ApplyOf<R>>,
  JsonPatch<FullOf<R>>
>;

/**
 * Lists to merge by a key of your choice in a strategic patch: `{ 'spec.versions': 'name' }`. A path
 * passes through lists without naming an item, and a key may have several fields.
 */
export type MergeKeys = Readonly<Record<string, string | readonly string[]>>;
