import type { Configuration, KubeMetadata, OwnerReference, Resource } from '../schema/resource.js';

/** What names one item of a list, or one entry of a map. */
type ItemOf<Value> = Value extends readonly (infer Item)[]
  ? Item extends object
    ? Partial<Item> | string | number
    : Item
  : Value extends object
    ? string
    : never;

declare const builder: unique symbol;

/** Keeps a builder out of a literal, with an error that says what to do. */
export interface NotBuilder {
  readonly [builder]?: never;
}

/** The same data, with lists that can be changed. */
type Writable<Data> = Data extends object
  ? { -readonly [Key in keyof Data]: Writable<Data[Key]> }
  : Data;

/** What every builder can do. A builder never changes: each method returns a new one. */
export interface Builder<Data> {
  /** Only for the compiler; never present at run time. */
  readonly [builder]?: 'A literal holds plain data, so call build() on this builder.';
  /** The configuration as plain data, in a copy that is yours to change. */
  build(): Data;
  /** The same data without the copy, for `JSON.stringify`. Do not change it. */
  toJSON(): unknown;
  /** Merges in several fields at once, among them any that the schema does not declare. */
  with(fields: Partial<Data> & NotWhole): this;
  /** Unsets fields, so that the configuration no longer mentions them. */
  without(...fields: (keyof Data & string)[]): this;
  /**
   * Removes one item of a list or one entry of a map. A field that this empties is unset.
   *
   * @example
   * container.withoutItem('env', 'DEBUG').withoutItem('ports', { containerPort: 53, protocol: 'UDP' });
   */
  withoutItem<Field extends keyof Data & string>(field: Field, item: ItemOf<Data[Field]>): this;
}

/** An object that can own others. It must have come from the server, which gives it its `uid`. */
export interface Owner {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: Readonly<Pick<KubeMetadata, 'name' | 'namespace' | 'uid'>>;
}

/** Setters for the common parts of `metadata`, on every builder whose type has one. */
export interface MetadataShortcuts {
  /** Sets `metadata.name`. */
  withName(name: string): this;
  /** Merges into `metadata.labels`. */
  withLabels(labels: Readonly<Record<string, string>> | undefined): this;
  /** Merges into `metadata.annotations`. */
  withAnnotations(annotations: Readonly<Record<string, string>> | undefined): this;
  /** Adds to `metadata.finalizers`. */
  withFinalizers(...finalizers: string[]): this;
  /** Adds to `metadata.ownerReferences`, replacing any reference with the same `uid`. */
  withOwnerReferences(...references: OwnerReference[]): this;
  /** Makes `owner` this object's controller. An object with no namespace gets the owner's. */
  withController(owner: Owner): this;
}

/** The builder of a kind, which `client.apply` takes. */
export interface KindBuilder<R extends Resource, Data> extends Builder<Data>, MetadataShortcuts {
  /** The configuration as plain data, in a copy that is yours to change. It has its name. */
  build(): Data & Writable<Data> & { apiVersion: string; kind: string; metadata: { name: string } };
  /** The kind that this builds. */
  readonly resource: Configuration<R>['resource'];
}

/** What the setter of a nested type takes: a literal or a builder to merge in, or an edit. */
export type Input<Data, B> = Data | B | ((builder: B) => B) | undefined;

declare const whole: unique symbol;

/** Marks a full object and its `spec` for the compiler. Nothing of it exists at run time. */
export interface Whole {
  readonly [whole]?: 'A whole object would claim every field. Apply only your own, or use extract().';
}

/** Keeps a full object and its `spec` out of an apply configuration. */
export interface NotWhole {
  readonly [whole]?: never;
}

/** No value has this type. Its name is what the compiler shows. */
interface SetByTheServerSoUseExtractForFetchedObjects {
  readonly [whole]: never;
}

/** Keeps the metadata that the server writes out of the root of an apply configuration. */
export interface NoServerMetadata {
  creationTimestamp?: SetByTheServerSoUseExtractForFetchedObjects;
  deletionGracePeriodSeconds?: SetByTheServerSoUseExtractForFetchedObjects;
  deletionTimestamp?: SetByTheServerSoUseExtractForFetchedObjects;
  generation?: SetByTheServerSoUseExtractForFetchedObjects;
  managedFields?: SetByTheServerSoUseExtractForFetchedObjects;
  selfLink?: SetByTheServerSoUseExtractForFetchedObjects;
}

/** The verbs and subresources of a kind, as keys. */
export type Supports<Feature extends string> = Record<Feature, true>;
