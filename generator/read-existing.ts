import { lstatSync, readFileSync } from 'node:fs';
import { GenerateError } from './errors.js';

/** The text of a file in the output folder, if it is there. A link or a folder is not ours. */
export function readExisting(path: string): string | undefined {
  const entry = lstatSync(path, { throwIfNoEntry: false });
  if (!entry) return undefined;
  if (!entry.isFile()) throw new GenerateError(`${path} is in the way: it is not a plain file`);
  return new TextDecoder().decode(readFileSync(path));
}
