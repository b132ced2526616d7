import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { maxBytes, tooLarge } from './limits.js';
import { ManifestError } from './manifest-error.js';
import { decodeText, type ManifestDocument, parseDocuments } from './parse-documents.js';

/** How inputs are found and read. */
export interface ReadOptions {
  /** Whether the folders in a folder are read too. They are by default. */
  readonly recursive?: boolean;
  readonly signal?: AbortSignal | undefined;
}

const downloadTimeoutMs = 120_000;
const isUrl = (input: string): boolean => /^https?:\/\//i.test(input);

/** What messages call an input. A URL's user and query are left out, as they may be credentials. */
export function sourceName(input: string): string {
  if (input === '-') return '<stdin>';
  return isUrl(input) ? input.replace(/(?<=\/\/)[^/]*@/, '').replace(/[?#].*/s, '') : input;
}

function unreadable(input: string, error: unknown): ManifestError {
  if (error instanceof ManifestError) return error;
  const { cause = error } = error as Error;
  const { errno = 0, message } = cause as NodeJS.ErrnoException;
  const reason = getSystemErrorMap().get(errno)?.[1] ?? message.replaceAll(input, 'the input');
  return new ManifestError(sourceName(input), `cannot be read: ${reason}`);
}

async function filesIn(folder: string, recursive: boolean): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  const files: string[][] = [];
  for (const entry of entries.sort((left, right) => (left.name < right.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (!entry.isDirectory()) files.push(/\.(?:json|ya?ml)$/.test(entry.name) ? [path] : []);
    else if (recursive && !/^\.|^node_modules$/.test(entry.name)) {
      files.push(await filesIn(path, recursive));
    }
  }
  return files.flat();
}

/** The manifest files of a folder, in the order of their names; any other input stands for itself. */
export async function expandInput(input: string, options: ReadOptions = {}): Promise<string[]> {
  try {
    if (input === '-' || isUrl(input) || !(await stat(input)).isDirectory()) return [input];
    const files = await filesIn(input, options.recursive ?? true);
    if (files.length > 0) return files;
    throw new ManifestError(input, 'the folder holds no .yaml, .yml or .json file');
  } catch (error) {
    throw unreadable(input, error);
  }
}

async function open(input: string, signal?: AbortSignal): Promise<AsyncIterable<Uint8Array> | []> {
  if (input === '-') return process.stdin;
  if (!isUrl(input)) return createReadStream(input, { highWaterMark: 2 ** 20, signal });
  const timeout = AbortSignal.timeout(downloadTimeoutMs);
  const response = await fetch(input, {
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  });
  if (response.ok) return response.body ?? [];
  await response.body?.cancel();
  throw new Error(`the server answered ${response.status}`);
}

/** The text of a file, a URL or, for `-`, standard input. Throws a `ManifestError`. */
export async function readText(input: string, { signal }: ReadOptions = {}): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of await open(input, signal)) {
      size += chunk.length;
      if (size > maxBytes) throw new ManifestError(sourceName(input), tooLarge);
      chunks.push(chunk);
    }
  } catch (error) {
    signal?.throwIfAborted();
    throw unreadable(input, error);
  }
  return decodeText(Buffer.concat(chunks), sourceName(input));
}

/** Reads the objects in files, folders, URLs and `-`, in order. Throws a `ManifestError`. */
export async function readDocuments(
  inputs: readonly string[],
  options: ReadOptions = {},
): Promise<ManifestDocument[]> {
  const documents: ManifestDocument[][] = [];
  for (const input of inputs) {
    for (const file of await expandInput(input, options)) {
      documents.push(parseDocuments(await readText(file, options), sourceName(file)));
    }
  }
  return documents.flat();
}
