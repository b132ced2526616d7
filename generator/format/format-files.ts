import { createHash, type Hash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import type { Options } from 'prettier';
import { isObject, type JsonObject } from '../../src/internal/json.js';
import { GenerateError } from '../errors.js';
import {
  checksumFile,
  namesFile,
  type OutputFile,
  readExisting,
  withLineFeeds,
} from '../output-folder.js';
import { formatsInPieces, ModuleFormatter } from './format-modules.js';

const configurationFile = /^(?:\.prettierrc(?:\.\w+)?|prettier\.config\.\w+|package\.yaml)$/;

const readJson = (path: string): unknown =>
  JSON.parse(new TextDecoder().decode(readFileSync(path)));

/** Whether a folder may configure prettier. Prettier has the last word, but is slow to load. */
function mayConfigure(folder: string): boolean {
  try {
    const names = readdirSync(folder);
    if (names.some((name) => configurationFile.test(name))) return true;
    if (!names.includes('package.json')) return false;
    const manifest = readJson(join(folder, 'package.json'));
    return isObject(manifest) && manifest.prettier !== undefined;
  } catch {
    // The output folder may not exist yet, and those above it need not be ours to read.
    return false;
  }
}

function mayBeConfigured(folder: string): boolean {
  const parent = dirname(folder);
  return mayConfigure(folder) || (parent !== folder && mayBeConfigured(parent));
}

/** The output of a run, and what its checksum file should hold, if it should have one. */
export interface Formatted {
  readonly files: ReadonlyMap<string, string>;
  readonly checksums: string | undefined;
}

/** A file that prettier has a configuration for. */
interface Job {
  readonly path: string;
  readonly file: OutputFile;
  /** What prettier is given: where it works in pieces, the code without its comments. */
  readonly text: string;
  readonly options: Options;
  /** See `settingsOf`. */
  readonly settings: string;
  /** Of all that the result depends on. */
  readonly inputs: Hash;
}

type Prettier = typeof import('prettier');

/** How much text goes to prettier at once, which bounds its memory. */
const batchLength = 1_000_000;

const lineEnds = { auto: '\n', lf: '\n', crlf: '\r\n', cr: '\r' };

async function explaining<Result>(path: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    const [reason = ''] = (cause as Error).message.split('\n');
    throw new GenerateError(`prettier failed on ${path}: ${reason}`, { cause });
  }
}

/** The version of a plugin that is an installed package. Prettier looks from the working folder. */
function pluginVersion(plugin: unknown): unknown {
  if (typeof plugin !== 'string' || !/^(?:@[\w.-]+\/)?\w[\w.-]*$/.test(plugin)) return undefined;
  const manifest = createRequire(join(process.cwd(), 'index.js'))
    .resolve.paths(plugin)
    ?.map((folder) => join(folder, plugin, 'package.json'))
    .find((path) => existsSync(path));
  return manifest && (readJson(manifest) as JsonObject).version;
}

/** The options as text. It is empty if a plugin has no version, since its code may change unseen. */
function settingsOf(options: Options): string {
  const versions = options.plugins?.map(pluginVersion);
  return versions?.includes(undefined) ? '' : JSON.stringify({ ...options, versions });
}

/** The line of the checksum file that says: these inputs give this text. */
function checksumLine(path: string, inputs: Hash, text: string): string {
  return `${path} ${inputs.copy().update('\0').update(withLineFeeds(text)).digest('hex')}`;
}

/** Modules that follow each other and share their options go together. Anything else goes alone. */
function batchesOf(jobs: readonly Job[]): [Job, ...Job[]][] {
  const batches: [Job, ...Job[]][] = [];
  let length = 0;
  for (const job of jobs) {
    const last = batches.at(-1);
    const joins = last?.[0].settings === job.settings && isPieceable(last[0]) && isPieceable(job);
    if (joins && length < batchLength) last.push(job);
    else batches.push([job]);
    length = (batches.at(-1) === last ? length : 0) + job.text.length;
  }
  return batches;
}

