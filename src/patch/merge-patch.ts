import { getEntry, isObject, type JsonObject, setEntry } from '../internal/json.js';

/** Applies an RFC 7386 merge patch. The result shares parts with both inputs and changes neither. */
export function mergePlain(live: unknown, patch: JsonObject): JsonObject {
  const merged = isObject(live) ? { ...live } : {};
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) delete merged[name];
    else
      setEntry(merged, name, isObject(value) ? mergePlain(getEntry(merged, name), value) : value);
  }
  return merged;
}
