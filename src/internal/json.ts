/** A JSON object whose entries are not yet known. Integers beyond 2^53 may be held as bigints. */
export type JsonObject = Record<string, unknown>;

/** Whether a value is an object in JSON's sense: not null and not a list. */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** `Array.isArray`, without its `any`. */
export const isList: (value: unknown) => value is unknown[] = Array.isArray;

/** Reads an entry. Names such as `constructor` are data, never inherited properties. */
export function getEntry(object: Readonly<JsonObject>, name: string): unknown {
  return Object.hasOwn(object, name) ? object[name] : undefined;
}

/** Writes an entry. `__proto__` is data, as it is for `JSON.parse`. */
export function setEntry(object: JsonObject, name: string, value: unknown): void {
  if (name !== '__proto__') object[name] = value;
  else {
    const writable = { writable: true, enumerable: true, configurable: true };
    Object.defineProperty(object, name, { value, ...writable });
  }
}

/** Whether a value is an object literal or parsed JSON, rather than a Date, a Map or the like. */
export function isPlainObject(value: unknown): value is JsonObject {
  return isObject(value) && Object.prototype.toString.call(value) === '[object Object]';
}

/**
 * Copies JSON data, leaving out `undefined` entries; several times faster than `structuredClone`.
 * What is not JSON, such as a Date, stays as it is for validation to name.
 */
export function cloneJson<Value>(value: Value): Value {
  if (typeof value !== 'object' || value === null) return value;
  if (isList(value)) return value.map(cloneJson) as Value;
  if (value.constructor !== Object && !isPlainObject(value)) return value;
  const copy: JsonObject = {};
  for (const name in value) {
    // V8 drops this form of the ownership test inside a `for...in`.
    if (!Object.prototype.hasOwnProperty.call(value, name)) continue;
    const entry = value[name];
    if (entry !== undefined)
      setEntry(copy, name, typeof entry === 'object' ? cloneJson(entry) : entry);
  }
  return copy as Value;
}

/** Whether two values are the same JSON. The order of entries and `undefined` ones do not count. */
export function equalJson(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (isList(left)) {
    if (!isList(right) || left.length !== right.length) return false;
    for (let index = 0; index < left.length; index++) {
      if (!equalJson(left[index], right[index])) return false;
    }
    return true;
  }
  if (!isObject(left) || !isObject(right)) return false;
  let unmatched = 0;
  for (const name in left) {
    if (!Object.prototype.hasOwnProperty.call(left, name) || left[name] === undefined) continue;
    if (!equalJson(left[name], getEntry(right, name))) return false;
    unmatched--;
  }
  for (const name in right) {
    if (Object.prototype.hasOwnProperty.call(right, name) && right[name] !== undefined) unmatched++;
  }
  return unmatched === 0;
}
