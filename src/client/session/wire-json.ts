import { stringifyExact } from '../../internal/exact-json.js';

/** Apply reads JSON as YAML, which takes these for line breaks or refuses them when they are raw. */
const unsafeInYaml = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** JSON Patch's `test` compares strings as raw text, so they must be spelt as Go spells them. */
const escapedByGo = /[<>&\u2028\u2029]/g;

function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** JSON text that the server reads as it was meant, with bigints written exactly. */
export function formatBody(value: unknown, contentType?: string): string {
  const escaped = contentType === 'application/json-patch+json' ? escapedByGo : unsafeInYaml;
  return stringifyExact(value).replace(escaped, escapeCharacter);
}
