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
