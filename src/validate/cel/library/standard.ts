import { isUtf8 } from 'node:buffer';
import { countCodePoints } from '../../formats.js';
import { evaluation, fail, UnevaluatedError } from '../evaluation.js';
import {
  BuiltMap,
  int,
  isCelList,
  type Library,
  type List,
  type MapValue,
  Opaque,
  Optional,
  typeOf,
  typeValue,
  uint,
  type Value,
} from '../values.js';
import { firstMoment } from './time.js';

type Uint = Opaque<bigint>;

const integerOperators: Record<string, (left: bigint, right: bigint) => bigint> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => (right === 0n ? fail('division by zero') : left / right),
  // Go works out the quotient too, which may overflow.
  '%': (left, right) => {
    if (right === -1n) int(-left);
    return right === 0n ? fail('modulus by zero') : left % right;
  },
};

const integerArithmetic: Library = Object.fromEntries(
  Object.entries(integerOperators).flatMap(([name, apply]): [string, Library[string]][] => [
    [`${name}(int, int)`, (left: bigint, right: bigint) => int(apply(left, right))],
    [`${name}(uint, uint)`, (left: Uint, right: Uint) => uint(apply(left.data, right.data))],
  ]),
);

const sizes: Record<string, (value: never) => number> = {
  string: countCodePoints,
  bytes: (bytes: Uint8Array) => bytes.length,
  list: (list: List) => list.length,
  map: (map: MapValue) => map.keys().length,
};

const size: Library = Object.fromEntries(
  Object.entries(sizes).flatMap(([type, measure]) =>
    [`size(${type})`, `${type}.size()`].map((name) => [name, (of: never) => BigInt(measure(of))]),
  ),
);

const identities: Library = Object.fromEntries(
  ['bool', 'bytes', 'double', 'duration', 'int', 'string', 'timestamp', 'uint'].map((type) => [
    `${type}(${type})`,
    (value: Value) => value,
  ]),
);

const notA = (type: string): never => fail(`type conversion error to ${type}`);

function truncate(value: number): bigint {
  return Number.isFinite(value) ? BigInt(Math.trunc(value)) : fail('integer overflow');
}

/** Go's `strconv.ParseFloat`. */
function parseDouble(written: string): number {
  if (/^[+-]?0x.*p/i.test(written)) throw new UnevaluatedError('it reads a hexadecimal double');
  const text = written.replace(/(?<=\d)_(?=\d)/g, '');
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (/^nan$/i.test(text)) return NaN;
  const value = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : NaN;
  return Number.isFinite(value) ? value : notA('double');
}

/** Go's `%g`. */
export function formatDouble(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? 'NaN' : value > 0 ? '+Inf' : '-Inf';
  const size = Math.abs(value);
  if (size === 0) return Object.is(value, -0) ? '-0' : '0';
  if (size >= 1e-4 && size < 1e6) return String(value);
  return value.toExponential().replace(/(?<=e[+-])\d$/, '0$&');
}

export function decodeUtf8(bytes: Uint8Array): string {
  return isUtf8(bytes) ? Buffer.from(bytes).toString() : fail('invalid UTF-8 in bytes');
}

/** To the server, an empty list or map is zero only if the expression built it. */
function isZero(value: Value): boolean {
  if (isCelList(value)) return value.length === 0 && !value.schema;
  if (value instanceof Uint8Array) return value.length === 0;
  if (value instanceof BuiltMap) return value.keys().length === 0;
  if (!(value instanceof Opaque)) return !value && !Number.isNaN(value);
  return value.data === (value.type === 'timestamp' ? firstMoment : 0n);
}

/** CEL's own operators and conversions, and optionals. */
export const standard: Library = {
  '!(bool)': (value: boolean) => !value,
  '+(string, string)': (left: string, right: string) => left + right,
  '+(bytes, bytes)': (left: Uint8Array, right: Uint8Array) => Buffer.concat([left, right]),
  ...integerArithmetic,
  '+(double, double)': (left: number, right: number) => left + right,
  '-(double, double)': (left: number, right: number) => left - right,
  '*(double, double)': (left: number, right: number) => left * right,
  '/(double, double)': (left: number, right: number) => left / right,
  '-(int)': (value: bigint) => int(-value),
  '-(double)': (value: number) => -value,
  ...size,

  ...identities,
  'bool(string)': (text: string) =>
    /^(1|t|T|true|TRUE|True)$/.test(text) ||
    (/^(0|f|F|false|FALSE|False)$/.test(text) ? false : notA('bool')),
  'bytes(string)': (text: string) => Buffer.from(text),
  'double(int)': (value: bigint) => Number(value),
  'double(uint)': ({ data }: Uint) => Number(data),
  'double(string)': parseDouble,
  'int(uint)': ({ data }: Uint) => int(data),
  'int(double)': (value: number) => int(truncate(value <= -(2 ** 63) ? NaN : value)),
  'int(string)': (text: string) =>
    /^[+-]?0*\d{1,19}$/.test(text) ? int(BigInt(text)) : notA('int'),
  'uint(int)': uint,
  'uint(double)': (value: number) => uint(truncate(value < 0 ? NaN : value)),
  'uint(string)': (text: string) => (/^0*\d{1,20}$/.test(text) ? uint(BigInt(text)) : notA('uint')),
  'string(bool)': String,
  'string(int)': String,
  'string(uint)': ({ data }: Uint) => String(data),
  'string(double)': formatDouble,
  'string(bytes)': decodeUtf8,
  'type(dyn)': (value: Value) => typeValue(typeOf(value)),
  'dyn(dyn)': (value: Value) => {
    evaluation.isDynamic = true;
    return value;
  },

  'optional::of(dyn)': (value: Value) => new Optional(value),
  'optional::ofNonZeroValue(dyn)': (value: Value) =>
    new Optional(isZero(value) ? undefined : value),
  'optional::none()': () => new Optional(),
  'optional_type.hasValue()': ({ value }: Optional) => value !== undefined,
  'optional_type.value()': ({ value }: Optional) =>
    value === undefined ? fail('optional.none() dereference') : value,
};
