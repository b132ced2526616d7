import { lazy } from '../../../internal/lazy.js';
import { charge, UnevaluatedError } from '../evaluation.js';
import { type Library, noOverload, typeOf, type Value } from '../values.js';
import { lists } from './lists.js';
import { network } from './network.js';
import { quantities } from './quantities.js';
import { standard } from './standard.js';
import { strings } from './strings.js';
import { time } from './time.js';
import { versions } from './versions.js';

interface Overload {
  /** The type of each operand, a method's receiver first. `dyn` takes any. */
  readonly types: readonly string[];
  readonly apply: (...operands: Value[]) => Value;
}

const libraries: readonly Library[] = [
  standard,
  strings,
  lists,
  time,
  network,
  quantities,
  versions,
];

/** By name and count of operands: `size/1`, the method `.size/1`, or `sets::contains/2`. */
const overloads = lazy(() => {
  const byName = new Map<string, Overload[]>();
  for (const [signature, apply] of libraries.flatMap((library) => Object.entries(library))) {
    const [, receiver, name, parameters = ''] = /^(\w+(?=\.))?(.+)\((.*)\)$/.exec(signature) ?? [];
    const types = [receiver ?? '', ...parameters.split(', ')].filter(Boolean);
    const key = `${name ?? ''}/${types.length}`;
    byName.set(key, [...(byName.get(key) ?? []), { types, apply: apply as Overload['apply'] }]);
  }
  return byName;
});

function takes({ types }: Overload, operands: readonly Value[]): boolean {
  for (let index = 0; index < types.length; index++) {
    if (types[index] !== typeOf(operands[index] as Value) && types[index] !== 'dyn') return false;
  }
  return true;
}

export function hasFunction(name: string, count: number): boolean {
  return overloads().has(`${name}/${count}`);
}

/** A function that picks its overload by the operands, and pays for reading the texts among them. */
export function findFunction(name: string, count: number): (operands: Value[]) => Value {
  const candidates = overloads().get(`${name}/${count}`);
  const shown = name.replace(/^\./, '').replace('::', '.');
  if (!candidates) throw new UnevaluatedError(`unknown function ${shown}`);
  return (operands) => {
    for (const operand of operands) {
      if (typeof operand === 'string' || operand instanceof Uint8Array) charge(operand.length / 10);
    }
    for (const overload of candidates) {
      if (takes(overload, operands)) return overload.apply(...operands);
    }
    return noOverload(shown, operands);
  };
}
