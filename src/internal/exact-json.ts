import { randomUUID } from 'node:crypto';
import { type JsonObject, setEntry } from './json.js';

/** 2^53 has 16 digits. A match inside a string only costs time. */
const longInteger = /[:,[]\s*-?\d{16}/;

/** Spelt out, so that V8 skips ahead, which makes it several times quicker than the one above. */
const longDigits = /\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d/;

const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** `JSON.stringify`, except that bigints are written with all their digits. */
export function stringifyExact(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, undefined, indent);
  } catch {
    // Bigints are rare, and looking for them first would slow every request. Their marker is
    // random, so that no string can be taken for one.
    const marker = randomUUID();
    const marked = JSON.stringify(
      value,
      (_, entry: unknown) => (typeof entry === 'bigint' ? marker + String(entry) : entry),
      indent,
    );
    return marked.replace(new RegExp(`"${marker}(-?\\d+)"`, 'g'), '$1');
  }
}

/** Indented JSON with a final line break. */
export function formatJson(value: unknown): string {
  return `${stringifyExact(value, 2)}\n`;
}

/** `JSON.parse`, except that integers beyond 2^53 become bigints instead of being rounded. */
export function parseJson(text: string): unknown {
  // Parsing first means that the scan below only ever meets well-formed text.
  const value: unknown = JSON.parse(text);
  if (!longDigits.test(text) || !longInteger.test(text)) return value;
  const marker = randomUUID();
  const marked = text.replace(stringOrNumber, (token) =>
    /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token))
      ? `"${marker}${token}"`
      : token,
  );
  if (marked.length === text.length) return value;
  // A reviver would recurse, and custom resources may nest deeper than the stack.
  const root = [JSON.parse(marked)] as unknown[];
  const pending: object[] = [root];
  for (let holder = pending.pop(); holder; holder = pending.pop()) {
    for (const [name, entry] of Object.entries(holder) as [string, unknown][]) {
      if (typeof entry === 'object' && entry !== null) pending.push(entry);
      else if (typeof entry === 'string' && entry.startsWith(marker)) {
        setEntry(holder as JsonObject, name, BigInt(entry.slice(marker.length)));
      }
    }
  }
  return root[0];
}
