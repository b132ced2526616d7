import {
  aBoolean,
  aFunction,
  anObject,
  aString,
  checkOptions,
  listOf,
  oneOf,
  type OptionRules,
  required,
} from '../src/internal/options.js';
import type { WarningHandler } from '../src/schema/openapi/api-model.js';
import { modulePath } from '../src/schema/resource.js';
import { SourceError, warningsTo } from './errors.js';
import { formatFiles } from './format/format-files.js';
import { printNamesFile, readNamesFile } from './names-file.js';
import { type FileChange, namesFile, planChanges, updateFolder } from './output-folder.js';
import { filterModel, filterRules, inGroups, type KindFilter } from './sources/filter.js';
import type { ClusterConnection, ClusterModel } from './sources/load-cluster.js';

/** A step of a run that is about to be taken. */
export interface GenerateProgress {
  readonly phase: 'read' | 'emit' | 'format';
  /** The file, or what is being read. */
  readonly subject: string;
  /** How many of the phase's steps are behind. */
  readonly done: number;
  readonly total: number;
}

/** What to generate, from where, and to where. */
export interface GenerateOptions extends KindFilter {
  /** The output folder, which gets a `<group>/<version>.ts` for each API version. */
  readonly out: string;
  /**
   * Files, folders, URLs and `-` (standard input) that hold CRDs or OpenAPI documents. If this is
   * left out, the cluster is read.
   */
  readonly sources?: readonly string[] | undefined;
  /** Which cluster to read, as for `connect`. By default it is the current one. */
  readonly cluster?: ClusterConnection | undefined;
  /** Finds the changes, but writes nothing. */
  readonly check?: boolean | undefined;
  /** How modules import each other. The default is `.js`. */
  readonly importExtension?: '.js' | '.ts' | '' | undefined;
  /** Hears about odd schemas and unavailable APIs. By default they go to standard error. */
  readonly onWarning?: ((message: string) => void) | undefined;
  /** Hears how far each phase of the run has come. */
  readonly onProgress?: ((progress: GenerateProgress) => void) | undefined;
}

/** What a run found and did. */
export interface GenerateResult {
  /** The modules that the sources give, relative to the output folder. */
  readonly files: readonly string[];
  /** How many kinds they hold. Each version of a kind counts. */
  readonly kinds: number;
  /** What was changed or, with `check`, would be. It is empty if the folder was up to date. */
  readonly changes: readonly FileChange[];
  /** The API versions that the cluster lists but did not describe. Their modules were kept. */
  readonly unavailable: readonly string[];
}

const optionRules: OptionRules = {
  out: required(aString),
  sources: listOf(aString),
  cluster: anObject,
  check: aBoolean,
  importExtension: oneOf('.js', '.ts', ''),
  onWarning: aFunction,
  onProgress: aFunction,
  ...filterRules,
};

/** The kinds and types that a run is to emit. */
async function loadModel(options: GenerateOptions, warn: WarningHandler): Promise<ClusterModel> {
  const { sources, cluster, groups } = options;
  if (sources && cluster) throw new TypeError('Give either `sources` or `cluster`, not both.');
  if (sources) {
    const { loadSources } = await import('./sources/load-sources.js');
    return { ...filterModel(await loadSources(sources, { warn }), options), unavailable: [] };
  }
  const { connectAndLoad } = await import('./sources/load-cluster.js');
  const model = await connectAndLoad(cluster, { groups, warn });
  const wanted = model.unavailable.filter((apiVersion) => inGroups(apiVersion, options));
  if (groups?.length && wanted.length) {
    throw new SourceError(`the cluster: cannot generate ${wanted.join(', ')} while unavailable`);
  }
  return { ...filterModel(model, options), unavailable: model.unavailable };
}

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
  checkOptions(options, optionRules);
  const { out, sources, importExtension = '.js' } = options;
  const warn = warningsTo(options.onWarning);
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
  const record = printNamesFile({ files: [...listed], names: emitted.names });
  const unformatted = new Map(emitted.files).set(namesFile, {
    identity: () => record,
    code: () => record,
    text: () => record,
  });
  const { files, checksums } = await formatFiles(out, unformatted, report('format'));

  const stale = previous.files.filter((path) => !listed.has(path));
  const changes = planChanges(out, files, stale);
  if (!options.check) await updateFolder(out, changes, files, checksums);
  const { resources, unavailable } = model;
  return { files: modules, kinds: resources.length, changes, unavailable };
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
