import { type JsonObject, setEntry } from '../internal/json.js';
import { lazy } from '../internal/lazy.js';
import type { Resource, ResourceTypes } from '../schema/resource.js';
import type { Schema } from '../schema/schema.js';
import { BuilderState } from './builder-state.js';
import { builderCreator, builderFor } from './builder.js';

/** The function that starts a type's builder. It also stands for the type in other descriptors. */
export interface Start<B, Keys extends unknown[] = []> {
  (...keys: Keys): B;
  /** The type's schema. For generated code. */
  readonly schema: () => Schema;
}

/** A type in a descriptor. */
export type Described = Schema | { readonly schema: () => Schema };

/** The rest of a schema. */
export type Rules = Omit<Schema, 'type'>;

/** A type's fields, behind a function so that types can refer to each other and cost nothing unused. */
export type Fields = () => Readonly<Record<string, Described>>;

/** The schema of a described type, with the rules of the field that holds it. */
export function refine(type: Described, rules?: Rules): Schema {
  const schema = 'schema' in type ? type.schema() : type;
  return rules ? { ...schema, ...rules } : schema;
}

/** A list. It is atomic unless the rules give it a list type. */
export function list(items: Described, rules?: Rules): Schema {
  return { type: 'list', items: refine(items), ...rules };
}

/** An object with any keys and one type of value. */
export function map(values: Described, rules?: Rules): Schema {
  return { type: 'object', values: refine(values), ...rules };
}

/** The `fields` of a schema. */
export function fields(described: Fields): () => ReadonlyMap<string, Schema> {
  return lazy(() => new Map(Object.entries(described()).map(([key, type]) => [key, refine(type)])));
}

function objectSchema(described: Fields, rules?: () => Rules): () => Schema {
  return lazy(() => ({ type: 'object', fields: fields(described), ...rules?.() }));
}

/** A nested type, as the function that starts its builder. That takes the fields named in `keys`. */
export function struct<B, Keys extends unknown[] = []>(
  keys: readonly string[],
  described: Fields,
  rules?: () => Rules,
): Start<B, Keys> {
  const schema = objectSchema(described, rules);
  const creator = lazy(() => builderCreator(schema()));
  const start = (...values: Keys): B => {
    const data: JsonObject = {};
    keys.forEach((key, index) => {
      if (values[index] !== undefined) setEntry(data, key, values[index]);
    });
    return creator()(new BuilderState(data)) as B;
  };
  return Object.assign(start, { schema });
}

/** A kind. */
export function resource<Types extends ResourceTypes>(
  identity: Omit<Resource<Types>, 'schema' | '~types'>,
  described: Fields,
  rules?: () => Rules,
): Resource<Types> {
  const schema = objectSchema(described, rules);
  return {
    ...identity,
    get schema() {
      return schema();
    },
  };
}

/** The function that starts the builder of a kind. */
export function kind<Types extends ResourceTypes>(
  of: Resource<Types>,
): (name: string, namespace?: string) => Types['builder'] {
  return (name, namespace) => {
    const metadata = namespace === undefined ? { name } : { name, namespace };
    return builderFor(of, { apiVersion: of.apiVersion, kind: of.kind, metadata });
  };
}
