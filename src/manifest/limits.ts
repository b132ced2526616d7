import { isList } from '../internal/json.js';
import { ParseError } from './manifest-error.js';

// Together these keep any one file well within a heap of 1 GB.

/** The size of one file, URL or standard input. */
export const maxBytes: number = 64 * 2 ** 20;
/** How deep lists and objects may nest. */
export const maxDepth = 256;
/** The documents of one file, with the items of its Lists. */
export const maxDocuments = 250_000;
/** The keys and values of one file. A list or an object counts as two in JSON, and in YAML as more. */
export const maxValues = 10_000_000;
export const yamlContainerCost = 5;
/** The lines and escapes of one YAML file. The parser keeps a string, or an offset, for each. */
export const maxLines = 5_000_000;
/** The values that the aliases and merges of one file may repeat. Their text may take `maxBytes`. */
export const maxAliasedValues = 1_000_000;

export const tooLarge: string = `larger than the limit of ${maxBytes / 2 ** 20} MiB`;
export const tooDeep: string = `nested deeper than the limit of ${maxDepth} levels`;
export const tooManyDocuments: string = `more than the limit of ${maxDocuments} documents in a file`;

/** Visits a value and all that it holds, and refuses one that nests too deep or holds itself. */
export function walk(root: unknown, offset: number, visit?: (value: unknown) => void): void {
  const step = (value: unknown, depth: number): void => {
    visit?.(value);
    if (typeof value !== 'object' || value === null) return;
    if (depth > maxDepth) throw new ParseError(tooDeep, offset);
    for (const entry of isList(value) ? value : Object.values(value)) step(entry, depth + 1);
  };
  step(root, 1);
}

function ownText(value: unknown): number {
  if (typeof value === 'string') return value.length;
  if (typeof value !== 'object' || value === null || isList(value)) return 0;
  return Object.keys(value).reduce((length, key) => length + key.length, 0);
}

/** What the documents of one file have used up. Its methods throw once that is too much. */
export class Budget {
  #values = 0;
  #lines = 0;
  #aliasedValues = 0;
  #aliasedText = 0;

  /** Throws unless there is room for more keys and values. */
  check(count: number, offset: number): void {
    if (this.#values + count <= maxValues) return;
    throw new ParseError(`more than the limit of ${maxValues} keys and values in a file`, offset);
  }

  addValues(count: number, offset: number): void {
    this.check(count, offset);
    this.#values += count;
  }

  addLines(yaml: string): void {
    const lineOrEscape = /\r\n?|\n|\\|''/g;
    while (lineOrEscape.test(yaml)) {
      if (++this.#lines <= maxLines) continue;
      throw new ParseError(`more than the limit of ${maxLines} lines and escapes in a file`, 0);
    }
  }

  addAlias(aliased: unknown, offset: number): void {
    walk(aliased, offset, (value) => {
      this.#aliasedText += ownText(value);
      if (++this.#aliasedValues <= maxAliasedValues && this.#aliasedText <= maxBytes) return;
      const limit = `${maxAliasedValues} values or ${maxBytes / 2 ** 20} MiB of text`;
      throw new ParseError(`aliases expand past the limit of ${limit}`, offset);
    });
  }
}
