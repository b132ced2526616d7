import { isObject } from '../internal/json.js';
import type { KubeObject } from '../schema/resource.js';
import { stateOf } from './builder-state.js';

// An extraction's origin is the live object that it was taken from. Apply reads it to tell whether
// the same manager has applied since.

/** By a literal's `metadata`, which a spread of the literal keeps. */
const literalOrigins = new WeakMap<object, KubeObject>();

/** The live object that a builder or a literal was extracted from, if any. */
export function originOf(config: unknown): KubeObject | undefined {
  const state = stateOf(config);
  if (state) return state.origin;
  return isObject(config) && isObject(config.metadata)
    ? literalOrigins.get(config.metadata)
    : undefined;
}

/** Sets the origin of a builder or a literal. Builders already derived from it keep theirs. */
export function setOrigin(config: object, live: KubeObject): void {
  const state = stateOf(config);
  if (state) state.origin = live;
  else if (isObject(config) && isObject(config.metadata)) literalOrigins.set(config.metadata, live);
}
