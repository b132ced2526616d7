import { TextFault } from './manifest-error.js';

/** The size of one file, URL or standard input. */
export const maxBytes: number = 64 * 2 ** 20;
/** How deep lists and objects may nest. */
export const maxDepth = 256;
/** The keys and values in one YAML document. */
export const maxNodes = 5_000_000;
/** The values that the aliases and merges of one file may repeat. Their text may take `maxBytes`. */
export const maxAliasedValues = 1_000_000;

export const tooLarge: string = `larger than the limit of ${maxBytes / 2 ** 20} MiB`;
export const tooDeep: string = `nested deeper than the limit of ${maxDepth} levels`;

/** Visits a value and all that it holds, and refuses one that nests too deep or holds itself. */
export function walk(root: unknown, offset: number, visit?: (value: unknown) => void): void {
  const step = (value: unknown, depth: number): void => {
    visit?.(value);
    if (typeof value !== 'object' || value === null) return;
    if (depth > maxDepth) throw new TextFault(tooDeep, offset);
    for (const entry of Object.values(value)) step(entry, depth + 1);
  };
  step(root, 1);
}

/** Counts what an alias at an offset repeats, and throws once that is too much. */
export type AliasBudget = (aliased: unknown, offset: number) => void;

function ownText(value: unknown): number {
  if (typeof value === 'string') return value.length;
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return 0;
  return Object.keys(value).reduce((length, key) => length + key.length, 0);
}

/** The budget that all the documents of one file share. */
export function aliasBudget(): AliasBudget {
  let values = 0;
  let characters = 0;
  return (aliased, offset) => {
    walk(aliased, offset, (value) => {
      characters += ownText(value);
      if (++values <= maxAliasedValues && characters <= maxBytes) return;
      const limit = `${maxAliasedValues} values or ${maxBytes / 2 ** 20} MiB of text`;
      throw new TextFault(`aliases expand past the limit of ${limit}`, offset);
    });
  };
}
