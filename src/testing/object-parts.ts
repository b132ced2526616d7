// The fake imports no generated types, so it reaches into built-in kinds with these.

import { isList, isObject, type JsonObject } from '../internal/json.js';

/** A part of an object to read, which is empty if it is missing. */
export function partOf(object: JsonObject, name: string): Readonly<JsonObject> {
  return isObject(object[name]) ? object[name] : {};
}

/** The object at a path to write to, which is added if it is missing. */
export function ensureObject(root: JsonObject, ...path: string[]): JsonObject {
  return path.reduce((at, name) => (isObject(at[name]) ? at[name] : (at[name] = {})), root);
}

/** The objects in a list that may be missing. */
export function objectsIn(list: unknown): JsonObject[] {
  return isList(list) ? list.filter(isObject) : [];
}
