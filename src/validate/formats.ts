import { isIPv4, isIPv6 } from 'node:net';
import { isQuantity } from '../schema/quantity.js';
import type { Format } from './names.js';
import { parseUrl } from './url.js';

/** The length of a text as Kubernetes counts it. */
export function countCodePoints(text: string): number {
  let count = 0;
  for (let index = 0; index < text.length; count++) {
    index += (text.codePointAt(index) as number) > 0xffff ? 2 : 1;
  }
  return count;
}

/** Whether a text is a day of the calendar, as in `2024-02-29`. */
export function isDate(text: string): boolean {
  if (!/^\d{4}-\d\d-\d\d$/.test(text)) return false;
  // Date rolls February 30 over into March.
  return new Date(text).getUTCDate() === Number(text.slice(8));
}

/** RFC 3339 as Go parses it, which allows a one-digit hour, a decimal comma and odd offsets. */
function goTime(fraction: string): (text: string) => boolean {
  const zone = '(Z|[+-]([01]\\d|2[0-4]):([0-5]\\d|60))';
  const clock = new RegExp(`^T([01]?\\d|2[0-3]):[0-5]\\d:[0-5]\\d${fraction}${zone}$`);
  return (text) => isDate(text.slice(0, 10)) && clock.test(text.slice(10));
}

const base64: Format = {
  expected: 'base64 text',
  test: (text) => text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(text),
  hint: "encode it with Buffer.from(value).toString('base64')",
  secret: true,
};

export const quantityFormat: Format = {
  expected: 'a quantity such as "500m" or "2Gi"',
  test: isQuantity,
  hint: 'the suffixes are n, u, m, k, M, G, T, P, E and Ki, Mi, Gi, Ti, Pi, Ei',
};

/** The formats of built-in kinds, which the server enforces by decoding them. */
export const builtInFormats: ReadonlyMap<string, Format> = new Map<string, Format>([
  ['byte', { ...base64, test: (text) => base64.test(text.replace(/[\r\n]/g, '')) }],
  [
    'time',
    {
      expected: 'a time such as "2025-01-31T12:00:00Z"',
      test: goTime('([.,]\\d+)?'),
      hint: 'use toTime(date)',
    },
  ],
  [
    'micro-time',
    {
      expected: 'a time with six fraction digits, such as "2025-01-31T12:00:00.000000Z"',
      test: goTime('[.,]\\d{6}'),
      hint: 'use toMicroTime(date)',
    },
  ],
]);

type Test = Format['test'];

function matching(expression: RegExp, maxLength = Infinity): Test {
  return (text) => text.length <= maxLength && expression.test(text);
}

function isDateTime(text: string): boolean {
  const [date = '', clock = ''] = text.toLowerCase().split('t', 2);
  return isDate(date) && /^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d)$/u.test(clock);
}

/** Go's durations, and also any text that holds a count and a unit, as in `3 days`. */
function isDuration(text: string): boolean {
  const unit =
    /\d\.?\s*((ns|us|µs|μs|ms|s|m|h|hr|d|w|wk)(?![a-zµ])|nano|micro|milli|sec|min|hour|day|week)/i;
  return /^[+-]?0$/.test(text) || unit.test(text);
}

/** Kubernetes still accepts the leading zeros that Go and Node refuse. */
function withoutLeadingZeros(address: string): string {
  return address.replace(/(?<![\da-f])0+(?=[\da-f])/gi, '');
}

function isIPv6Address(text: string): boolean {
  return !text.includes('%') && isIPv6(text);
}

function addressBits(text: string): number {
  const address = withoutLeadingZeros(text);
  return isIPv4(address) ? 32 : isIPv6Address(address) ? 128 : 0;
}

function isCidr(text: string): boolean {
  const [, address = '', prefix] = /^([^/]+)\/(\d+)$/.exec(text) ?? [];
  const bits = addressBits(address);
  return bits > 0 && Number(prefix) <= bits;
}

function isMac(text: string): boolean {
  const digits = text.replace(/[-:.]/g, '').length;
  if (digits !== 12 && digits !== 16 && digits !== 40) return false;
  return /^(\w\w(:\w\w)+|\w\w(-\w\w)+|\w{4}(\.\w{4})+)$/.test(text) && !/[g-z_]/i.test(text);
}

