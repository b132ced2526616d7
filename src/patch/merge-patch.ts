import { apply } from 'tiny-merge-patch';
import { isObject, type JsonObject } from '../internal/json.js';

// The library assigns entries, which would lose one named `__proto__`. That name goes through it
// with one more underscore, as do the names that it could then be taken for.
const protoLike = /^_{2,}proto__$/;

function hasProtoEntry(value: unknown): boolean {
  return (
    isObject(value) &&
    (Object.hasOwn(value, '__proto__') || Object.values(value).some(hasProtoEntry))
  );
}

function renameProtoLike(value: unknown, rename: (name: string) => string): unknown {
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, entry]) => [
      protoLike.test(name) ? rename(name) : name,
      renameProtoLike(entry, rename),
    ]),
  );
}

/** Applies an RFC 7386 merge patch. The result shares parts with both inputs and changes neither. */
export function mergePlain(live: unknown, patch: JsonObject): JsonObject {
  if (!hasProtoEntry(patch)) return apply<unknown, unknown>(live, patch) as JsonObject;
  const escape = (value: unknown): unknown => renameProtoLike(value, (name) => `_${name}`);
  return renameProtoLike(apply(escape(live), escape(patch)), (name) => name.slice(1)) as JsonObject;
}
