import type { ConnectOptions } from '../src/client/open-session.js';
import type { FileChange } from './plan-changes.js';
import type { KindFilter } from './sources/filter.js';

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
  readonly cluster?: Omit<ConnectOptions, 'fieldManager'> | undefined;
  /** Finds the changes, but writes nothing. */
  readonly check?: boolean | undefined;
  /** How modules import each other. The default is `.js`. */
  readonly importExtension?: '.js' | '.ts' | '' | undefined;
  /** Hears about odd schemas and unavailable APIs. By default they go to standard error. */
  readonly onWarning?: ((message: string) => void) | undefined;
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
