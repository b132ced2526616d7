import { isQuantity } from '../schema/quantity.js';

/** A rule for the text of a string. */
export interface Format {
  readonly expected: string;
  readonly test: (text: string) => boolean;
  readonly hint?: string;
  /** A wrong value is often a credential that was not encoded, so it is never shown. */
  readonly secret?: boolean;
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

export const base64: Format = {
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
