import { isList, isObject } from '../../src/internal/json.js';

/** Text as a string literal, with everything escaped that could end it or hide in an editor. */
export function quote(text: string): string {
  if (!/[^ -~]|['\\]/.test(text)) return `'${text}'`;
  const escaped = JSON.stringify(text)
    .slice(1, -1)
    .replace(/\\.|['\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, (found) => {
      if (found.length === 2) return found === '\\"' ? '"' : found;
      return found === "'" ? "\\'" : `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`;
    });
  return `'${escaped}'`;
}

/** A key in an interface. `new` is quoted, since it would start a construct signature. */
export function propertyName(name: string): string {
  return /^[A-Za-z_$][\w$]*$/.test(name) && name !== 'new' ? name : quote(name);
}

/** An object literal from keys and code. A bare `__proto__` key would set the prototype. */
export function objectLiteral(
  entries: readonly (readonly [string, string])[],
  multiline = false,
): string {
  const lines = entries.map(
    ([key, code]) => `${key === '__proto__' ? `[${quote(key)}]` : propertyName(key)}: ${code}`,
  );
  if (lines.length === 0) return '{}';
  return multiline ? `{\n  ${lines.join(',\n  ')},\n}` : `{ ${lines.join(', ')} }`;
}

/** JSON data as an expression. Keys are sorted, as the server publishes them. */
export function literal(value: unknown): string {
  if (typeof value === 'string') return quote(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (isList(value)) return `[${value.map(literal).join(', ')}]`;
  if (!isObject(value)) return String(value);
  return objectLiteral(
    Object.keys(value)
      .sort()
      .map((key) => [key, literal(value[key])]),
  );
}
