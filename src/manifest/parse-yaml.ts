import { load, type State, YAMLException } from 'js-yaml';
import { cloneJson, isList, isObject, type JsonObject, setEntry } from '../internal/json.js';
import { type Budget, maxDepth, tooDeep, walk, yamlContainerCost } from './limits.js';
import { ParseError } from './manifest-error.js';
import { floatKey, kubectlSchema } from './scalars.js';

/** Where the keys of each object and the items of each list start in the text. */
export type Offsets = Map<unknown, Map<string | number, number>>;

/** A key that an object gives again. The later value wins. */
export interface RepeatedKey {
  readonly object: JsonObject;
  readonly key: string;
  readonly offset: number;
}

const blankOrComment = /\s+|#[^\n\r]*/y;

/** The first offset from `start` on that is neither blank nor in a comment. */
export function skipBlanks(text: string, start: number): number {
  let offset = (blankOrComment.lastIndex = start);
  while (blankOrComment.test(text)) offset = blankOrComment.lastIndex;
  return offset;
}

/** The name that kubectl makes of a key, given its value and how it is written. */
function keyName(key: unknown, written: string, offset: number): string {
  if (typeof key === 'string') return key;
  if (typeof key === 'object') {
    const reason = key ? 'a list or an object cannot be a key' : 'null cannot be a key; quote it';
    throw new ParseError(reason, offset);
  }
  const isFloat = typeof key !== 'boolean' && /^[^x]*[.e]/i.test(written.split(' ').at(-1) ?? '');
  return isFloat ? floatKey(Number(key)) : (key as number | bigint | boolean).toString();
}

/**
 * Follows js-yaml's parse events, to hold the limits, note offsets, and apply kubectl's rules where
 * they differ: for keys that are not strings, and for `<<`, which overrides the keys before it.
 */
class NodeListener {
  readonly repeatedKeys: RepeatedKey[] = [];
  hasAliases = false;

  readonly #text: string;
  readonly #budget: Budget;
  readonly #offsets: Offsets | undefined;
  // A stack of nodes: each open one, followed by its closed children. Blanks before a node are its own.
  readonly #starts: number[] = [];
  readonly #ends: number[] = [];
  readonly #values: unknown[] = [];
  readonly #open: number[] = [];
  #top = 0;

  constructor(text: string, budget: Budget, offsets: Offsets | undefined) {
    this.#text = text;
    this.#budget = budget;
    this.#offsets = offsets;
  }

  open({ position }: State): void {
    this.#open.push(this.#top);
    this.#starts[this.#top] = this.#ends[this.#top] = position;
    this.#values[this.#top++] = null;
  }

  close({ position, kind, result }: State): void {
    const node = this.#open.pop() as number;
    const value: unknown = result;
    this.#ends[node] = position;
    this.#values[node] = value;
    // The parser reads a node in block context as a key first, and keeps it if no colon follows.
    const wasReadAsKey = this.#top === node + 2 && this.#values[node + 1] === value;
    if (!wasReadAsKey) this.#check(node, kind, value);
    this.#top = node + 1;
  }

