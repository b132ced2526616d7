import { statSync } from 'node:fs';
import { join } from 'node:path';
import { isList, isObject } from '../src/internal/json.js';
import type { Names } from './emit/names.js';
import { GenerateError } from './errors.js';
import { namesFile, readExisting } from './output-folder.js';

const format = 1;

export interface NamesRecord {
  /** The modules that were written, which are the only files that may be removed. */
  readonly files: readonly string[];
  readonly names: Names;
}

function isTable(value: unknown, isEntry: (entry: unknown, key: string) => boolean): boolean {
  return isObject(value) && Object.entries(value).every(([key, entry]) => isEntry(entry, key));
}

/** Names are written into code, so nothing but an identifier is one. */
function isName(value: unknown): boolean {
  return typeof value === 'string' && /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u.test(value);
}

function isModuleNames(value: unknown): boolean {
  return (
    isObject(value) &&
    isTable(value.types, (path, name) => isName(name) && typeof path === 'string') &&
    isTable(value.setters ?? {}, (setters) => isTable(setters, isName))
  );
}

/** A module's path, which cannot lead out of the folder. */
function isModuleFile(value: unknown): boolean {
  return typeof value === 'string' && /^(?:\w[\w.-]*\/)*\w[\w.-]*\.ts$/.test(value);
}

/** What the last run recorded, or nothing in a new folder. */
export function readNamesFile(folder: string): NamesRecord {
  const path = join(folder, namesFile);
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) {
    throw new GenerateError(`${folder} is a file; the output must be a folder`);
  }
  const text = readExisting(path);
  if (text === undefined) return { files: [], names: {} };
  const damaged = (cause: string): GenerateError =>
    new GenerateError(
      `${path} is damaged (${cause}); restore it, or delete it to have all types named afresh`,
    );

  let record: unknown;
  try {
    record = JSON.parse(text);
  } catch {
    throw damaged('it is not JSON');
  }
  if (!isObject(record)) throw damaged('it is not an object');
  if (typeof record.format === 'number' && record.format > format) {
    throw new GenerateError(
      `${path} has format ${record.format}, and this kube-apply reads format ${format}; upgrade kube-apply`,
    );
  }
  if (record.format !== format) throw damaged(`"format" is not ${format}`);
  if (!isList(record.files) || !record.files.every(isModuleFile)) {
    throw damaged('"files" is not a list of modules in this folder');
  }
  if (!isTable(record.names, isModuleNames)) throw damaged('"names" is not a table of names');
  return record as unknown as NamesRecord;
}

export function printNamesFile({ files, names }: NamesRecord): string {
  const record = { format, files: files.toSorted(), names };
  return `${JSON.stringify(record, null, 2)}\n`;
}
