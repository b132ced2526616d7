import { cloneJson, isList, isObject } from '../internal/json.js';
import { jsonPatchBuilder } from './json-builder.js';
import { refuseDeepNesting } from './nesting.js';
import { refusalOf } from './refusal.js';

/** A copy of a caller's patch that they cannot change, with a JSON Patch's function called. */
export function snapshotOf(patch: unknown, subject: string): unknown {
  const refuse = refusalOf(subject);
  let data = patch;
  if (isObject(patch) && typeof patch.json === 'function') {
    const json = (patch.json as (builder: unknown) => unknown)(jsonPatchBuilder);
    if (!isList(json)) refuse([], 'the function must return a list of operations');
    data = { ...patch, json };
  }
  refuseDeepNesting(data, refuse);
  return cloneJson(data);
}
