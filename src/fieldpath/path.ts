import type { Issue } from '../internal/errors.js';
import type { JsonObject } from '../internal/json.js';

/**
 * One step into a value: a field's name, a list index, the item of a keyed list that has the given
 * key fields, or the member of a set that has the given value.
 */
export type PathSegment =
  string | number | { readonly key: Readonly<JsonObject> } | { readonly value: unknown };

/** The way from an object's root to one of its values. */
export type Path = readonly PathSegment[];

const plainName = /^[\w$-]+$/;
const plainValue = /^[^\s\p{C}"[\],=]+$/u;

function formatValue(value: unknown): string {
  if (typeof value === 'string' && plainValue.test(value)) return value;
  return typeof value === 'bigint' ? String(value) : JSON.stringify(value);
}

function formatSegment(segment: PathSegment, index: number): string {
  if (typeof segment === 'number') return `[${segment}]`;
  if (typeof segment === 'string') {
    if (!plainName.test(segment)) return `[${JSON.stringify(segment)}]`;
    return index === 0 ? segment : `.${segment}`;
  }
  if ('value' in segment) return `[=${formatValue(segment.value)}]`;
  const pairs = Object.entries(segment.key).map(([name, value]) => `${name}=${formatValue(value)}`);
  return `[${pairs.join(',')}]`;
}

/**
 * The notation of every message: `spec.containers[name=db].args[0]`,
 * `metadata.labels["app.kubernetes.io/name"]`, `metadata.finalizers[=example.com/cleanup]`.
 * The root is the empty string.
 */
export function formatPath(path: Path): string {
  return path.map(formatSegment).join('');
}

/** A formatted path, which must not be the root's, with one more step. */
export function extendPath(formatted: string, segment: PathSegment): string {
  return formatted + formatSegment(segment, 1);
}

/** An issue at a path. */
export function issueAt(path: Path, message: string): Issue {
  return { path: formatPath(path), message };
}

/** What Go's `%q` escapes: quotes, backslashes and whatever is not printable. */
const escapedByGo = /["\\]|[^ \p{L}\p{M}\p{N}\p{P}\p{S}]/gu;

function goEscape(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  if (code >= 7 && code <= 13) return `\\${'abtnvfr'.charAt(code - 7)}`;
  if (character === '"' || character === '\\') return `\\${character}`;
  const [letter, width] = code < 0x80 ? ['x', 2] : code <= 0xffff ? ['u', 4] : ['U', 8];
  return `\\${letter}${code.toString(16).padStart(width, '0')}`;
}

/** A scalar as the server prints it, with Go's quoting. */
export function serverValue(value: unknown): string {
  return typeof value === 'string' ? `"${value.replace(escapedByGo, goEscape)}"` : String(value);
}

function serverSegment(segment: PathSegment): string {
  if (typeof segment === 'string') return `.${segment}`;
  if (typeof segment === 'number') return `[${segment}]`;
  if ('value' in segment) return `[=${serverValue(segment.value)}]`;
  const names = Object.keys(segment.key).sort();
  return `[${names.map((name) => `${name}=${serverValue(segment.key[name])}`).join(',')}]`;
}

/** A path as the server prints it in a conflict: `.spec.ports[port=53,protocol="TCP"].name`. */
export function serverPath(path: Path): string {
  return path.map(serverSegment).join('');
}
