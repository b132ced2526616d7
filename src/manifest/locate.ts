import type { Path, PathSegment } from '../fieldpath/path.js';
import { equalJson, getEntry, isList, isObject, type JsonObject } from '../internal/json.js';
import { lazy } from '../internal/lazy.js';
import { type Position, TextFault } from './manifest-error.js';
import { type Offsets, parseYaml, skipBlanks } from './parse-yaml.js';

/** Turns offsets into lines and columns. The lines are counted on first use. */
export function positionFinder(text: string): (offset: number) => Position {
  const lineStarts = lazy(() => [
    text.startsWith('\uFEFF') ? 1 : 0,
    ...Array.from(text.matchAll(/\r\n?|\n/g), (match) => match.index + match[0].length),
  ]);
  return (offset) => {
    const starts = lineStarts();
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((starts[middle] as number) <= offset) low = middle;
      else high = middle - 1;
    }
    return { line: low + 1, column: offset - (starts[low] as number) + 1 };
  };
}

/** The indexes of a list's items by the value of one field, so that many faults stay cheap. */
const itemIndexes = new WeakMap<unknown[], Map<unknown, number[]>>();

function findByKey(list: unknown[], key: Readonly<JsonObject>): number | undefined {
  const field = (index: number, name: string): unknown => {
    const item = list[index];
    return isObject(item) ? (getEntry(item, name) ?? undefined) : undefined;
  };
  const names = Object.keys(key);
  const [first = ''] = names;
  let byValue = itemIndexes.get(list);
  if (!byValue) {
    itemIndexes.set(list, (byValue = new Map<unknown, number[]>()));
    for (const index of list.keys()) {
      const value = field(index, first);
      if (!byValue.get(value)?.push(index)) byValue.set(value, [index]);
    }
  }
  const candidates = byValue.get(key[first]) ?? [...list.keys()];
  // A key names defaults, such as `protocol: TCP`, that its item may leave out.
  return (
    candidates.find((index) => names.every((name) => equalJson(field(index, name), key[name]))) ??
    candidates.find((index) =>
      names.every((name) => equalJson(field(index, name) ?? key[name], key[name])),
    )
  );
}

function stepInto(parent: unknown, segment: PathSegment): string | number | undefined {
  if (typeof segment !== 'object') return segment;
  if (!isList(parent)) return undefined;
  if ('index' in segment && typeof segment.index === 'number') return segment.index;
  if ('key' in segment) return findByKey(parent, segment.key);
  return parent.findIndex((item) => equalJson(item, segment.value));
}

/**
 * Finds the key or the list item that a path ends at, or the last one on the way that exists.
 * The document is parsed again for this on first use, so that reading pays nothing for it.
 */
export function offsetFinder(text: string): (path: Path) => number {
  const parsed = lazy(() => {
    const offsets: Offsets = new Map();
    try {
      return { offsets, root: parseYaml(text, { offsets }) };
    } catch (error) {
      // JSON allows a few things that YAML does not; its faults then point at the document.
      if (error instanceof TextFault) return { offsets, root: null };
      throw error;
    }
  });
  return (path) => {
    let offset = skipBlanks(text, 0);
    if (path.length === 0) return offset;
    const { offsets, root } = parsed();
    let value = root;
    for (const segment of path) {
      const step = stepInto(value, segment);
      const found = step === undefined ? undefined : offsets.get(value)?.get(step);
      if (found === undefined) break;
      offset = found;
      value = getEntry(value as JsonObject, String(step));
    }
    return offset;
  };
}
