// The nodes are classes, since V8 compiles anew the code that makes long-lived object literals.

/** A text and what it stands for. */
class TextEntry<Value> {
  readonly text: string;
  readonly value: Value;

  constructor(text: string, value: Value) {
    this.text = text;
    this.value = value;
  }
}

/** An inner node of the tree, which branches on one bit of one character. */
class Fork<Value> {
  readonly text: undefined = undefined;
  readonly offset: number;
  readonly bit: number;
  clear: TableNode<Value>;
  set: TableNode<Value>;

  constructor(offset: number, bit: number, clear: TableNode<Value>, set: TableNode<Value>) {
    this.offset = offset;
    this.bit = bit;
    this.clear = clear;
    this.set = set;
  }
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
    const entry = new TextEntry(detached(text), value);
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
    const isSet = (text.charCodeAt(offset) & bit) !== 0;
    const fork = new Fork(offset, bit, isSet ? node : entry, isSet ? entry : node);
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

/** Values this far below an object's root are shared whole or not at all. */
const usualLevels = 6;
/** A field set is as deep as what it describes, and nearly all of it repeats. */
const fieldSetLevels = 9;

/** An object with more names than this is a map, whose further keys are not worth remembering. */
const maxFields = 128;

/** A name that the objects at one position have had. */
export interface Field {
  readonly name: string;
  /** The name as the text had it, with its quotes. */
  readonly quotedName: string;
  readonly position: Position;
  /** The field that came after it the last time. */
  next: Field | undefined;
}

/**
 * - `root`: an object itself, or the page or event around it. It is neither shared nor frozen.
 * - `section`: a large part that most changes leave alone, such as `spec` or one manager's fields.
 */
type Role = 'root' | 'section' | 'value';

/** One position in the objects of a kind, such as `spec.containers[].image`, and what it has held. */
export class Position {
  /** How many levels, this one included, are read piece by piece. */
  readonly levels: number;
  readonly role: Role;
  /** Frozen values, by their JSON text. */
  readonly values: TextTable<unknown> = new TextTable();
  /** By their quoted names. */
  readonly fields: TextTable<Field> = new TextTable();
  /** Stands before the first field. */
  readonly start: Field = { name: '', quotedName: '', position: this, next: undefined };
  #firstItem: Position | undefined;
  #others: Position | undefined;
  #fieldCount = 0;
  #credit = startingCredit;
  #probeInterval = 4;
  #skipped = 0;

  constructor(levels: number, role: Role = 'value') {
    this.levels = levels;
    this.role = role;
  }

  /** The first item of a list often differs in nature from the rest, as in `managedFields`. */
  get firstItem(): Position {
    return (this.#firstItem ??= new Position(this.levels - 1));
  }

  /** Stands for the later items of a list, and the entries that have no position of their own. */
  get others(): Position {
    return (this.#others ??= new Position(this.levels - 1));
  }

  get hasRoomForFields(): boolean {
    return this.#fieldCount < maxFields;
  }

  /** The position of a list page or a watch event. The objects in both have the same positions. */
  static envelope(): Position {
    const envelope = new Position(usualLevels, 'root');
    const list = new Position(usualLevels, 'root');
    const object = new Position(usualLevels, 'root');
    list.#firstItem = list.#others = object;
    envelope.addField('object', '"object"', object);
    envelope.addField('items', '"items"', list);
    return envelope;
  }

  addField(name: string, text: string, position: Position = this.#positionOf(name)): Field {
    const field = { name, quotedName: detached(text), position, next: undefined };
    this.fields.add(text, field);
    this.#fieldCount++;
    return field;
  }

  #positionOf(name: string): Position {
    // A field set names a list's items by their keys.
    if (name.startsWith('k:')) return this.others;
    if (name === 'fieldsV1' && this.levels === usualLevels - 3) {
      return new Position(fieldSetLevels, 'section');
    }
    const isSection = this.role === 'root' && name !== 'metadata' && name !== 'status';
    return new Position(this.levels - 1, isSection ? 'section' : 'value');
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
