/** A text and what it stands for. */
export interface TextEntry<Value> {
  readonly text: string;
  readonly value: Value;
}

/** An inner node of the tree, which branches on one bit of one character. */
interface Fork<Value> {
  readonly text: undefined;
  readonly offset: number;
  readonly bit: number;
  clear: TableNode<Value>;
  set: TableNode<Value>;
}

type TableNode<Value> = Fork<Value> | TextEntry<Value>;

/** Comparing a slice is a memcmp, but making one costs as much as a loop over this many characters. */
const maxLoopLength = 32;

export function hasTextAt(source: string, start: number, text: string): boolean {
  const { length } = text;
  if (start + length > source.length) return false;
  if (length > maxLoopLength) return source.slice(start, start + length) === text;
  for (let offset = 0; offset < length; offset++) {
    if (source.charCodeAt(start + offset) !== text.charCodeAt(offset)) return false;
  }
  return true;
}

/** A copy of a slice, which would itself keep the whole response alive. */
export function detached(text: string): string {
  return JSON.parse(JSON.stringify(text)) as string;
}

/** Bounds a look-up when texts are so alike that the tree would become a chain. */
const maxForks = 48;

/**
 * Finds which of many texts starts at an offset, without knowing where it ends, which a `Map`
 * would need. It is a crit-bit tree: a few characters choose the only candidate, and one comparison
 * confirms it. No text may be the start of another, as is true of JSON strings, lists and objects.
 */
export class TextTable<Value> {
  #root: TableNode<Value> | undefined;

  find(source: string, start: number): TextEntry<Value> | undefined {
    const entry = this.#candidate(source, start);
    return entry && hasTextAt(source, start, entry.text) ? entry : undefined;
  }

  add(text: string, value: Value): void {
    const entry = { text: detached(text), value };
    const rival = this.#candidate(text, 0)?.text;
    if (!this.#root || rival === undefined) {
      this.#root = entry;
      return;
    }
    let offset = 0;
    while (offset < text.length && text.charCodeAt(offset) === rival.charCodeAt(offset)) offset++;
    if (offset === text.length) return;
    const bit = 1 << (31 - Math.clz32(text.charCodeAt(offset) ^ rival.charCodeAt(offset)));

    let parent: Fork<Value> | undefined;
    let node = this.#root;
    for (let forks = 0; node.text === undefined; forks++) {
      if (node.offset > offset || (node.offset === offset && node.bit < bit)) break;
      if (forks === maxForks) return;
      parent = node;
      node = text.charCodeAt(node.offset) & node.bit ? node.set : node.clear;
    }
    const [clear, set] = text.charCodeAt(offset) & bit ? [node, entry] : [entry, node];
    const fork = { text: undefined, offset, bit, clear, set };
    if (!parent) this.#root = fork;
    else if (parent.set === node) parent.set = fork;
    else parent.clear = fork;
  }

  #candidate(source: string, start: number): TextEntry<Value> | undefined {
    let node = this.#root;
    if (!node) return undefined;
    while (node.text === undefined) {
      const at: number = start + node.offset;
      node = at < source.length && source.charCodeAt(at) & node.bit ? node.set : node.clear;
    }
    return node;
  }
}

/** How many values a position may remember before one of them has to come again. */
const startingCredit = 8;
const maxCredit = 64;
const maxProbeInterval = 256;

/** One position in the objects of a kind, such as `spec.containers[].image`, and what it has held. */
export class Position {
  /** The field's name; empty for the items of a list. */
  readonly name: string;
  /** The name as the text had it, with its quotes. */
  readonly quotedName: string;
  /** 0 for an object's root and for the page or event around it. */
  readonly depth: number;
  /** Frozen values, by their JSON text. */
  readonly values: TextTable<unknown> = new TextTable();
  /** The positions inside an object here, by their quoted names. */
  readonly fields: TextTable<Position> = new TextTable();
  /** The first item of a list often differs in nature from the rest, as in `managedFields`. */
  firstItem: Position | undefined;
  laterItems: Position | undefined;
  /** The fields that came first inside an object here, and after this one, the last time. */
  firstField: Position | undefined;
  nextField: Position | undefined;
  #credit = startingCredit;
  #probeInterval = 4;
  #skipped = 0;

  constructor(name: string, depth: number, quotedName = '') {
    this.name = name;
    this.quotedName = quotedName;
    this.depth = depth;
  }

  /** Notes that a remembered value came again. */
  noteRepeat(): void {
    if (this.#credit < maxCredit) this.#credit += 2;
    this.#probeInterval = 4;
  }

  /**
   * Whether to remember a new value. A position whose values never repeat, such as `uid`, soon
   * remembers only the odd one, which is enough to notice if that changes.
   */
  admits(): boolean {
    if (this.#credit > 0) this.#credit--;
    else if (++this.#skipped < this.#probeInterval) return false;
    else this.#probeInterval = Math.min(maxProbeInterval, this.#probeInterval * 2);
    this.#skipped = 0;
    return true;
  }
}

/** The position of a list page or a watch event. The objects in both have the same positions. */
export function envelopePosition(): Position {
  const envelope = new Position('', 0);
  const object = new Position('object', 0, '"object"');
  const list = new Position('items', 0, '"items"');
  list.firstItem = list.laterItems = object;
  envelope.fields.add('"object"', object);
  envelope.fields.add('"items"', list);
  return envelope;
}
