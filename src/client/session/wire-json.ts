import { randomUUID } from 'node:crypto';

/** Apply reads JSON as YAML, which takes these for line breaks or refuses them when they are raw. */
const unsafeInYaml = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** JSON Patch's `test` compares strings as raw text, so they must be spelt as Go spells them. */
const escapedByGo = /[<>&\u2028\u2029]/g;

/** 2^53 has 16 digits. A match inside a string only costs time. */
const longInteger = /[:,[]\s*-?\d{16}/;

const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

function stringify(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    // Bigints are rare, and looking for them first would slow every request. Their marker is
    // random, so that no string can be taken for one.
    const marker = randomUUID();
    const marked = JSON.stringify(value, (_, entry: unknown) =>
      typeof entry === 'bigint' ? marker + String(entry) : entry,
    );
    return marked.replace(new RegExp(`"${marker}(-?\\d+)"`, 'g'), '$1');
  }
}

/** JSON text that the server reads as it was meant, with bigints written exactly. */
export function formatJson(value: unknown, contentType?: string): string {
  const escaped = contentType === 'application/json-patch+json' ? escapedByGo : unsafeInYaml;
  return stringify(value).replace(escaped, escapeCharacter);
}

/** `JSON.parse`, except that integers beyond 2^53 become bigints instead of being rounded. */
export function parseJson(text: string): unknown {
  // Parsing first means that the scan below only ever meets well-formed text.
  const value: unknown = JSON.parse(text);
  if (!longInteger.test(text)) return value;
  const marker = randomUUID();
  const marked = text.replace(stringOrNumber, (token) =>
    /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token))
      ? `"${marker}${token}"`
      : token,
  );
  if (marked.length === text.length) return value;
  return JSON.parse(marked, (_, entry: unknown) =>
    typeof entry === 'string' && entry.startsWith(marker)
      ? BigInt(entry.slice(marker.length))
      : entry,
  );
}
