import { formatPath, type Path, serverPath } from '../fieldpath/path.js';
import { isList, isObject } from '../internal/json.js';
import { visitChildren } from '../merge/compare.js';
import type { Resource } from '../schema/resource.js';
import type { Schema } from '../schema/schema.js';
import type { PathIssue } from '../validate/find-issues.js';

/** Every path of a configuration by the server's text for it. A text that two paths share has none. */
function pathsByText(root: Schema, config: unknown): Map<string, Path | undefined> {
  const paths = new Map<string, Path | undefined>();
  const visit = (schema: Schema, value: unknown, path: Path): void => {
    const text = serverPath(path);
    paths.set(text, paths.has(text) ? undefined : path);
    visitChildren(schema, undefined, value, (step, below, _, child) => {
      visit(below, child, [...path, step]);
    });
  };
  visit(root, config, []);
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