  #check(node: number, kind: string, value: unknown): void {
    this.#budget.addValues(
      value && typeof value === 'object' ? yamlContainerCost : 1,
      this.#starts[node] as number,
    );
    if (Number.isNaN(value)) {
      throw new ParseError('JSON has no infinity or NaN; quote it', this.#offsetOf(node));
    }
    if (kind === 'scalar' || value === null) return;
    if (kind === 'mapping') {
      if (this.#offsets ?? !this.#isPlain(node, value as JsonObject))
        this.#refill(node, value as JsonObject);
    } else if (kind === 'sequence') {
      this.#offsets?.set(value, this.#itemOffsets(node, value as unknown[]));
    } else if (/^(?:&\S+\s+)?!(?!!)/.test(this.#written(node))) {
      // kubectl reads `password: !abc` as an empty password.
      const reason = 'a tag has no value; quote text that starts with "!"';
      throw new ParseError(reason, this.#offsetOf(node));
    } else this.#addAlias(value, this.#offsetOf(node));
  }

  #offsetOf(node: number): number {
    return skipBlanks(this.#text, this.#starts[node] as number);
  }

  #written(node: number): string {
    return this.#text.slice(this.#offsetOf(node), this.#ends[node]).trimEnd();
  }

  #addAlias(value: unknown, offset: number): void {
    this.hasAliases = true;
    this.#budget.addAlias(value, offset);
  }

  /** Whether each key of an object is a string with a value, is given once, and merges nothing. */
  #isPlain(node: number, object: JsonObject): boolean {
    for (let key = node + 1; key < this.#top; key += 2) {
      if (typeof this.#values[key] !== 'string' || this.#values[key] === '<<') return false;
    }
    return this.#top - node - 1 === 2 * Object.keys(object).length;
  }

  #refill(node: number, object: JsonObject): void {
    const offsets = new Map<string, number>();
    const given = new Set<string>();
    for (const name of Object.keys(object)) delete object[name];
    for (let child = node + 1; child < this.#top; child++) {
      const [key, written, offset] = [
        this.#values[child],
        this.#written(child),
        this.#offsetOf(child),
      ];
      const hasValue = this.#text[skipBlanks(this.#text, this.#ends[child] as number)] === ':';
      if (!hasValue && this.#ends[child] === this.#starts[child]) continue;
      const value = hasValue && ++child < this.#top ? this.#values[child] : null;
      if (!/^(?:!!merge\s+)?<<$/.test(written)) {
        const name = keyName(key, written, offset);
        if (given.has(name)) this.repeatedKeys.push({ object, key: name, offset });
        given.add(name);
        setEntry(object, name, value);
        offsets.set(name, offset);
        continue;
      }
      for (const merged of isList(value) ? value.toReversed() : [value]) {
        if (!isObject(merged)) throw new ParseError('"<<" merges only objects', offset);
        this.#addAlias(merged, offset);
        for (const [name, entry] of Object.entries(merged)) {
          setEntry(object, name, entry);
          offsets.set(name, this.#offsets?.get(merged)?.get(name) ?? offset);
        }
      }
    }
    this.#offsets?.set(object, offsets);
  }

  #itemOffsets(node: number, list: unknown[]): Map<number, number> {
    const offsets = new Map<number, number>();
    let child = node + 1;
    list.forEach((item, index) => {
      // An empty item has no node.
      if (child < this.#top && this.#values[child] === item)
        offsets.set(index, this.#offsetOf(child++));
    });
    return offsets;
  }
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

/**
 * Reads one YAML document as kubectl does, and fills in `offsets` if given. Without them, each
 * alias is a copy. js-yaml 5 would refuse a list whose `]` is at the margin, which kubectl reads.
 */
export function parseYaml(
  text: string,
  budget: Budget,
  offsets?: Offsets,
): { root: unknown; repeatedKeys: readonly RepeatedKey[] } {
  budget.addLines(text);
  const nodes = new NodeListener(text, budget, offsets);
  const options = {
    schema: kubectlSchema,
    listener: (event: 'open' | 'close', state: State) =>
      event === 'open' ? nodes.open(state) : nodes.close(state),
    json: true,
    // The parser counts a scalar, and its try at reading that as a key, as levels.
    maxDepth: maxDepth + 2,
  };
  let root: unknown;
  try {
    root = load(text, options) ?? null;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const reworded = rewordings.find(([pattern]) => pattern.test(error.reason))?.[1];
    const { mark } = error as { mark?: { position: number } };
    throw new ParseError(reworded ?? `invalid YAML: ${error.reason}`, mark?.position ?? 0);
  }
  const { repeatedKeys, hasAliases } = nodes;
  const atRoot = repeatedKeys.filter(({ object }) => object === root);
  if (['kind', 'metadata'].every((name) => atRoot.some(({ key }) => key === name))) {
    // kubectl would drop the first object without a word.
    const reason = 'a second object starts here; put a "---" line before it';
    throw new ParseError(reason, atRoot[0]?.offset ?? 0);
  }
  if (hasAliases) walk(root, 0);
  return { root: hasAliases && !offsets ? cloneJson(root) : root, repeatedKeys };
}
