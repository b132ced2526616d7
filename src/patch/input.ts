import { issueAt, type Path } from '../fieldpath/path.js';
import { ValidationError } from '../internal/errors.js';
import { cloneJson, isList, isObject, isPlainObject, type JsonObject } from '../internal/json.js';
import { aBoolean, anObject, type OptionRules } from '../internal/options.js';
import type { Resource } from '../schema/resource.js';
import { maxContainers, maxDepth } from '../validate/run.js';
import { isData } from '../validate/wording.js';
import { jsonPatchBuilder } from './json/builder.js';

/** Stops a patch that cannot be applied to the object at hand. */
export type ThrowIssue = (path: Path, message: string) => never;

/** Refuses with a `ValidationError` about a subject such as `patch for Service prod/dns`. */
export function refusalOf(subject: string): ThrowIssue {
  return (path, message) => {
    throw new ValidationError(subject, [issueAt(path, message)]);
  };
}

/** The options of `patchObject`, which `createPatch` takes too. */
export const patchRules: OptionRules = { mergeKeys: anObject, allowUnknownFields: aBoolean };

export function isJsonScalar(value: unknown): boolean {
  const type = typeof value;
  return (
    type === 'string' ||
    type === 'boolean' ||
    type === 'bigint' ||
    value === null ||
    Number.isFinite(value)
  );
}

/**
 * Refuses a value that the recursive steps after it could not get through. Returns whether all of it
 * is JSON, in which only an object's entry may be `undefined`.
 */
function checkNesting(root: unknown, refuse: ThrowIssue): boolean {
  let containers = 0;
  let isJson = true;
  const visit = (value: unknown, depth: number): void => {
    if (typeof value !== 'object' || value === null) {
      isJson &&= isJsonScalar(value);
      return;
    }
    if (depth === maxDepth) refuse([], `nested more than ${maxDepth} levels deep, or circular`);
    if (++containers > maxContainers) {
      refuse([], `holds more than ${maxContainers} objects and lists`);
    }
    if (isList(value)) {
      for (const item of value) visit(item, depth + 1);
      return;
    }
    isJson &&= isData(value);
    for (const name in value) {
      const entry = (value as JsonObject)[name];
      if (entry !== undefined) visit(entry, depth + 1);
    }
  };
  visit(root, 0);
  return isJson;
}

/** A copy of a caller's patch that they cannot change, with a JSON Patch's function called. */
export function snapshotOf(patch: unknown, subject: string): unknown {
  const refuse = refusalOf(subject);
  let data = patch;
  if (isObject(patch) && typeof patch.json === 'function') {
    const json = (patch.json as (builder: unknown) => unknown)(jsonPatchBuilder);
    if (!isList(json)) refuse([], 'the function must return a list of operations');
    data = { ...patch, json };
  }
  checkNesting(data, refuse);
  return cloneJson(data);
}

/** Refuses what is not plain data, or is an object of another kind. Says whether it is all JSON. */
export function checkObjectOf(resource: Resource, object: unknown): boolean {
  const refuse: ThrowIssue = refusalOf(resource.kind);
  if (!isPlainObject(object)) refuse([], 'expected a plain object; for a builder, call build()');
  for (const name of ['apiVersion', 'kind'] as const) {
    if ((object[name] ?? resource[name]) !== resource[name]) {
      refuse([name], `expected ${resource[name]}, got ${JSON.stringify(object[name])}`);
    }
  }
  return checkNesting(object, refuse);
}
