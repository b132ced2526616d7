import { isList, isObject } from '../internal/json.js';
import { entrySchema, itemSchema, type Schema, type SchemaType } from '../schema/schema.js';
import { report, type Rules, type Run } from './run.js';
import { isData, mismatch } from './wording.js';

/** A schema, the type that it takes, and the rules by which it is read. */
interface Expectation {
  readonly schema: Schema;
  readonly type: SchemaType;
  readonly rules: Rules;
}

const typeNames: Readonly<Record<SchemaType, string>> = {
  any: 'a JSON value',
  boolean: 'a boolean',
  integer: 'an integer',
  number: 'a number',
  string: 'a string',
  'int-or-string': 'an integer or a string',
  quantity: 'a quantity (a string or a number)',
  list: 'a list',
  object: 'an object',
};

const int64Limit = 2 ** 63;

function isJson(value: unknown): boolean {
  if (typeof value === 'object') return value === null || isList(value) || isData(value);
  return ['string', 'boolean', 'bigint'].includes(typeof value) || Number.isFinite(value);
}

function conversionHint(schema: Schema, value: unknown): string | undefined {
  if (value instanceof Date) {
    return schema.format === 'micro-time' ? 'use toMicroTime(date)' : 'use toTime(date)';
  }
  if (value instanceof Map) return 'use Object.fromEntries(map)';
  if (value instanceof Set) return 'use [...set]';
  if (value instanceof Promise) return 'await it';
  if (value instanceof Uint8Array) return "use Buffer.from(bytes).toString('base64')";
  if (value === undefined) return 'leave it out';
  return isObject(value) && 'build' in value ? 'call build() on a builder' : undefined;
}

/** A map of names to values, as other tools write `env`, is not one item. */
function couldBeItem(item: Schema, value: unknown): boolean {
  if (!isObject(value)) return item.type !== 'object';
  return item.type === 'object' && Object.keys(value).every((name) => entrySchema(item, name));
}

function typeHint(schema: Schema, value: unknown): string | undefined {
  const { type } = schema;
  if (value === null) return 'leave it out';
  if (type === 'list') {
    return couldBeItem(itemSchema(schema), value) ? 'put it in a list' : undefined;
  }
  if (typeof value === 'object') return undefined;
  if (typeof value !== 'string') return type === 'string' ? 'quote it' : undefined;
  const unquoted =
    (type === 'boolean' && /^(true|false)$/.test(value)) ||
    (type === 'integer' && /^-?\d+$/.test(value)) ||
    (type === 'number' && /^-?\d+(\.\d+)?$/.test(value));
  return unquoted ? 'remove the quotes' : undefined;
}

export function reportWrongType({ schema }: Expectation, value: unknown, run: Run): void {
  const unsendable = !isJson(value);
  const hint = unsendable ? conversionHint(schema, value) : typeHint(schema, value);
  report(run, mismatch(typeNames[schema.type], value, hint), unsendable ? 'unsendable' : 'shape');
}

/** Go wraps an int32 that overflows. A custom resource holds any integer in 64 bits. */
function bitsOf({ schema, rules }: Expectation): 32 | 64 {
  return !rules.custom && (schema.format === 'int32' || schema.type === 'int-or-string') ? 32 : 64;
}

/** Checks the type and the range of a number, and tells whether they are right. */
export function checkNumber(expected: Expectation, value: number | bigint, run: Run): boolean {
  const { type } = expected;
  const wantsInteger = type === 'integer' || type === 'int-or-string';
  const isWhole = typeof value === 'bigint' || Number.isInteger(value);
  const takesNumbers = type === 'number' || type === 'quantity' || type === 'any';
  if (wantsInteger ? !isWhole : !takesNumbers || !(isWhole || Number.isFinite(value))) {
    reportWrongType(expected, value, run);
    return false;
  }
  if (!isWhole || (value < 2 ** 31 && value >= -(2 ** 31))) return true;

  const bits = bitsOf(expected);
  const fits = BigInt.asIntN(bits, BigInt(value)) === BigInt(value);
  if (wantsInteger && !fits) {
    const limit = 2n ** BigInt(bits - 1);
    report(
      run,
      mismatch(`an integer from ${String(-limit)} to ${String(limit - 1n)}`, value),
      'unsendable',
    );
    return false;
  }
  // The server keeps 64-bit integers exactly, and rounds larger ones as JavaScript does.
  if (typeof value === 'bigint') {
    if (fits || type === 'quantity' || Number(value) == (value as unknown)) return true;
    report(
      run,
      mismatch('an integer that fits in 64 bits', value, 'the server would round it'),
      'unsendable',
    );
    return false;
  }
  if (Number.isSafeInteger(value) || Math.abs(value) > int64Limit) return true;
  const hint = 'beyond 2^53 it may have been rounded, so give it as a bigint';
  report(run, mismatch('an exact integer', value, hint), 'unsendable');
  return false;
}