function isHostname(text: string): boolean {
  const isLabel = matching(/^(?!-)[-\d\p{L}\p{S}]+$/u, 63);
  return text.length <= 255 && text.split('.').every(isLabel);
}

function uuid(version = 'x', variant = 'x'): Test {
  const shape = `^x{8}-?x{4}-?${version}x{3}-?${variant}x{3}-?x{12}$`;
  return matching(new RegExp(shape.replaceAll('x', '[\\da-f]'), 'i'));
}

/** A number of the given shape whose weighted digits add up to a multiple of `modulus`. */
function checksum(
  shape: RegExp,
  modulus: number,
  weigh: (digit: number, fromEnd: number) => number,
  separators = /[\s-]/g,
): Test {
  return (text) => {
    const digits = text.replace(separators, '');
    if (!shape.test(digits)) return false;
    const values = Array.from(digits, (digit) => (digit === 'X' ? 10 : Number(digit))).reverse();
    return values.reduce((sum, digit, place) => sum + weigh(digit, place), 0) % modulus === 0;
  };
}

const isIsbn10 = checksum(/^\d{9}[\dX]$/, 11, (digit, place) => digit * (place + 1));
const isIsbn13 = checksum(/^\d{13}$/, 10, (digit, place) => digit * (place % 2 ? 3 : 1));
const luhn = (digit: number, place: number): number =>
  place % 2 ? 2 * digit - (digit > 4 ? 9 : 0) : digit;

function isRgbColor(text: string): boolean {
  const levels = /^rgb\(\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*\)$/.exec(text)?.slice(1);
  return levels?.every((level) => !/^0\d/.test(level) && Number(level) < 256) ?? false;
}

const tests: Readonly<Record<string, readonly [expected: string, test: Test]>> = {
  bsonobjectid: ['24 hexadecimal digits', matching(/^[\da-f]{24}$/i)],
  cidr: ['a CIDR block such as "10.0.0.0/8"', isCidr],
  creditcard: ['a credit card number', checksum(/^\d{13,19}$/, 10, luhn, /\D/g)],
  date: ['a date such as "2025-01-31"', isDate],
  datetime: ['a time such as "2025-01-31T12:00:00Z"', isDateTime],
  duration: ['a duration such as "1h30m"', isDuration],
  email: ['an email address', matching(/[^@]@[^@]/)],
  hexcolor: ['a colour such as "#ff8800"', matching(/^#?([\da-f]{3}){1,2}$/i)],
  hostname: ['a host name', isHostname],
  ipv4: ['an IPv4 address', (text) => text.includes('.') && addressBits(text) > 0],
  ipv6: ['an IPv6 address', isIPv6Address],
  isbn: ['an ISBN', (text) => isIsbn10(text) || isIsbn13(text)],
  isbn10: ['an ISBN-10', isIsbn10],
  isbn13: ['an ISBN-13', isIsbn13],
  mac: ['a MAC address', isMac],
  rgbcolor: ['a colour such as "rgb(255, 136, 0)"', isRgbColor],
  ssn: ['a social security number', matching(/^\d{3}[- ]\d\d[- ]\d{4}$/)],
  uri: ['an absolute URI or path', (text) => parseUrl(text, 'request') !== undefined],
  uuid: ['a UUID', uuid()],
  uuid3: ['a version 3 UUID', uuid('3')],
  uuid4: ['a version 4 UUID', uuid('4', '[89ab]')],
  uuid5: ['a version 5 UUID', uuid('5', '[89ab]')],
};

/** The format that the server checks under a name in a CRD. It ignores all other names. */
export function customFormat(name: string): Format | undefined {
  const key = name.replaceAll('-', '');
  if (key === 'byte') return { ...base64, test: (text) => text !== '' && base64.test(text) };
  const entry = Object.hasOwn(tests, key) ? tests[key] : undefined;
  return entry && { expected: entry[0], test: entry[1], secret: /^(ssn|creditcard)$/.test(key) };
}
