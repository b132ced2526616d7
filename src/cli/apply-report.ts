import { isImmutableRefusal } from '../applyset/recreate.js';
import {
  ApplySetError,
  type ApplySetResult,
  type ObjectResult,
  type SetIssue,
  SetValidationError,
} from '../applyset/types.js';
import { formatIssue } from '../internal/errors.js';
import { formatPlace } from '../manifest/manifest-error.js';
import type { ManifestDocument } from '../manifest/parse-documents.js';
import { entryOf } from '../ownership/applier.js';
import { describeConflicts } from '../ownership/conflicts.js';
import { describeObject } from '../schema/resource.js';
import { ConflictError } from '../transport/errors.js';
import { toIssue } from '../validate/find-issues.js';
import { shorten } from '../validate/wording.js';
import {
  type Colour,
  counted,
  formatterFor,
  isInteractive,
  objectLabel,
  print,
  printData,
  printError,
  printNote,
  printWarning,
  showStatus,
} from './output.js';

/** The flags that decide what is printed. */
export interface ReportFlags {
  readonly output?: 'name' | 'yaml' | 'json';
  readonly showManagedFields?: boolean;
  readonly fieldManager?: string | undefined;
  readonly recreate?: boolean;
  readonly prune?: boolean;
  readonly diff?: boolean;
  readonly wait?: boolean;
}

/** By the mark that starts a line of a diff. */
const diffColours: Readonly<Record<string, Colour>> = {
  '+': 'green',
  '-': 'red',
  '~': 'yellow',
  '=': 'cyan',
  '!': 'red',
};

/** The manager of `kubectl apply --server-side`. */
const kubectl = 'kubectl';
const takeOverKubectl = `--take-over ${kubectl} takes over what kubectl apply --server-side applied`;
const maxStatusLines = 10;

/** `file:line:column` of a document. */
const placeOf = (document: ManifestDocument): string =>
  formatPlace(document.source, document.locate([]));

const labelOf = (result: ObjectResult): string => objectLabel(result, result.name);

/** A conflict's own message advises an option of the library. The summary names the flags. */
function messageOf(result: ObjectResult, error: Error): string {
  if (!(error instanceof ConflictError)) return error.message;
  return describeConflicts(describeObject(result, { metadata: result }), error.conflicts);
}

/** Prints what `apply` and `delete` do, as they do it. */
export class Report {
  readonly isDryRun: boolean;
  readonly #flags: ReportFlags;
  /** The word for a deletion. */
  readonly #deleted: string;
  #documents: readonly ManifestDocument[] = [];
  #count = 0;
  #hasWaited = false;

  constructor(flags: ReportFlags, deleted: string, isDryRun: boolean) {
    this.#flags = flags;
    this.#deleted = deleted;
    this.isDryRun = isDryRun;
  }

  /** Runs a call that reports here, and sums it up. */
  async follow(
    documents: readonly ManifestDocument[],
    call: () => Promise<ApplySetResult>,
  ): Promise<void> {
    this.#documents = documents;
    if (documents.length > 0) showStatus([`checking ${counted(documents.length, 'object')}`]);
    const end = await call()
      .finally(() => showStatus([]))
      .catch((error: unknown) => {
        if (error instanceof ApplySetError) return error;
        if (!(error instanceof SetValidationError)) throw error;
        this.#printIssues(error.issues);
        const count = counted(error.issues.length, 'fault');
        throw new Error(`${count} in the input, so nothing was sent`, { cause: error });
      });
    // An object that was given twice has one result.
    const results = [...new Map(end.results.map((result) => [result.index, result])).values()];
    await this.#printObjects(results);
    this.#warnOfKubectl(results);
    if (!(end instanceof ApplySetError)) {
      const isAwaited = this.#flags.wait && !this.isDryRun && results.length > 0;
      if (isAwaited) printNote(`${counted(results.length, 'object')} ready`);
    } else if (end.reason === 'ApplyFailed') this.#sumUpFailures(results);
    else if (end.reason !== 'DeleteFailed') printError(end);
  }

