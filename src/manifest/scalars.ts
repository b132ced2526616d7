import { FAILSAFE_SCHEMA, type Schema, Type } from 'js-yaml';

// kubectl's scalars are neither YAML 1.1 nor 1.2: `yes` and `0644` follow 1.1, `0o644` and `1e3`
// follow 1.2, and dates and `1:30` stay strings.

const nulls = new Set(['', '~', 'null', 'Null', 'NULL']);
const truths = new Set('y Y yes Yes YES on On ON true True TRUE'.split(' '));
const untruths = new Set('n N no No NO off Off OFF false False FALSE'.split(' '));

const startsAsNumber = /^[-+.\d]/;
/** Nearly every number is one of these, which needs no bigint. */
const shortDecimal = /^[1-9]\d{0,14}$/;
const integer = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+|\d+)$/i;
const float = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const notFinite = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;

function narrow(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function readInteger(text: string): number | bigint | undefined {
  if (shortDecimal.test(text)) return Number(text);
  if (!startsAsNumber.test(text)) return undefined;
  const [, sign, digits] = integer.exec(text.replaceAll('_', '')) ?? [];
  // Digits that not even a float can hold are a string to kubectl.
  if (digits === undefined || !Number.isFinite(Number(digits))) return undefined;
  const size = BigInt(/^0[0-7]+$/.test(digits) ? `0o${digits}` : digits);
  if (size >= 2n ** 64n && /[xob]/i.test(digits)) return undefined;
  return narrow(sign === '-' ? -size : size);
}

function readFloat(text: string): number | bigint | undefined {
  if (!startsAsNumber.test(text)) return undefined;
  if (notFinite.test(text)) return NaN;
  // After a leading dot Go reads the text itself, and allows underscores only between digits.
  const digits = text.replace(text.startsWith('.') ? /(?<=\d)_(?=\d)/g : /_/g, '');
  const value = Number(digits);
  if (!float.test(digits) || !Number.isFinite(value)) return undefined;
  // kubectl sends `1e18` as an integer, in the digits that JavaScript prints too.
  return Number.isInteger(value) && Math.abs(value) < 2 ** 63
    ? narrow(BigInt(String(value)))
    : value;
}

function readNull(text: string): null | undefined {
  return nulls.has(text) ? null : undefined;
}

function readBoolean(text: string): boolean | undefined {
  return truths.has(text) || (untruths.has(text) ? false : undefined);
}

function scalarType(name: string, read: (text: string) => unknown): Type {
  return new Type(`tag:yaml.org,2002:${name}`, {
    kind: 'scalar',
    resolve: (text: string | null) => read(text ?? '') !== undefined,
    construct: (text: string | null) => read(text ?? ''),
  });
}

/** The value of a plain scalar, unless it is a string. Most are, and show it by their start. */
function readPlain(text: string): unknown {
  if (startsAsNumber.test(text)) return readInteger(text) ?? readFloat(text);
  return text.length > 'false'.length ? undefined : (readBoolean(text) ?? readNull(text));
}

/** Whether kubectl reads this text as a number when it is not quoted. */
export function readsAsNumber(text: string): boolean {
  return (readInteger(text) ?? readFloat(text)) !== undefined;
}

/** The key that kubectl makes of a float: the shortest form of a float32, in Go's notation. */
export function floatKey(value: number): string {
  const single = Math.fround(value);
  let digits = 1;
  while (digits < 9 && Math.fround(Number(single.toPrecision(digits))) !== single) digits++;
  const shortest = Number(single.toPrecision(digits));
  const size = Math.abs(shortest);
  if (size === 0 || (size >= 1e-4 && size < 1e6)) return String(shortest);
  return shortest.toExponential().replace(/e([-+])(\d)$/, 'e$10$2');
}

/** Resolves scalars as kubectl does. Like kubectl, it ignores tags that it does not know. */
export const kubectlSchema: Schema = FAILSAFE_SCHEMA.extend({
  implicit: [scalarType('plain', readPlain)],
  explicit: [
    scalarType('null', readNull),
    scalarType('bool', readBoolean),
    scalarType('int', readInteger),
    scalarType('float', readFloat),
    scalarType('merge', (text) => (text === '<<' ? text : undefined)),
    scalarType('binary', (text) => Buffer.from(text, 'base64').toString()),
    ...(['scalar', 'sequence', 'mapping'] as const).map(
      (kind) => new Type('', { kind, multi: true, construct: (value: unknown) => value ?? '' }),
    ),
  ],
});
