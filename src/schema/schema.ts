/**
 * What a value is on the wire. `any` is any JSON value, `int-or-string` is Kubernetes' IntOrString,
 * and `quantity` is a built-in Quantity: written as a string or a number, read as a string.
 */
export type SchemaType =
  | 'any'
  | 'boolean'
  | 'integer'
  | 'number'
  | 'string'
  | 'int-or-string'
  | 'quantity'
  | 'list'
  | 'object';

/** A regular expression in Go's syntax. */
export interface Pattern {
  readonly source: string;
  /** Whether the expression matches anywhere in the text. */
  test(text: string): boolean;
}

/** Rules that a value of the right type must also meet. They mean what they mean in OpenAPI v3. */
export interface Constraints {
  readonly enum?: readonly unknown[];
  readonly minimum?: number;
  readonly maximum?: number;
  readonly exclusiveMinimum?: boolean;
  readonly exclusiveMaximum?: boolean;
  readonly multipleOf?: number;
  readonly minLength?: number;
  readonly maxLength?: number;
  readonly pattern?: Pattern;
  readonly minItems?: number;
  readonly maxItems?: number;
  readonly minProperties?: number;
  readonly maxProperties?: number;
  readonly required?: readonly string[];
  /**
   * Branches only add rules. They mostly have the type `any`, may still hold `fields` or `items`,
   * and never make a field known or unknown.
   */
  readonly allOf?: readonly Schema[];
  readonly anyOf?: readonly Schema[];
  readonly oneOf?: readonly Schema[];
  readonly not?: Schema;
}

/** How server-side apply merges a value and records its owners. */
export interface ApplyRules {
  /** An object, or an `any` value, that is replaced whole and has one set of owners. */
  readonly atomic?: boolean;
  /** A list without a type is atomic. */
  readonly listType?: 'set' | 'map';
  /** The fields that identify an item of a `map` list. */
  readonly keys?: readonly string[];
  /** What a key is taken to be in an item that leaves it out, such as `protocol: TCP`. */
  readonly keyDefaults?: Readonly<Record<string, unknown>>;
}

/** How a strategic merge patch treats a field of a built-in kind. Apply often disagrees. */
export interface StrategicRules {
  /** Go's patch strategy: `merge`, `replace`, `retainKeys` or `merge,retainKeys`. */
  readonly patchStrategy?: string;
  /** The one field by which a merged list of objects matches its items. */
  readonly patchKey?: string;
}

/** A type with a name of its own in an OpenAPI document. */
export interface Definition {
  /** The full name, such as `io.k8s.api.apps.v1.Deployment`. */
  readonly id: string;
  /** The API that the type belongs to, such as `apps/v1`. */
  readonly apiVersion: string;
  /** The type itself, without what a field that refers to it adds. */
  readonly schema: Schema;
}

/** What only the generator reads. Generated descriptors leave it out. */
export interface Documentation {
  readonly description?: string;
  readonly definition?: Definition;
  /** The fields that the server always returns, where a write may leave some of them out. */
  readonly returned?: readonly string[];
  /** The shapes that an `any` value is known to take. */
  readonly alternatives?: () => readonly Schema[];
}

/**
 * The one model of a type. OpenAPI v2, OpenAPI v3 and CRDs are read into it, generated descriptors
 * evaluate to it, and types, builders, validation, merging and patching all follow it.
 */
export interface Schema extends Constraints, ApplyRules, StrategicRules, Documentation {
  readonly type: SchemaType;
  /**
   * The OpenAPI format (`int32`, `int64`, `byte`, `date-time`, ...). Built-in times have `time` or
   * `micro-time` instead, since the server parses and stores those in its own way.
   */
  readonly format?: string;
  /** The server stores or returns null here. */
  readonly nullable?: boolean;
  /** A CRD's default. Built-in kinds have none: what they publish are mostly Go zero values. */
  readonly default?: unknown;
  /** An object's declared fields. A memoised function, since types are recursive and large. */
  readonly fields?: () => ReadonlyMap<string, Schema>;
  /** The type of each entry that is not a declared field, which makes the object a map. */
  readonly values?: Schema;
  /** The object keeps unknown fields. */
  readonly open?: boolean;
  /** The CRD describes an object or a list but names no type, so any other JSON value is stored too. */
  readonly typeless?: boolean;
  /** The object is an embedded resource; `fields` has its `apiVersion`, `kind` and `metadata`. */
  readonly embedded?: boolean;
  /** The type of a list's items. */
  readonly items?: Schema;
  /** The builder methods that are not named `with` plus the capitalised field, by field. */
  readonly setters?: Readonly<Record<string, string>>;
}

/** Any JSON value. Its objects merge key by key and its lists are atomic. */
export const anySchema: Schema = { type: 'any' };

/** The schema of an object's entry, or `undefined` when the object may not hold that entry. */
export function entrySchema(schema: Schema, name: string): Schema | undefined {
  return (
    schema.fields?.().get(name) ??
    schema.values ??
    (schema.open || schema.type === 'any' ? anySchema : undefined)
  );
}

/** The schema of a list's items. */
export function itemSchema(schema: Schema): Schema {
  return schema.items ?? anySchema;
}

/** The keys that each item of a list must set itself. The rest are optional or have defaults. */
export function requiredKeys({ keys = [], keyDefaults = {}, items }: Schema): string[] {
  return keys.filter((key) => items?.required?.includes(key) && !Object.hasOwn(keyDefaults, key));
}
