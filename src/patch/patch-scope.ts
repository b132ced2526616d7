import { isList, isObject } from '../internal/json.js';
import { fieldOf } from './strategic/lists.js';

export { whyIgnored } from '../schema/server-rules.js';

/** No rule looks deeper than this. */
const ruleDepth = 3;

/** The paths that a merge or strategic patch writes to, as deep as `whyIgnored` looks. */
export function writtenPaths(patch: unknown, path: readonly string[] = []): (readonly string[])[] {
  if (path.length === ruleDepth) return [path];
  if (isList(patch)) return [path, ...patch.flatMap((item) => writtenPaths(item, path))];
  if (!isObject(patch)) return [path];
  return Object.entries(patch).flatMap(([name, value]) => {
    // Manifests written by Go programs carry this, and it asks for nothing.
    if (value === undefined || (name === 'creationTimestamp' && value === null)) return [];
    if (name === '$patch' || name === '$retainKeys') return [path];
    return writtenPaths(value, [...path, fieldOf(name)]);
  });
}
