import { isPlainObject, type JsonObject } from '../internal/json.js';
import type { Resource } from '../schema/resource.js';
import { refuseDeepNesting } from './nesting.js';
import { refusalOf, type Refuse } from './refusal.js';

/** Refuses what is not plain data, or is an object of another kind. */
export function checkObjectOf(resource: Resource, object: unknown): asserts object is JsonObject {
  const refuse: Refuse = refusalOf(resource.kind);
  if (!isPlainObject(object)) refuse([], 'expected a plain object; for a builder, call build()');
  for (const name of ['apiVersion', 'kind'] as const) {
    if ((object[name] ?? resource[name]) !== resource[name]) {
      refuse([name], `expected ${resource[name]}, got ${JSON.stringify(object[name])}`);
    }
  }
  refuseDeepNesting(object, refuse);
}
