import { createReadStream, existsSync, readFileSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { isAbsolute, join, normalize, sep } from 'node:path';
import { addAbortSignal } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { getSystemErrorMap } from 'node:util';
import { linkedAbort } from '../internal/abort.js';
import { maxBytes, tooLarge } from './limits.js';
import { ManifestError } from './manifest-error.js';
import { decodeText, eachDocument, type ManifestDocument } from './parse-documents.js';

/** How inputs are found and read. */
export interface ReadOptions {
  /** Whether the folders in a folder are read too. They are by default. */
  readonly recursive?: boolean;
  readonly signal?: AbortSignal | undefined;
  /** Gets each object as soon as it is parsed. */
  readonly onDocument?: (document: ManifestDocument) => void;
}

const downloadTimeoutMs = 120_000;
/** Parsing pauses this often, so that timers, signals and requests go on during a long file. */
const sliceMs = 3;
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

/** What a glob matches, in the order of the names. */
async function matchGlob(pattern: string): Promise<string[]> {
  const { glob } = await import('tinyglobby');
  // Names such as `app (1)` are no patterns, to kubectl or to a shell.
  const escaped = pattern.replaceAll(sep, '/').replace(/[()+@|]|(?<!\[)!/g, '\\$&');
  const options = {
    absolute: isAbsolute(pattern),
    dot: true,
    onlyFiles: false,
    expandDirectories: false,
  };
  return (await glob(escaped, options)).sort();
}

/** A comma parts inputs, except in a glob's braces and, unless a URL follows, in a URL's password or query. */
function splitAtCommas(input: string): string[] {
  const parts: string[] = [];
  for (const part of input.split(',')) {
    const last = parts.at(-1) ?? '';
    const continues = !isUrl(part) && (isUrl(last) ? /\?|^\w+:\/\/[^/]*$/ : /\{[^}]*$/).test(last);
    parts.push(continues ? `${parts.pop() ?? ''},${part}` : part);
  }
  return parts;
}

/**
 * The files and URLs that an input stands for: a folder's manifests in the order of their names, the
 * parts of `a,b`, or the matches of a glob. A path that exists is taken as it is written.
 */
export async function expandInput(input: string, options: ReadOptions = {}): Promise<string[]> {
  if (input === '-') return [input];
  try {
    const inFolder = (folder: string): Promise<string[]> =>
      filesIn(folder, options.recursive ?? true);
    const found = isUrl(input) || !existsSync(input) ? undefined : statSync(input);
    if (found && !found.isDirectory()) return [input];
    if (found) {
      const files = await inFolder(input);
      if (files.length > 0) return files;
      throw new ManifestError(input, 'the folder holds no .yaml, .yml or .json file');
    }
    const parts = splitAtCommas(input);
    const files: string[][] = [];
    if (parts.length > 1) {
      for (const part of parts) {
        if (part === '')
          throw new ManifestError(parts.map(sourceName).join(), 'one of these inputs is empty');
        files.push(await expandInput(part, options));
      }
      return files.flat();
    }
    if (isUrl(input)) return [input];
    // Where it is no glob, this throws the reason why the file is not there.
    if (!/[*?[{]/.test(input)) statSync(input);
    const matches = await matchGlob(input);
    for (const match of matches) files.push(match.endsWith('/') ? await inFolder(match) : [match]);
    if (files.flat().length > 0) return [...new Set(files.flat().map(normalize))];
    throw new ManifestError(input, 'the pattern matches no file');
  } catch (error) {
    throw unreadable(input, error);
  }
}

async function readStream(input: string, stream: AsyncIterable<Uint8Array>): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxBytes) throw new ManifestError(sourceName(input), tooLarge);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function download(url: string, signal: AbortSignal | undefined): Promise<Buffer> {
  const { fetchUrl } = await import('../network/fetch-url.js');
  const stop = linkedAbort(signal);
  const timer = setTimeout(() => {
    stop.abort(new Error(`no answer within ${downloadTimeoutMs / 1000} seconds`));
  }, downloadTimeoutMs);
  try {
    const { status, body } = await fetchUrl(url, { signal: stop.signal });
    if (status >= 200 && status < 300) return await readStream(url, body);
    body.destroy();
    throw new Error(`the server answered ${status}`);
  } finally {
    clearTimeout(timer);
    stop.abort(null);
  }
}

async function readBytes(input: string, signal: AbortSignal | undefined): Promise<Buffer> {
  if (isUrl(input)) return download(input, signal);
  if (input === '-')
    return readStream(input, signal ? addAbortSignal(signal, process.stdin) : process.stdin);
  const file = statSync(input);
  if (file.size > maxBytes) throw new ManifestError(input, tooLarge);
  if (!file.isFile()) return readStream(input, createReadStream(input, { signal }));
  // For a small file, a trip through the thread pool costs more than reading and parsing it.
  await setImmediate();
  signal?.throwIfAborted();
  return readFileSync(input);
}

/** The text of a file, a URL or, for `-`, standard input. Throws a `ManifestError`. */
export async function readText(input: string, { signal }: ReadOptions = {}): Promise<string> {
  try {
    return decodeText(await readBytes(input, signal), sourceName(input));
  } catch (error) {
    signal?.throwIfAborted();
    throw unreadable(input, error);
  }
}

/** Reads the objects in files, folders, globs, URLs and `-`, in order. Throws a `ManifestError`. */
export async function readDocuments(
  inputs: readonly string[],
  options: ReadOptions = {},
): Promise<ManifestDocument[]> {
  const documents: ManifestDocument[] = [];
  for (const input of inputs) {
    for (const file of await expandInput(input, options)) {
      const text = await readText(file, options);
      let pauseAt = Date.now() + sliceMs;
      for (const document of eachDocument(text, sourceName(file))) {
        documents.push(document);
        options.onDocument?.(document);
        if (Date.now() < pauseAt) continue;
        await setImmediate();
        options.signal?.throwIfAborted();
        pauseAt = Date.now() + sliceMs;
      }
    }
  }
  return documents;
}