  add(result: ObjectResult): void {
    const { index = -1, error, diff } = result;
    const { output } = this.#flags;
    for (const line of diff?.text ? diff.text.split('\n') : []) {
      print(line, diffColours[line.charAt(0)] ?? 'bold');
    }
    const document = this.#documents[index];
    const line = `${labelOf(result)} ${this.#describe(result)}`;
    if (error) printError(messageOf(result, error), document ? placeOf(document) : undefined);
    else if (!output) print(line, this.#flags.diff && !document ? 'red' : undefined);
    else if (output === 'name' && document) print(labelOf(result));
    else if (!document) printNote(line);
    if (document)
      showStatus([`${++this.#count} of ${counted(this.#documents.length, 'object')} applied`]);
    else showStatus([]);
  }

  waitingFor(pending: readonly ObjectResult[]): void {
    const heading = `waiting for ${counted(pending.length, 'object')}`;
    if (!isInteractive() && !this.#hasWaited) printNote(heading);
    this.#hasWaited = true;
    const lines = pending
      .slice(0, maxStatusLines)
      .map((one) => `${describeObject(one, { metadata: one })}: ${one.readiness?.reason ?? ''}`);
    const rest = pending.length - lines.length;
    showStatus([heading, ...lines, ...(rest > 0 ? [`and ${rest} more`] : [])]);
  }

  /** Prints each issue at its place in the files, in the order of their text. */
  #printIssues(issues: readonly SetIssue[]): void {
    const located = issues.flatMap(({ index, steps, message, duplicateOf = -1 }) => {
      const [document, first] = [this.#documents[index], this.#documents[duplicateOf]];
      if (!document) return [];
      const text = first ? message.replace(`[${duplicateOf}]`, () => placeOf(first)) : message;
      const issue = toIssue({ path: steps, message: shorten(text, 2000) });
      return { index, issue, source: document.source, ...document.locate(steps) };
    });
    located.sort((a, b) => a.index - b.index || a.line - b.line || a.column - b.column);
    for (const one of located)
      printNote(`${formatPlace(one.source, one)}: ${formatIssue(one.issue)}`);
  }

  #describe({ outcome, untried, object }: ObjectResult): string {
    const word =
      outcome === 'deleted' ? this.#deleted : outcome === 'not-sent' ? 'not tried' : outcome;
    const isGoing = outcome !== 'deleted' && object?.metadata.deletionTimestamp;
    const mode = untried ? ` (client dry run: ${untried})` : ' (server dry run)';
    return `${word}${isGoing ? ' (being deleted)' : ''}${this.isDryRun ? mode : ''}`;
  }

  /** As kubectl does: one object by itself, and several as a List. */
  async #printObjects(results: readonly ObjectResult[]): Promise<void> {
    const { output, showManagedFields } = this.#flags;
    const items = results.flatMap(({ object }) => {
      if (!object) return [];
      const { managedFields, ...metadata } = object.metadata;
      return showManagedFields ? object : { ...object, metadata };
    });
    if (!output || output === 'name' || items.length === 0) return;
    const value =
      results.length === 1 ? items[0] : { apiVersion: 'v1', kind: 'List', metadata: {}, items };
    printData((await formatterFor(output))(value));
  }

  /** There is no conflict to show that kubectl still holds the fields that the files have dropped. */
  #warnOfKubectl(results: readonly ObjectResult[]): void {
    if (this.#flags.fieldManager === kubectl) return;
    const [first, ...others] = results.filter(({ object }) =>
      entryOf(object, { manager: kubectl }),
    );
    if (!first) return;
    const names = labelOf(first) + (others.length > 0 ? ` and ${others.length} more` : '');
    printWarning(
      `"${kubectl}" manages fields of ${names}, which stay even if the input leaves them out; ${takeOverKubectl}`,
    );
  }

  #sumUpFailures(results: readonly ObjectResult[]): void {
    const errors = results.flatMap(({ error }) => error ?? []);
    const unsent = results.filter(
      ({ outcome, untried }) => outcome === 'not-sent' && !untried,
    ).length;
    const conflicts = errors.flatMap((error) =>
      error instanceof ConflictError ? error.conflicts : [],
    );
    const parts = [
      `${errors.length} of ${counted(results.length, 'object')} failed` +
        (unsent > 0 ? `, and ${unsent} more were not sent` : ''),
      this.#flags.prune && 'nothing was pruned',
      conflicts.some(({ manager }) => manager === kubectl) && takeOverKubectl,
      conflicts.length > 0 && '--force-conflicts takes the fields of other managers',
      !this.#flags.recreate &&
        errors.some(isImmutableRefusal) &&
        '--recreate deletes and creates an object whose immutable field has changed',
    ];
    printNote(parts.filter(Boolean).join('; '));
  }
}
