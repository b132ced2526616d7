import { charge, evaluation, fail } from '../evaluation.js';
import {
  compare,
  equals,
  indexOfItems,
  int,
  isCelList,
  ItemIndex,
  type Library,
  type List,
  noOverload,
  Opaque,
  Optional,
  uint,
  type Value,
} from '../values.js';
import { duration } from './time.js';

/** A list that is about to be read whole. */
function paid(list: List): List {
  charge(list.length);
  return list;
}

/** `+`. On a set it is a union, and on a map list the right side's items replace their namesakes. */
function concatenate(left: List, right: List): List {
  const { schema } = left;
  if (!schema) return left.length === 0 ? right : [...paid(left), ...paid(right)];
  if (!schema.listType) return Object.assign([...paid(left), ...paid(right)], { schema });
  const index = indexOfItems(left);
  for (const item of paid(right)) {
    const at = index.indexOf(item);
    if (at === undefined) index.push(item);
    else index.items[at] = item;
  }
  return Object.assign(index.items, { schema });
}

function add(sum: Value, item: Value): Value {
  if (typeof sum === 'bigint' && typeof item === 'bigint') return int(sum + item);
  if (typeof sum === 'number' && typeof item === 'number') return sum + item;
  if (sum instanceof Opaque && item instanceof Opaque && sum.type === item.type) {
    const make = { uint, duration }[sum.type];
    if (make) return make((sum.data as bigint) + (item.data as bigint));
  }
  return noOverload('sum', [sum, item]);
}

function zeroOf({ schema }: List): Value {
  if (!schema) evaluation.guessesType = true;
  if (schema?.items?.format === 'duration') return duration(0n);
  return schema?.items?.type === 'number' ? 0 : 0n;
}

/** To Kubernetes' library, the integers and the texts of a list of IntOrString are tied. */
function compareItems(left: Value, right: Value): number {
  const types = [typeof left, typeof right];
  return types.includes('bigint') && types.includes('string') ? 0 : compare(left, right);
}

function extreme(name: string, sign: number): (list: List) => Value {
  return (list) =>
    list.length === 0
      ? fail(`${name} called on empty list`)
      : paid(list).reduce((best, item) => (compareItems(item, best) === sign ? item : best));
}

function flatten(list: List, depth: bigint): List {
  if (depth < 0n) fail('level must be non-negative');
  return paid(list).flatMap((item) =>
    depth > 0n && isCelList(item) ? flatten(item, depth - 1n) : [item],
  );
}

/** The items, in the order of their keys. */
export function sortBy(pairs: readonly (readonly [item: Value, key: Value])[]): List {
  charge(pairs.length * Math.log2(pairs.length + 1));
  return pairs.toSorted((left, right) => compare(left[1], right[1])).map(([item]) => item);
}

function distinct(list: List): List {
  const seen = new ItemIndex([]);
  for (const item of paid(list)) if (seen.indexOf(item) === undefined) seen.push(item);
  return seen.items;
}

function memberOf(list: List): (item: Value) => boolean {
  const index = new ItemIndex(list);
  return (item) => index.indexOf(item) !== undefined;
}

const containsAll = (list: List, items: List): boolean => paid(items).every(memberOf(list));

const unwrap = (list: List): List =>
  paid(list)
    .map((item) => (item instanceof Optional ? item.value : noOverload('unwrap', [item])))
    .filter((value) => value !== undefined);

/** Kubernetes' list library, and CEL's extensions for lists and sets. */
export const lists: Library = {
  '+(list, list)': concatenate,
  'list.isSorted()': (list: List) =>
    paid(list).every((item, at) => at === 0 || compareItems(list[at - 1] as Value, item) <= 0),
  'list.sum()': (list: List) => (list.length === 0 ? zeroOf(list) : paid(list).reduce(add)),
  'list.min()': extreme('min', -1),
  'list.max()': extreme('max', 1),
  'list.indexOf(dyn)': (list: List, item: Value) =>
    BigInt(list.findIndex((each) => equals(each, item))),
  'list.lastIndexOf(dyn)': (list: List, item: Value) =>
    BigInt(list.findLastIndex((each) => equals(each, item))),

  'list.slice(int, int)': (list: List, start: bigint, end: bigint) =>
    start < 0n || start > end || end > list.length
      ? fail('slice out of range')
      : paid(list.slice(Number(start), Number(end))),
  'list.flatten()': (list: List) => flatten(list, 1n),
  'list.flatten(int)': flatten,
  'list.sort()': (list: List) => sortBy(list.map((item) => [item, item])),
  'list.distinct()': distinct,
  'list.reverse()': (list: List) => paid(list).toReversed(),
  'lists::range(int)': (count: bigint) => {
    const length = Math.max(Number(count), 0);
    charge(length);
    return Array.from({ length }, (_, index) => BigInt(index));
  },
  'list.first()': (list: List) => new Optional(list[0]),
  'list.last()': (list: List) => new Optional(list.at(-1)),
  'list.unwrapOpt()': unwrap,
  'optional::unwrap(list)': unwrap,

  'sets::contains(list, list)': containsAll,
  'sets::equivalent(list, list)': (left: List, right: List) =>
    containsAll(left, right) && containsAll(right, left),
  'sets::intersects(list, list)': (left: List, right: List) => paid(left).some(memberOf(right)),
};
