import { itemKey } from '../fieldpath/list-item.js';
import { formatPath, type Path, type PathSegment } from '../fieldpath/path.js';
import { isList, isObject } from '../internal/json.js';
import type { Resource } from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import type { PathIssue } from '../validate/find-issues.js';

/** What Go's `%q` escapes: quotes, backslashes and whatever is not printable. */
const escapedByGo = /["\\]|[^ \p{L}\p{M}\p{N}\p{P}\p{S}]/gu;

function goEscape(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  if (code >= 7 && code <= 13) return `\\${'abtnvfr'.charAt(code - 7)}`;
  if (character === '"' || character === '\\') return `\\${character}`;
  const [letter, width] = code < 0x80 ? ['x', 2] : code <= 0xffff ? ['u', 4] : ['U', 8];
  return `\\${letter}${code.toString(16).padStart(width, '0')}`;
}

function serverValue(value: unknown): string {
  return typeof value === 'string' ? `"${value.replace(escapedByGo, goEscape)}"` : String(value);
}

/** A step as the server spells it: `.name`, `[port=53,protocol="TCP"]` or `[="member"]`. */
function serverSegment(segment: Exclude<PathSegment, number>): string {
  if (typeof segment === 'string') return `.${segment}`;
  if ('value' in segment) return `[=${serverValue(segment.value)}]`;
  const names = Object.keys(segment.key).sort();
  return `[${names.map((name) => `${name}=${serverValue(segment.key[name])}`).join(',')}]`;
}

/** Every path of a configuration by the server's text for it. A text that two paths share has none. */
function pathsByText(schema: Schema, config: unknown): Map<string, Path | undefined> {
  const paths = new Map<string, Path | undefined>();
  const visit = (schema: Schema, value: unknown, path: Path, text: string): void => {
    paths.set(text, paths.has(text) ? undefined : path);
    const step = (segment: Exclude<PathSegment, number>, below: Schema, child: unknown): void =>
      visit(below, child, [...path, segment], text + serverSegment(segment));
    if (isList(value) && schema.listType) {
      for (const item of value) {
        const key = itemKey(schema, item);
        step(key ? { key } : { value: item }, itemSchema(schema), item);
      }
    } else if (isObject(value) && !schema.atomic) {
      for (const name of Object.keys(value)) {
        step(name, entrySchema(schema, name) ?? anySchema, value[name]);
      }
    }
  };
  visit(schema, config, [], '');
  return paths;
}

/**
 * Rewrites the server's paths in the library's notation. The server does not escape dots, so
 * `.data.x.y` can be read only against the configuration. A path that is not in it, as from a
 * manager at another API version, keeps the server's text.
 */
export function resolveConflicts<Conflict extends { readonly path: string }>(
  resource: Resource,
  conflicts: readonly Conflict[],
  config: unknown,
): Conflict[] {
  const paths = pathsByText(resource.schema, config);
  return conflicts.map((conflict) => {
    const path = paths.get(conflict.path);
    const text = path ? formatPath(path) : conflict.path.replace(/^\./, '');
    return { ...conflict, path: text };
  });
}

/** The message of a `ConflictError`. */
export function describeConflicts(
  subject: string,
  conflicts: readonly { readonly manager: string; readonly path: string }[],
): string {
  const lines = conflicts.map(
    ({ manager, path }) => `\n  ${path}: owned by ${JSON.stringify(manager)}`,
  );
  const advice = 'leave these fields out, or force the apply to take them';
  return `Conflict in ${subject} (409); ${advice}:${lines.join('')}`;
}

/** The server reads an apply as YAML, where a key with its quotes has at most this many characters. */
const maxKeyLength = 1024;

/** The keys that make the server's YAML parser fail, with a message that names no place. */
export function findLongKeys(value: unknown, path: Path = []): PathIssue[] {
  if (isList(value)) return value.flatMap((item, index) => findLongKeys(item, [...path, index]));
  if (!isObject(value)) return [];
  const message = `an apply cannot carry a key of more than ${maxKeyLength - 2} characters; use a patch`;
  return Object.entries(value).flatMap(([name, entry]) =>
    Array.from(JSON.stringify(name)).length > maxKeyLength
      ? [{ path: [...path, name], message }]
      : findLongKeys(entry, [...path, name]),
  );
}
