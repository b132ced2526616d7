import { charge, errorCost, EvaluationError, fail } from './evaluation.js';
import { sortBy } from './library/lists.js';
import { BuiltMap, isCelList, MapValue, noOverload, Optional, type Value } from './values.js';

/** The values of the variables in scope, by slot. */
export type Variables = Value[];

export type Evaluate = (variables: Variables) => Value;

/** A compiled call such as `target.all(x, body)`. */
interface MacroCall {
  readonly target: Evaluate;
  /** The slot of the first variable. */
  readonly slot: number;
  /** There are two variables: an index or a key, and then its value. */
  readonly isPaired: boolean;
  readonly bodies: readonly Evaluate[];
  /** The steps that one turn is charged. */
  readonly cost: number;
}

type Expand = (call: MacroCall) => Evaluate;

function bool(value: Value): boolean {
  return typeof value === 'boolean' ? value : noOverload('bool', [value]);
}

/**
 * `||` and `exists` where `decisive` is true, `&&` and `all` where it is false. An operand that
 * decides the result absorbs the errors of the others, whatever their order.
 */
export function logical(
  decisive: boolean,
  count: number,
  operand: (index: number, variables: Variables) => Value,
  variables: Variables,
): boolean {
  let failure: EvaluationError | undefined;
  for (let index = 0; index < count; index++) {
    try {
      if (bool(operand(index, variables)) === decisive) return decisive;
    } catch (error) {
      if (!(error instanceof EvaluationError)) throw error;
      charge(errorCost);
      failure ??= error;
    }
  }
  if (failure) throw failure;
  return !decisive;
}

/** The turns of a loop. `bind` sets the variables for one, and gives the first of them. */
function loop(
  { target, slot, isPaired, cost }: MacroCall,
  variables: Variables,
): { count: number; bind: (index: number) => Value } {
  const range = target(variables);
  const items = range instanceof MapValue ? range.keys() : range;
  if (!isCelList(items)) return noOverload('iterate', [range]);
  const bind = (index: number): Value => {
    charge(cost);
    const item = items[index] as Value;
    if (!isPaired) return (variables[slot] = item);
    variables[slot + 1] = range instanceof MapValue ? (range.entry(item) as Value) : item;
    return (variables[slot] = range instanceof MapValue ? item : BigInt(index));
  };
  return { count: items.length, bind };
}

function quantifier(decisive: boolean): Expand {
  return (call) => {
    const [body] = call.bodies as [Evaluate];
    return (variables) => {
      const { count, bind } = loop(call, variables);
      const turn = (index: number): Value => {
        bind(index);
        return body(variables);
      };
      return logical(decisive, count, turn, variables);
    };
  };
}

/** The first variable and the last body's result, for each turn that the filter lets pass, if any. */
type Results = readonly (readonly [variable: Value, result: Value])[];

function collecting(finish: (results: Results) => Value): Expand {
  return (call) => {
    const body = call.bodies.at(-1) as Evaluate;
    const filter = call.bodies.at(-2);
    return (variables) => {
      const { count, bind } = loop(call, variables);
      const results: [Value, Value][] = [];
      for (let index = 0; index < count; index++) {
        const variable = bind(index);
        if (!filter || bool(filter(variables))) results.push([variable, body(variables)]);
      }
      return finish(results);
    };
  };
}

const passing = (results: Results): Value[] =>
  results.filter(([, result]) => bool(result)).map(([variable]) => variable);

function toMap(entries: Results): BuiltMap {
  const map = new BuiltMap();
  for (const [key, value] of entries) {
    if (map.has(key)) fail('a key is inserted twice');
    map.set(key, value);
  }
  return map;
}

function entriesOf(map: Value): Results {
  if (!(map instanceof MapValue)) return noOverload('transformMapEntry', [map]);
  return map.keys().map((key) => [key, map.entry(key) as Value]);
}

const existsOne = collecting((results) => passing(results).length === 1);
const transformList = collecting((results) => results.map(([, result]) => result));
const transformMapEntry = collecting((results) =>
  toMap(results.flatMap(([, map]) => entriesOf(map))),
);

/** A call on an optional whose argument is evaluated only if it is needed. */
function onOptional(finish: (optional: Optional, argument: () => Value) => Value): Expand {
  return ({ target, slot, bodies }) => {
    const [body] = bodies as [Evaluate];
    return (variables) => {
      const optional = target(variables);
      if (!(optional instanceof Optional)) return noOverload('optional', [optional]);
      variables[slot] = optional.value ?? null;
      return finish(optional, () => body(variables));
    };
  };
}

type Row = [name: string, variables: number, bodies: readonly number[], expand: Expand];

const rows: Row[] = [
  ...[1, 2].flatMap((variables): Row[] => [
    ['all', variables, [1], quantifier(false)],
    ['exists', variables, [1], quantifier(true)],
    ['exists_one', variables, [1], existsOne],
    ['existsOne', variables, [1], existsOne],
  ]),
  ['filter', 1, [1], collecting(passing)],
  ['map', 1, [1, 2], transformList],
  ['sortBy', 1, [1], collecting(sortBy)],
  ['transformList', 2, [1, 2], transformList],
  ['transformMap', 2, [1, 2], collecting(toMap)],
  ['transformMapEntry', 2, [1, 2], transformMapEntry],
  ['or', 0, [1], onOptional((own, other) => (own.value === undefined ? other() : own))],
  ['orValue', 0, [1], onOptional(({ value }, other) => (value === undefined ? other() : value))],
  [
    'optMap',
    1,
    [1],
    onOptional((own, map) => (own.value === undefined ? own : new Optional(map()))),
  ],
  ['optFlatMap', 1, [1], onOptional((own, map) => (own.value === undefined ? own : map()))],
];

/** The calls that bind variables or put off an argument, by name and count of arguments: `all/2`. */
export const macros: ReadonlyMap<string, { variables: number; expand: Expand }> = new Map(
  rows.flatMap(([name, variables, bodies, expand]) =>
    bodies.map((count) => [`${name}/${variables + count}`, { variables, expand }] as const),
  ),
);
