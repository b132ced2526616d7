import { load, type LoadOptions, type State, YAMLException } from 'js-yaml';
import { isList, isObject, type JsonObject, setEntry } from '../internal/json.js';
import { type AliasBudget, maxDepth, maxNodes, tooDeep } from './limits.js';
import { TextFault } from './manifest-error.js';
import { floatKey, floatTag, kubectlSchema, mergeTag } from './scalars.js';

/** Where the keys of each object and the items of each list start in the text. */
export type Offsets = Map<unknown, Map<string | number, number>>;

/** What a caller wants to learn besides the value. */
export interface YamlObserver {
  /** Hears of each value that an alias or a merge repeats. */
  readonly onAlias?: AliasBudget;
  /** Hears of a key that an object gives again. The later value wins. */
  readonly onRepeatedKey?: (object: JsonObject, key: string, offset: number) => void;
  /** Is filled in, if given. */
  readonly offsets?: Offsets;
}

interface Node {
  /** Blanks and comments before the node count as its own. */
  readonly start: number;
  end: number;
  value: unknown;
  tag: string | null;
  children: Node[] | undefined;
}

type Entry = readonly [key: Node, value: unknown];

const blankOrComment = /\s+|#[^\n\r]*/y;

/** The first offset from `start` on that is neither blank nor in a comment. */
export function skipBlanks(text: string, start: number): number {
  let offset = (blankOrComment.lastIndex = start);
  while (blankOrComment.test(text)) offset = blankOrComment.lastIndex;
  return offset;
}

function entriesOf(text: string, children: readonly Node[]): Entry[] {
  const entries: Entry[] = [];
  for (let index = 0; index < children.length; index++) {
    const key = children[index] as Node;
    const hasValue = text[key.end] === ':' || text[skipBlanks(text, key.end)] === ':';
    if (hasValue) entries.push([key, children[++index]?.value ?? null]);
    else if (key.end > key.start) entries.push([key, null]);
  }
  return entries;
}

function keyName(text: string, { value, tag, start }: Node): string {
  if (typeof value === 'string') return value;
  if (tag === floatTag) return floatKey(Number(value));
  if (typeof value !== 'object') return (value as number | bigint | boolean).toString();
  const reason = value ? 'a list or an object cannot be a key' : 'null cannot be a key; quote it';
  throw new TextFault(reason, skipBlanks(text, start));
}

/**
 * Fills an object again by kubectl's rules, where those of js-yaml differ: keys that are not
 * strings, and `<<`, which overrides the keys before it.
 */
function refill(text: string, object: JsonObject, entries: Entry[], observer: YamlObserver): void {
  const places = new Map<string, number>();
  const written = new Set<string>();
  for (const name of Object.keys(object)) delete object[name];
  for (const [key, value] of entries) {
    const offset = skipBlanks(text, key.start);
    if (key.tag !== mergeTag) {
      const name = keyName(text, key);
      if (written.has(name)) observer.onRepeatedKey?.(object, name, offset);
      written.add(name);
      setEntry(object, name, value);
      places.set(name, offset);
      continue;
    }
    for (const merged of isList(value) ? value.toReversed() : [value]) {
      if (!isObject(merged)) throw new TextFault('"<<" merges only objects', offset);
      observer.onAlias?.(merged, offset);
      for (const [name, entry] of Object.entries(merged)) {
        setEntry(object, name, entry);
        places.set(name, observer.offsets?.get(merged)?.get(name) ?? offset);
      }
    }
  }
  observer.offsets?.set(object, places);
}

function closeObject(
  text: string,
  object: JsonObject,
  nodes: Node[],
  observer: YamlObserver,
): void {
  const entries = entriesOf(text, nodes);
  const isPlain =
    entries.every(([key]) => typeof key.value === 'string' && key.tag !== mergeTag) &&
    entries.length === Object.keys(object).length;
  if (!isPlain || observer.offsets) refill(text, object, entries, observer);
}

function itemOffsets(text: string, list: unknown[], nodes: Node[]): Map<number, number> {
  const places = new Map<number, number>();
  let next = 0;
  list.forEach((item, index) => {
    // An empty item has no node.
    const node = nodes[next];
    if (!node || node.value !== item) return;
    places.set(index, skipBlanks(text, node.start));
    next++;
  });
  return places;
}

/** The parser's state as it is at run time; its declarations leave out the tag and the nulls. */
type ParserState = Omit<State, 'kind'> & { kind: string | null; tag?: string | null };

function listenerFor(text: string, observer: YamlObserver): NonNullable<LoadOptions['listener']> {
  const open: Node[] = [];
  let count = 0;
  return (event, state) => {
    const { position, kind, tag = null } = state as ParserState;
    if (event === 'open') {
      if (++count > maxNodes) {
        throw new TextFault(`more than the limit of ${maxNodes} values in a document`, position);
      }
      open.push({ start: position, end: position, value: null, tag: null, children: undefined });
      return;
    }
    const node = open.pop() as Node;
    const { children = [], start } = node;
    const value: unknown = state.result;
    // The parser reads a node in block context as a key first, and keeps it if no colon follows.
    const wasReadAsKey = children.length === 1 && children[0]?.value === value;
    if (Number.isNaN(value)) {
      throw new TextFault('JSON has no infinity or NaN; quote it', skipBlanks(text, start));
    } else if (value === '' && kind === null && tag?.startsWith('!')) {
      // kubectl reads `password: !abc` as an empty password.
      throw new TextFault(
        'a tag has no value; quote text that starts with "!"',
        skipBlanks(text, start),
      );
    } else if (wasReadAsKey || kind === 'scalar' || value === null) {
      // Nothing is left to check.
    } else if (kind === 'mapping') closeObject(text, value as JsonObject, children, observer);
    else if (kind === 'sequence') {
      observer.offsets?.set(value, itemOffsets(text, value as unknown[], children));
    } else observer.onAlias?.(value, skipBlanks(text, start));
    node.end = position;
    node.value = value;
    node.tag = tag;
    node.children = undefined;
    const parent = open.at(-1);
    if (parent) (parent.children ??= []).push(node);
  };
}

/** The parser's reasons that quote the text or leave the cause unsaid, and what to say instead. */
const rewordings: readonly (readonly [RegExp, string])[] = [
  [/^unidentified alias/, 'an alias has no anchor before it; quote text that starts with "*"'],
  [/^(?:cannot resolve|unacceptable node)/, 'a value does not fit its tag'],
  [
    /^(?:tag|unknown tag|undeclared tag|there is a prev)/,
    'a bad tag; quote text that starts with "!"',
  ],
  [/^nesting exceeded/, tooDeep],
  [/^null byte/, 'not a text file: it holds a null byte'],
];

/** Reads one YAML document as kubectl does. Aliases share the value of their anchor. */
export function parseYaml(text: string, observer: YamlObserver): unknown {
  const options = {
    schema: kubectlSchema,
    listener: listenerFor(text, observer),
    json: true,
    // The parser counts a scalar, and its try at reading that as a key, as levels.
    maxDepth: maxDepth + 2,
    // Merges count as aliases do, over the whole file.
    maxTotalMergeKeys: -1,
  };
  try {
    return load(text, options) ?? null;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const reworded = rewordings.find(([pattern]) => pattern.test(error.reason))?.[1];
    const { mark } = error as { mark?: { position: number } };
    throw new TextFault(reworded ?? `invalid YAML: ${error.reason}`, mark?.position ?? 0);
  }
}
