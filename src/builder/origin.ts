import { isObject } from '../internal/json.js';
import type { KubeObject } from '../schema/resource.js';

// An extraction's origin is the live object that it was taken from. Apply reads it to tell whether
// the same manager has applied since.

/** The base class of builders, which hands the origin on to each builder derived from one. */
export class OriginHolder {
  #origin: KubeObject | undefined;

  constructor(derivedFrom?: OriginHolder) {
    this.#origin = derivedFrom && derivedFrom.#origin;
  }

  static read(holder: OriginHolder): KubeObject | undefined {
    return holder.#origin;
  }

  static write(holder: OriginHolder, live: KubeObject): void {
    holder.#origin = live;
  }
}

/** By a literal's `metadata`, which a spread of the literal keeps. */
const literalOrigins = new WeakMap<object, KubeObject>();

/** The live object that a builder or a literal was extracted from, if any. */
export function originOf(config: unknown): KubeObject | undefined {
  if (config instanceof OriginHolder) return OriginHolder.read(config);
  return isObject(config) && isObject(config.metadata)
    ? literalOrigins.get(config.metadata)
    : undefined;
}

/** Sets the origin of a builder or a literal. Builders already derived from it keep theirs. */
export function setOrigin(config: object, live: KubeObject): void {
  if (config instanceof OriginHolder) OriginHolder.write(config, live);
  else if (isObject(config) && isObject(config.metadata)) literalOrigins.set(config.metadata, live);
}
