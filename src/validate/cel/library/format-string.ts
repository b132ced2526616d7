import { charge, fail, UnevaluatedError } from '../evaluation.js';
import {
  isCelList,
  type List,
  MapValue,
  numberOf,
  Opaque,
  order,
  typeOf,
  type Value,
} from '../values.js';
import { decodeUtf8, formatDouble } from './standard.js';
import { formatDuration, formatTimestamp, Timestamp } from './time.js';

const escapes = new Map(Array.from('\x07\b\f\n\r\t\v\\"', (raw, at) => [raw, 'abfnrtv\\"'[at]]));

/** `strings.quote`. */
export function quote(text: string): string {
  return `"${Array.from(text, (each) => (escapes.has(each) ? `\\${escapes.get(each) ?? ''}` : each)).join('')}"`;
}

/** A number to so many decimal places. Unlike JavaScript, Go rounds a tie to the even digit. */
function fixed(value: number, places: number, useGrouping: boolean): string {
  if (places > 20) throw new UnevaluatedError('format supports 20 decimal places at most');
  charge(500);
  const digits = { minimumFractionDigits: places, maximumFractionDigits: places };
  const format = new Intl.NumberFormat('en-US', {
    ...digits,
    useGrouping,
    roundingMode: 'halfEven',
  });
  // Given a number, Intl would start from its shortest spelling instead of its exact value.
  return format.format(
    Number.isInteger(value) ? BigInt(value) : (value.toFixed(100) as `${number}`),
  );
}

/** An item of a list or a map, which is written as a literal. */
function formatItem(value: Value): string {
  const type = typeOf(value);
  if (typeof value === 'number') {
    return Number.isFinite(value)
      ? (Object.is(value, -0) ? '-' : '') + fixed(value, 6, false)
      : quote(formatDouble(value));
  }
  const text = formatValue(value);
  charge(1 + text.length / 10);
  if (type === 'timestamp' || type === 'duration') return `${type}(${quote(text)})`;
  return type === 'string' ? quote(text) : type === 'bytes' ? `b${quote(text)}` : text;
}

/** `%s`. */
function formatValue(value: Value): string {
  if (typeof value === 'number') return formatDouble(value);
  if (typeof value !== 'object' || value === null) return String(value);
  if (value instanceof Uint8Array) return decodeUtf8(value);
  if (isCelList(value)) return `[${value.map(formatItem).join(', ')}]`;
  if (value instanceof MapValue) {
    const entries = value
      .keys()
      .map((key) => `${formatItem(key)}:${formatItem(value.entry(key) ?? null)}`);
    return `{${entries.sort(order).join(', ')}}`;
  }
  if (value instanceof Timestamp) return formatTimestamp(value);
  if (value instanceof Opaque) {
    if (value.type === 'duration') return formatDuration(value.data as bigint);
    if (value.type === 'uint' || value.type === 'type') return String(value.identity);
  }
  return fail(`%s cannot format a value of type ${typeOf(value)}`);
}

const radixes: Readonly<Record<string, number>> = { b: 2, o: 8, d: 10, x: 16, X: 16 };

function formatClause(verb: string, precision: number, value: Value): string {
  if (verb === 's') return formatValue(value);
  // The server writes this one as typeset, with superscripts that depend on its locale data.
  if (verb === 'e') throw new UnevaluatedError('format does not support %e');
  if (verb === 'f' && typeof value === 'number') return fixed(value, precision, true);
  const amount = verb === 'b' && typeof value === 'boolean' ? BigInt(value) : numberOf(value);
  const radix = radixes[verb];
  let text: string | undefined;
  if (radix && typeof amount === 'bigint') text = amount.toString(radix);
  else if (radix === 16 && (typeof value === 'string' || value instanceof Uint8Array)) {
    text = Buffer.from(value).toString('hex');
  }
  if (text === undefined)
    return fail(`a format clause cannot take a value of type ${typeOf(value)}`);
  return verb === 'X' ? text.toUpperCase() : text;
}

/** `'%s has %d'.format([name, count])`. */
export function formatString(template: string, values: List): string {
  let next = 0;
  return template.replace(
    /%(?:\.(\d+))?(.?)/gs,
    (clause, precision: string | undefined, verb: string) => {
      if (clause === '%%') return '%';
      const value = values[next++];
      if (value === undefined) return fail('too few values to format');
      const text = formatClause(verb, Number(precision ?? 6), value);
      charge(1 + text.length / 10);
      return text;
    },
  );
}
