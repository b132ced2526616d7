import { formatIssue, type Issue } from '../internal/errors.js';
import { formatJson } from '../internal/exact-json.js';
import { formatPlace } from '../manifest/manifest-error.js';
import type { ManifestDocument } from '../manifest/parse-documents.js';
import { type PathIssue, toIssue } from '../validate/find-issues.js';
import { type Identity, identityOf } from './kind-lookup.js';
import { counted, markFailed, print, printData, printNote, printWarning } from './output.js';

/** An issue of an input, as `validate -o json` prints it. */
export interface FileIssue extends Issue, Partial<Identity> {
  readonly type: 'invalid' | 'no-schema' | 'unreadable' | 'unevaluated';
  readonly file: string;
  readonly line?: number;
  readonly column?: number;
}

export interface Report {
  /** The documents that were read, whether or not they could be checked. */
  readonly objects: number;
  readonly issues: readonly FileIssue[];
}

export interface ReportFlags {
  readonly ignoreMissingSchemas?: boolean;
  readonly output: 'text' | 'json';
}

/** The issues of a document with their lines and columns, in the order of its text. */
export function locateIssues(
  document: ManifestDocument,
  type: FileIssue['type'],
  issues: readonly PathIssue[],
): FileIssue[] {
  const { source: file, value } = document;
  return issues
    .map((issue) => ({
      type,
      file,
      ...document.locate(issue.path),
      ...identityOf(value),
      ...toIssue(issue),
    }))
    .sort((left, right) => left.line - right.line || left.column - right.column);
}

/** `file:line:column: path: message`. */
function formatLine(issue: FileIssue): string {
  const { file, line, column = 1 } = issue;
  const place = formatPlace(file, line === undefined ? undefined : { line, column });
  return `${place}: ${formatIssue(issue)}`;
}

/** Prints a report, and fails the command unless it holds only warnings. */
export function printReport({ objects, issues }: Report, flags: ReportFlags): void {
  const isWarning = ({ type }: FileIssue): boolean =>
    type === 'unevaluated' || (type === 'no-schema' && flags.ignoreMissingSchemas === true);
  const failures = issues.filter((issue) => !isWarning(issue)).length;
  if (failures > 0) markFailed();
  if (flags.output === 'json') {
    printData(formatJson({ valid: failures === 0, objects, findings: issues }));
    return;
  }

  for (const issue of issues) (isWarning(issue) ? printWarning : print)(formatLine(issue));
  const unchecked = issues.filter(({ type }) => type === 'no-schema').length;
  const unevaluated = issues.filter(({ type }) => type === 'unevaluated').length;
  const counts = [`${counted(objects - unchecked, 'object')} checked`];
  if (unchecked > 0) counts.push(`${unchecked} without a schema`);
  if (unevaluated > 0) counts.push(`${counted(unevaluated, 'rule')} not evaluated`);
  printNote(`${counts.join(', ')}: ${failures > 0 ? counted(failures, 'fault') : 'no faults'}`);
}
