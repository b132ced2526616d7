import type { Path, PathSegment } from '../../fieldpath/path.js';
import { isObject } from '../../internal/json.js';

declare const valueType: unique symbol;

/** A place in an object that holds a `Value`. It stands for the path and has no value itself. */
export interface PathTo<Value> {
  readonly [valueType]: Value;
}

/** The ways to an item of a list. */
export interface ListAccessor<Item> {
  /** The item at an index, counted from 0. */
  at(index: number): Accessor<Item>;
  /** The one item that has these fields, wherever it is in the list. */
  byKey(key: Item extends object ? Readonly<Partial<Item>> : never): Accessor<Item>;
  /** The one item of a list of scalars that has this value. */
  byValue(value: Item extends object ? never : Item): PathTo<Item>;
  readonly [index: number]: Accessor<Item>;
}

/** Anything below a value of unknown type. */
export interface UnknownAccessor extends PathTo<unknown> {
  readonly [name: string]: UnknownAccessor & ListAccessor<unknown>;
}

type Members<T> = T extends readonly (infer Item)[]
  ? ListAccessor<Item>
  : T extends object
    ? { readonly [Name in keyof T as Name & string]-?: Accessor<Exclude<T[Name], undefined>> }
    : never;

/** Mirrors a type with every field present, so that reading fields spells out a path. */
export type Accessor<T> = unknown extends T
  ? UnknownAccessor
  : PathTo<T> & ([Members<T>] extends [never] ? unknown : Members<T>);

/** Spells out a path: `(d) => d.spec.containers.byKey({ name: 'db' }).image`. */
export type Select<T, Value> = (object: Accessor<T>) => PathTo<Value> | undefined;

/** An operation that a `JsonPatchBuilder` made. */
export interface TypedOperation {
  readonly [valueType]: 'operation';
}

/** Makes the operations of a JSON Patch, with paths and values typed from `T`. */
export interface JsonPatchBuilder<T> {
  /** Sets a field, or inserts an item before the one named. The parent must exist. */
  add<Value>(path: Select<T, Value>, value: NoInfer<Value>): TypedOperation;
  /** Adds an item at the end of a list, which must exist. */
  append<Item>(list: Select<T, readonly Item[] | null>, item: NoInfer<Item>): TypedOperation;
  /** Changes a value, which must exist. */
  replace<Value>(path: Select<T, Value>, value: NoInfer<Value>): TypedOperation;
  /** Removes a value, which must exist. */
  remove(path: Select<T, unknown>): TypedOperation;
  /** Fails the whole patch unless the value exists and is equal to this one. */
  test<Value>(path: Select<T, Value>, value: NoInfer<Value>): TypedOperation;
  /** Removes a value and adds it elsewhere. */
  move<Value>(from: Select<T, NoInfer<Value>>, to: Select<T, Value>): TypedOperation;
  /** Adds a copy of a value elsewhere. */
  copy<Value>(from: Select<T, NoInfer<Value>>, to: Select<T, Value>): TypedOperation;
}

const pathOf = Symbol('path');

function itemStep(method: PathSegment | undefined, argument: unknown): PathSegment {
  if (method === 'at') return String(argument);
  if (method === 'byValue') return { value: argument };
  if (method === 'byKey' && isObject(argument)) return { key: { ...argument } };
  throw new TypeError('A path names an item with at(index), byKey({ ... }) or byValue(value).');
}

/** Only a call makes `byKey` a method, so a field may have any name. */
function accessorFor(path: Path): unknown {
  return new Proxy(accessorFor, {
    get: (_, name) => {
      if (typeof name === 'string') return accessorFor([...path, name]);
      return name === pathOf ? path : undefined;
    },
    apply: (_, __, [argument]: unknown[]) =>
      accessorFor([...path.slice(0, -1), itemStep(path.at(-1), argument)]),
  });
}

/** The path that an accessor stands for, if the value is one. */
export function accessorPath(value: unknown): Path | undefined {
  return (value as { [pathOf]?: Path } | null | undefined)?.[pathOf];
}

function selected(select: unknown, ...more: PathSegment[]): unknown {
  const place = typeof select === 'function' ? (select as (root: unknown) => unknown) : undefined;
  const path = accessorPath(place?.(accessorFor([])));
  if (!path) throw new TypeError('A path is a function such as (d) => d.spec.replicas.');
  return accessorFor([...path, ...more]);
}

/** The one `JsonPatchBuilder`; its types exist only for the compiler. */
export const jsonPatchBuilder: Record<
  keyof JsonPatchBuilder<unknown>,
  (first: unknown, second: unknown) => object
> = {
  add: (path, value) => ({ op: 'add', path: selected(path), value }),
  append: (list, value) => ({ op: 'add', path: selected(list, '-'), value }),
  replace: (path, value) => ({ op: 'replace', path: selected(path), value }),
  remove: (path) => ({ op: 'remove', path: selected(path) }),
  test: (path, value) => ({ op: 'test', path: selected(path), value }),
  move: (from, to) => ({ op: 'move', from: selected(from), path: selected(to) }),
  copy: (from, to) => ({ op: 'copy', from: selected(from), path: selected(to) }),
};
