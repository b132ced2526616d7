import { fileURLToPath } from 'node:url';
import { isObject } from '../internal/json.js';
import { type Logger, stderrLogger } from '../internal/logger.js';
import { aBoolean, anObject, aSignal, checkOptions } from '../internal/options.js';
import { ValidationError } from '../internal/errors.js';
import type { KubeObject } from '../schema/resource.js';
import { typeIssues } from './list-items.js';
import { formatPlace, ManifestError } from './manifest-error.js';
import type { ManifestDocument } from './parse-documents.js';
import { readDocuments } from './read-documents.js';

/** An object of any kind, as a file gives it. Integers beyond 2^53 are bigints. */
export type Manifest = KubeObject & Record<string, unknown>;

/** Options of `readManifests`. */
export interface ReadManifestsOptions {
  /** Reads the folders in a folder too, as `-R` does. */
  readonly recursive?: boolean | undefined;
  /** Hears of repeated keys. By default, warnings go to stderr. */
  readonly logger?: Logger | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** A warning for each repeated key. kubectl accepts one, but it is rarely meant. */
export function repeatedKeyWarnings(documents: readonly ManifestDocument[]): string[] {
  // The items of a List share their document's keys.
  const sources = new Map(documents.map(({ source, origin }) => [origin.repeatedKeys, source]));
  return [...sources].flatMap(([positions, source]) =>
    positions.map(
      (at) => `${formatPlace(source, at)}: this key is repeated; the last value counts`,
    ),
  );
}

function toManifest(document: ManifestDocument): Manifest {
  const manifest = document.value as Manifest;
  const issues = typeIssues(manifest);
  if (issues.length === 0 && !isObject(((manifest as Partial<Manifest>).metadata ??= {}))) {
    issues.push({ path: ['metadata'], message: 'expected an object' });
  }
  if (!issues[0]) return manifest;
  const { path, message } = issues[0];
  throw new ManifestError(document.source, [...path, message].join(': '), document.locate(path));
}

function inputName(input: unknown): string {
  if (input instanceof URL) return input.protocol === 'file:' ? fileURLToPath(input) : input.href;
  if (typeof input === 'string' && input !== '') return input;
  const message = 'expected a path, a glob or a URL, or a list of them';
  throw new ValidationError('input', [{ path: '', message }]);
}

/**
 * Reads the objects in YAML or JSON files, in order, as `kube-apply apply -f` and kubectl do. An
 * input is a file, a folder, a glob, a URL, or `-` for standard input. A `List` gives its items.
 * Throws a `ManifestError` that names the file, line and column.
 *
 * @example
 * for (const object of await readManifests('deploy/')) await client.applyManifest(object);
 */
export async function readManifests(
  input: string | URL | readonly (string | URL)[],
  options: ReadManifestsOptions = {},
): Promise<Manifest[]> {
  checkOptions(options, { recursive: aBoolean, logger: anObject, signal: aSignal });
  const { recursive = false, logger = stderrLogger, signal } = options;
  const documents = await readDocuments([input].flat().map(inputName), { recursive, signal });
  for (const warning of repeatedKeyWarnings(documents)) logger.warn({}, warning);
  return documents.map(toManifest);
}
