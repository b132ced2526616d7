import { getEntry, type JsonObject, setEntry } from '../internal/json.js';
import type { KubeObject } from '../schema/resource.js';

/** How many changes may wait, which bounds the cost of reading a field. */
const maxPending = 16;

/**
 * A builder's fields, which never change. Setting one makes a state that refers to the one before,
 * so that a chain of setters copies the object once, when it is read, and not once for each.
 */
export class BuilderState {
  /** The fields, once no change is pending. */
  #data: JsonObject;
  #pending = 0;
  /** The last pending change, and the state that holds those before it. */
  #name = '';
  #value: unknown;
  #previous: BuilderState | undefined;
  #origin: KubeObject | undefined;

  /** @param data It must not change afterwards. */
  constructor(data: JsonObject) {
    this.#data = data;
  }

  /** See `originOf`. A state hands its origin to those that are derived from it. */
  get origin(): KubeObject | undefined {
    return this.#origin;
  }

  set origin(live: KubeObject | undefined) {
    this.#origin = live;
  }

  get(name: string): unknown {
    if (!this.#previous) return getEntry(this.#data, name);
    return this.#name === name ? this.#value : this.#previous.get(name);
  }

  /** The state with a field set or, for `undefined`, unset. */
  with(name: string, value: unknown): BuilderState {
    if (this.#pending === maxPending) this.data();
    const next = new BuilderState(this.#data);
    next.#pending = this.#pending + 1;
    next.#name = name;
    next.#value = value;
    next.#previous = this;
    next.#origin = this.#origin;
    return next;
  }

  /** The fields as an object, which is shared and must not be changed. */
  data(): JsonObject {
    if (this.#previous) {
      this.#data = this.#copy();
      this.#previous = undefined;
      this.#pending = 0;
    }
    return this.#data;
  }

  #copy(): JsonObject {
    if (!this.#previous) return copyOf(this.#data);
    const data = this.#previous.#copy();
    if (this.#value === undefined) delete data[this.#name];
    else setEntry(data, this.#name, this.#value);
    return data;
  }
}

/** A copy that a spread made would be slow to take more entries. */
function copyOf(data: JsonObject): JsonObject {
  const copy: JsonObject = {};
  for (const name of Object.keys(data)) setEntry(copy, name, data[name]);
  return copy;
}

/** The state of a builder, or `undefined` for any other value. */
export function stateOf(value: unknown): BuilderState | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  const state = (value as { '~state'?: unknown })['~state'];
  return state instanceof BuilderState ? state : undefined;
}
