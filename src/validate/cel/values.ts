import type { Schema } from '../../schema/schema.js';
import { charge, evaluation, fail, UnevaluatedError } from './evaluation.js';

/** A CEL value. An `int` is a bigint, a `double` is a number, and `bytes` are a Uint8Array. */
export type Value =
  null | boolean | bigint | number | string | Uint8Array | List | MapValue | Optional | Opaque;

/** A list. One that is read from the object has its schema, which says whether its order counts. */
export type List = readonly Value[] & { readonly schema?: Schema };

export const isCelList: (value: Value | undefined) => value is List = Array.isArray;

/** A value of a type that JavaScript lacks: a `uint`, a time, a type, or a library's own. */
export class Opaque<Data = unknown> {
  readonly type: string;
  readonly data: Data;
  /** What two equal values of the type share. A bigint also orders them. */
  readonly identity: string | bigint;

  constructor(type: string, data: Data, identity: string | bigint) {
    this.type = type;
    this.data = data;
    this.identity = identity;
  }
}

/** A field's text that passes its format, but that the server cannot convert. Only a use of it fails. */
export class Unreadable extends Opaque<string> {
  constructor(message: string) {
    super('error', message, message);
  }
}

/** A value that is about to be used. */
export function readable(value: Value): Value {
  return value instanceof Unreadable ? fail(value.data) : value;
}

export class Optional {
  readonly value: Value | undefined;

  constructor(value?: Value) {
    this.value = value;
  }
}

/** A map or an object. */
export abstract class MapValue {
  abstract keys(): List;
  abstract get(key: Value): Value | undefined;

  has(key: Value): boolean {
    return this.get(key) !== undefined;
  }

  /** The entry under one of `keys()`. */
  entry(key: Value): Value | undefined {
    return this.get(key);
  }

  /** Whether one of `keys()` is a field that the object keeps without declaring it. */
  isUndeclared?(key: Value): boolean;
}

/** A map that an expression builds. */
export class BuiltMap extends MapValue {
  private readonly entries = new Map<unknown, readonly [Value, Value]>();

  keys(): List {
    charge(this.entries.size);
    return Array.from(this.entries.values(), ([key]) => key);
  }

  get(key: Value): Value | undefined {
    return this.entries.get(hashOf(key))?.[1];
  }

  set(key: Value, value: Value): void {
    this.entries.set(hashOf(key), [key, value]);
  }
}

export function int(value: bigint): bigint {
  return BigInt.asIntN(64, value) === value ? value : fail('integer overflow');
}

export function uint(value: bigint): Opaque<bigint> {
  if (BigInt.asUintN(64, value) !== value) fail('unsigned integer overflow');
  return new Opaque('uint', value, value);
}

export function typeValue(name: string): Opaque<string> {
  return new Opaque('type', name, name);
}

/** The name of a value's type, as signatures spell it. */
export function typeOf(value: Value): string {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'bigint') return 'int';
  if (typeof value === 'boolean') return 'bool';
  if (typeof value === 'number') return 'double';
  if (value === null) return 'null_type';
  if (isCelList(value)) return 'list';
  if (value instanceof Opaque) return value.type;
  if (value instanceof MapValue) return 'map';
  return value instanceof Optional ? 'optional_type' : 'bytes';
}

/**
 * No overload takes these operands. The server type-checks a rule when its CRD is created, so it
 * meets this only with null or a dynamic value. Otherwise it must have an overload that is missing
 * here, or would have refused the CRD.
 */
export function noOverload(name: string, operands: readonly Value[]): never {
  const message = `no such overload: ${name}(${operands.map(typeOf).join(', ')})`;
  const isDynamic = evaluation.isDynamic && !evaluation.guessesType;
  if (operands.map(readable).includes(null) || isDynamic) fail(message);
  throw new UnevaluatedError(message);
}

/** The amount of an `int`, a `uint` or a `double`. */
export function numberOf(value: Value): bigint | number | undefined {
  if (typeof value === 'bigint' || typeof value === 'number') return value;
  return value instanceof Opaque && value.type === 'uint' ? (value.data as bigint) : undefined;
}

/** Orders two amounts. As on the server, an integer beside a double is first rounded to one. */
function orderAmounts(left: bigint | number, right: bigint | number): number {
  return typeof left === typeof right ? order(left, right) : order(Number(left), Number(right));
}

/** A key for `Map` that equal values share. Of a map list's item, only the key fields count. */
function hashOf(value: Value | undefined, keyFields?: readonly string[]): unknown {
  if (typeof value === 'number' && Number.isInteger(value)) return BigInt(value);
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Opaque) return value.identity;
  if (!keyFields || !(value instanceof MapValue)) return typeOf(value);
  return JSON.stringify(keyFields.map((name) => String(hashOf(value.entry(name)))));
}

