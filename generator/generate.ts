import { modulePath } from '../src/schema/resource.js';
import { formatFiles } from './format.js';
import { loadModel } from './load-model.js';
import { namesFile, printNamesFile, readNamesFile } from './names-file.js';
import type { GenerateOptions, GenerateProgress, GenerateResult } from './options.js';
import { planChanges } from './plan-changes.js';
import { writeChanges } from './write-changes.js';

/**
 * Writes the types, builders and resource values of a cluster's kinds, or of those in files. A run
 * that fails leaves the output folder as it was.
 *
 * @example
 * ```ts
 * const { changes } = await generate({ sources: ['crds'], out: 'src/kinds', check: true });
 * if (changes.length > 0) throw new Error('src/kinds is out of date');
 * ```
 */
export async function generate(options: GenerateOptions): Promise<GenerateResult> {
  const { out, sources, importExtension = '.js' } = options;
  if (!out) throw new TypeError('`out` must name the output folder.');
  const warn = once(options.onWarning ?? ((message) => console.warn(`warning: ${message}`)));
  const report =
    (phase: GenerateProgress['phase']) =>
    (subject: string, done = 0, total = 1) =>
      options.onProgress?.({ phase, subject, done, total });

  const previous = readNamesFile(out);
  report('read')(sources ? 'the sources' : 'the cluster');
  const model = await loadModel(options, warn);
  const { emitModules } = await import('./emit/emit-modules.js');
  const onModule = report('emit');
  const emitted = emitModules(model, { names: previous.names, importExtension, warn, onModule });

  const modules = [...emitted.files.keys()].sort();
  const kept = keptDuringOutage(previous.files, model.unavailable, warn);
  const listed = new Set([...modules, ...kept]);
  const record = { files: [...listed], names: emitted.names };
  const unformatted = new Map(emitted.files).set(namesFile, printNamesFile(record));
  const files = await formatFiles(out, unformatted, report('format'));

  const stale = previous.files.filter((path) => !listed.has(path));
  const changes = planChanges(out, files, stale);
  if (!options.check) writeChanges(out, changes, files);
  const { resources, unavailable } = model;
  return { files: modules, kinds: resources.length, changes, unavailable };
}

function once(warn: (message: string) => void): (message: string) => void {
  const heard = new Set<string>();
  return (message) => {
    if (!heard.has(message)) warn(message);
    heard.add(message);
  };
}

/** While an API that has a module is down, nothing is stale: that module may import any other. */
function keptDuringOutage(
  previous: readonly string[],
  unavailable: readonly string[],
  warn: (message: string) => void,
): readonly string[] {
  const affected = unavailable
    .map((apiVersion) => `${modulePath(apiVersion)}.ts`)
    .filter((path) => previous.includes(path));
  if (affected.length === 0) return [];
  warn(`keeping ${affected.join(', ')} unchanged, and removing no module, until the API is back`);
  return previous;
}
