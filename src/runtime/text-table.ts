/** A text and what it stands for. */
export interface TextEntry<Value> {
  readonly text: string;
  readonly value: Value;
}

/** Parts the texts below it by one bit of one character. */
interface Fork<Value> {
  readonly text: undefined;
  readonly offset: number;
  readonly bit: number;
  clear: TableNode<Value>;
  set: TableNode<Value>;
}

type TableNode<Value> = Fork<Value> | TextEntry<Value>;

/** Bounds a look-up when texts are so alike that the tree would become a chain. */
const maxForks = 48;

/**
 * Finds which of many texts starts at a position, without knowing where it ends, which a `Map`
 * would need. It is a crit-bit tree: a few characters choose the only candidate, and one comparison
 * confirms it. No text may be the start of another, as is true of JSON strings, lists and objects.
 */
export class TextTable<Value> {
  #root: TableNode<Value> | undefined;

  find(source: string, position: number): TextEntry<Value> | undefined {
    const entry = this.#candidate(source, position);
    // Comparing a slice is a memcmp; `startsWith` goes character by character.
    return entry && source.slice(position, position + entry.text.length) === entry.text
      ? entry
      : undefined;
  }

  add(text: string, value: Value): void {
    // A slice would keep the whole response alive, so the text is copied.
    const entry = { text: ` ${text}`.slice(1), value };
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

  #candidate(source: string, position: number): TextEntry<Value> | undefined {
    let node = this.#root;
    if (!node) return undefined;
    while (node.text === undefined) {
      const at: number = position + node.offset;
      node = at < source.length && source.charCodeAt(at) & node.bit ? node.set : node.clear;
    }
    return node;
  }
}
