import { itemIdentity, positionsIn } from '../fieldpath/element.js';
import type { Path, PathSegment } from '../fieldpath/path.js';
import { equalJson, getEntry, isList, type JsonObject } from '../internal/json.js';
import { lazy } from '../internal/lazy.js';
import type { Schema } from '../schema/schema.js';
import { Budget } from './limits.js';
import { ParseError, type Position } from './manifest-error.js';
import { type Offsets, parseYaml, skipBlanks } from './parse-yaml.js';

/** Where each line starts. A typed array keeps millions of empty lines off the heap. */
function lineStarts(text: string): Uint32Array {
  const lineBreak = /\r\n?|\n/g;
  let count = 1;
  while (lineBreak.test(text)) count++;
  const starts = new Uint32Array(count);
  starts[0] = text.startsWith('\uFEFF') ? 1 : 0;
  for (let line = 1; lineBreak.test(text); line++) starts[line] = lineBreak.lastIndex;
  return starts;
}

/** Turns offsets into lines and columns. The lines are counted on first use. */
export function positionFinder(text: string): (offset: number) => Position {
  const lines = lazy(() => lineStarts(text));
  return (offset) => {
    const starts = lines();
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((starts[middle] as number) <= offset) low = middle;
      else high = middle - 1;
    }
    return { line: low + 1, column: offset - (starts[low] as number) + 1 };
  };
}

/** The positions of a list's items under each set of key fields, so that many issues stay cheap. */
const itemPositions = new WeakMap<unknown[], Map<string, Map<unknown, number>>>();

function findByKey(items: unknown[], key: Readonly<JsonObject>): number | undefined {
  const keys = Object.keys(key);
  const list: Schema = { type: 'list', keys };
  const known = itemPositions.get(items) ?? new Map<string, Map<unknown, number>>();
  const positions = known.get(String(keys)) ?? positionsIn(list, items);
  itemPositions.set(items, known.set(String(keys), positions));
  // A key names defaults, such as `protocol: TCP`, that its item may leave out.
  const withDefaults = { ...list, keyDefaults: key };
  const identity = itemIdentity(list, key);
  return (
    positions.get(identity) ??
    items.findIndex((item) => itemIdentity(withDefaults, item) === identity)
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
      return { offsets, root: parseYaml(text, new Budget(), offsets).root };
    } catch (error) {
      // JSON allows a few things that YAML does not; its issues then point at the document.
      if (error instanceof ParseError) return { offsets, root: null };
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
