import { cloneJson, isObject } from '../schema/json.js';
import { jsonPatchBuilder } from './json-builder.js';
import { refuseDeepNesting } from './nesting.js';
import { refusalOf } from './refusal.js';

/** A copy of a caller's patch that they cannot change, with a JSON Patch's function called. */
export function snapshotOf(patch: unknown, subject: string): unknown {
  const data =
    isObject(patch) && typeof patch.json === 'function'
      ? { ...patch, json: (patch.json as (builder: unknown) => unknown)(jsonPatchBuilder) }
      : patch;
  refuseDeepNesting(data, refusalOf(subject));
  return cloneJson(data);
}
