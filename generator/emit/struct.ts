import type { DynamicResource } from '../../src/schema/resource.js';
import type { Schema } from '../../src/schema/schema.js';

/** A place in a kind or a named type where an unnamed object type occurs. */
export interface Site {
  /** The way there, as the names file records it: `Prometheus.spec.containers[]`. */
  readonly path: string;
  /** One capitalised word for each step, the first being the kind or named type. */
  readonly words: readonly string[];
}

/** An object type that is emitted as a full type, an `Apply*` type and a builder. */
export interface Struct {
  readonly schema: Schema;
  /** The module that declares it, such as `apps/v1`. */
  readonly module: string;
  /** Set for a kind. */
  readonly resource?: DynamicResource;
  /** For a kind's type as it is nested in another: the kind, whose builder is accepted too. */
  readonly embeds?: Struct;
  /** The name that a kind or a named type brings along. Unnamed types have sites instead. */
  readonly given?: string;
  readonly sites: Site[];
  /** The fields that its builder starts from: the required keys of the lists that hold it. */
  readonly keys: Set<string>;
  /** What all of its sites say about it. Where they differ, only their fields are described. */
  description: string | undefined;
  name: string;
  builder: string;
  /** The name of its type with the CRD's defaults filled in, if there are any in it or below it. */
  stored?: string;
  /** Earlier names of types that now have this shape. */
  readonly aliases: { name: string; builder: string }[];
  /** By field. */
  readonly setters: Map<string, string>;
}

/** The struct that a schema stands for, if any. */
export type StructLookup = (schema: Schema) => Struct | undefined;

/** The fields of an object type. */
export function fieldsOf(schema: Schema): [string, Schema][] {
  return [...(schema.fields?.() ?? [])];
}

/** Whether the server fills in a field that is left out. A null default is none. */
export function isDefaulted(field: Schema): boolean {
  return (field.default ?? undefined) !== undefined;
}

/** Whether a CRD defaults any field inside a value. Named types are built in, and have no defaults. */
export function holdsDefaults(schema: Schema | undefined): boolean {
  if (!schema || schema.definition) return false;
  return (
    holdsDefaults(schema.items ?? schema.values) ||
    fieldsOf(schema).some(([, field]) => isDefaulted(field) || holdsDefaults(field))
  );
}

/** What every object of every kind has, whatever its schema requires. */
export const identityFields: readonly string[] = ['apiVersion', 'kind', 'metadata'];