/** Finds items by value, or by the key fields of a map list, without comparing every pair. */
export class ItemIndex {
  readonly items: Value[] = [];
  private readonly buckets = new Map<unknown, number[]>();
  private readonly keyFields: readonly string[] | undefined;

  constructor(items: List, keyFields?: readonly string[]) {
    this.keyFields = keyFields;
    for (const item of items) this.push(item);
  }

  push(item: Value): void {
    charge(2);
    const hash = hashOf(item, this.keyFields);
    const bucket = this.buckets.get(hash);
    if (bucket) bucket.push(this.items.length);
    else this.buckets.set(hash, [this.items.length]);
    this.items.push(item);
  }

  indexOf(item: Value): number | undefined {
    const bucket = this.buckets.get(hashOf(item, this.keyFields));
    return this.keyFields ? bucket?.[0] : bucket?.find((at) => equals(this.items[at], item));
  }
}

/** The server looks a set's items up as JSON, which misses those that CEL gives another type. */
function isJsonScalar(item: Value): boolean {
  return typeof item === 'number' ? !Number.isInteger(item) : typeof item !== 'object' || !item;
}

/** The index of a set or a map list of the object. */
export function indexOfItems(list: List): ItemIndex {
  const keys = list.schema?.keys;
  if (keys || list.every(isJsonScalar)) return new ItemIndex(list, keys);
  throw new UnevaluatedError('the server cannot compare the items of such a set');
}

function equalLists(left: List, right: List): boolean {
  if (left.length !== right.length) return false;
  if (!left.schema?.listType) return left.every((item, index) => equals(item, right[index]));
  const index = indexOfItems(left);
  return right.every((item) => equals(left[index.indexOf(item) ?? -1], item));
}

function equalMaps(left: MapValue, right: MapValue): boolean {
  const keys = left.keys();
  return (
    keys.length === right.keys().length &&
    keys.every((key) => {
      const other = right.entry(key);
      // The server passes over an undeclared field that the other side lacks.
      return other === undefined ? left.isUndeclared?.(key) : equals(left.entry(key), other);
    })
  );
}

function equalAmounts(left: bigint | number, right: Value): boolean {
  const other = numberOf(right);
  if (other === undefined) return evaluation.guessesType && noOverload('==', [left, right]);
  return typeof left === typeof other ? left === other : Number(left) === Number(other);
}

/** CEL's `==`. As on the server, the left operand decides whether a list's order counts. */
export function equals(left: Value | undefined, right: Value | undefined): boolean {
  charge(typeof left === 'string' ? 1 + left.length / 100 : 1);
  if (typeof left === 'string' || left === undefined || right === undefined) return left === right;
  const amount = numberOf(left);
  if (amount !== undefined) return equalAmounts(amount, right);
  if (typeof left !== 'object' || left === null) return left === right;
  if (isCelList(left)) return isCelList(right) && equalLists(left, right);
  if (left instanceof MapValue) return right instanceof MapValue && equalMaps(left, right);
  if (left instanceof Optional) return right instanceof Optional && equals(left.value, right.value);
  if (left instanceof Unreadable) return false;
  if (left instanceof Opaque) {
    return right instanceof Opaque && left.type === right.type && left.identity === right.identity;
  }
  return right instanceof Uint8Array && compare(left, right) === 0;
}

/** -1, 0 or 1. */
export function order<Operand extends bigint | number | string | boolean>(
  left: Operand,
  right: Operand,
): number {
  return left < right ? -1 : left > right ? 1 : 0;
}

/** The order behind `<`, `sort()` and `min()`. */
export function compare(left: Value, right: Value): number {
  const [first, second] = [numberOf(left), numberOf(right)];
  if (first !== undefined && second !== undefined) {
    if (Number.isNaN(first) || Number.isNaN(second)) fail('NaN values cannot be ordered');
    return orderAmounts(first, second);
  }
  const type = typeOf(left);
  if (type === typeOf(right)) {
    if (type === 'bool') return order(left as boolean, right as boolean);
    if (type === 'timestamp' || type === 'duration') {
      return order((left as Opaque<bigint>).data, (right as Opaque<bigint>).data);
    }
    if (typeof left === 'string' || left instanceof Uint8Array) {
      charge(1 + (left.length + (right as string).length) / 10);
      // Go orders strings by their UTF-8 bytes, and JavaScript by UTF-16 units.
      return Buffer.compare(Buffer.from(left), Buffer.from(right as string));
    }
  }
  return noOverload('compare', [left, right]);
}

/** The overloads of a library, by signature, such as `string.indexOf(string, int)`. */
export type Library = Readonly<Record<string, (...operands: never[]) => Value>>;