function isPieceable({ path, options }: Pick<Job, 'path' | 'options'>): boolean {
  return path.endsWith('.ts') && formatsInPieces(options);
}

/** Formats batches, and keeps what prettier has laid out for the later ones. */
function batchFormatter(
  prettier: Prettier,
  folder: string,
): (batch: readonly [Job, ...Job[]]) => Promise<string[]> {
  const formatters = new Map<string, ModuleFormatter>();
  return async (batch) => {
    const [first] = batch;
    const options = { ...first.options, filepath: resolve(folder, first.path) };
    // Another parser would fail on the names file, or write what the next run cannot read.
    if (first.path === namesFile && options.parser !== 'json-stringify') options.parser = 'json';
    if (!isPieceable(first)) return [await prettier.format(first.text, options)];
    // Both TypeScript parsers give one layout, and this one loads and runs faster.
    const forPieces: Options = {
      ...options,
      parser: 'babel-ts',
      endOfLine: 'lf',
      embeddedLanguageFormatting: 'off',
    };
    const formatter =
      formatters.get(first.settings) ??
      new ModuleFormatter((code) => prettier.format(code, forPieces), options);
    formatters.set(first.settings, formatter);
    const texts = await formatter.format(batch.map(({ text }) => text));
    const lineEnd = lineEnds[options.endOfLine ?? 'lf'];
    return batch.map(({ file }, index) => {
      const text = file.text(texts[index]);
      return lineEnd === '\n' ? text : text.replaceAll('\n', lineEnd);
    });
  };
}

/**
 * The files as prettier prints them, where the folder or one above it has a configuration. A file
 * in the folder is taken as it is if its checksum shows it to be this prettier's result for this module.
 */
export async function formatFiles(
  folder: string,
  unformatted: ReadonlyMap<string, OutputFile>,
  onFile: (path: string, done: number, total: number) => void,
): Promise<Formatted> {
  if (!mayBeConfigured(resolve(folder))) {
    const files = new Map(Array.from(unformatted, ([path, file]) => [path, file.text()]));
    return { files, checksums: undefined };
  }
  const prettier = await import('prettier');
  await prettier.clearConfigCache();
  const recorded = new Set(readExisting(join(folder, checksumFile))?.split(/\r?\n/));
  const files = new Map<string, string>();
  const checksums: string[] = [];

  const jobs: Job[] = [];
  for (const [path, file] of unformatted) {
    const options = await explaining(join(folder, path), () =>
      prettier.resolveConfig(resolve(folder, path), { editorconfig: true }),
    );
    if (!options) {
      files.set(path, file.text());
      continue;
    }
    const settings = settingsOf(options);
    const inputs = createHash('sha256')
      .update(`${prettier.version}\0${settings}\0`)
      .update(file.identity());
    const existing = settings ? readExisting(join(folder, path)) : undefined;
    const line = existing && checksumLine(path, inputs, existing);
    if (line && recorded.has(line)) {
      files.set(path, existing);
      checksums.push(line);
    } else {
      const text = isPieceable({ path, options }) ? file.code() : file.text();
      jobs.push({ path, file, text, options, settings, inputs });
    }
  }

  const format = batchFormatter(prettier, folder);
  let done = 0;
  for (const batch of batchesOf(jobs)) {
    onFile(batch[0].path, done, jobs.length);
    const results = await explaining(join(folder, batch[0].path), () => format(batch));
    batch.forEach((job, index) => {
      const result = results[index] ?? '';
      files.set(job.path, result);
      if (job.settings) checksums.push(checksumLine(job.path, job.inputs, result));
    });
    done += batch.length;
  }
  return {
    files,
    checksums: checksums.length > 0 ? `${checksums.sort().join('\n')}\n` : undefined,
  };
}
