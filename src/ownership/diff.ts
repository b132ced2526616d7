import { elementOf } from '../fieldpath/element.js';
import type { FieldSet } from '../fieldpath/field-set.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { shorten } from '../validate/wording.js';
import { type Applier, fieldsOf } from './applier.js';
import { changesBetween, type FieldChange } from './changes.js';
import { formatOwnedPath } from './owners.js';
import { hidden } from './secret-paths.js';

/** What an apply would do. Where it has conflicts, the changes are those of a forced apply. */
export interface Diff {
  /** False if the apply would create the object. */
  readonly exists: boolean;
  readonly changes: readonly FieldChange[];
  /** The fields that the apply could only take by force. */
  readonly conflicts: readonly { readonly manager: string; readonly path: string }[];
  /** The fields that the manager would come to own, whether or not their values change. */
  readonly claimed: readonly string[];
  /** The fields that the manager would no longer own. */
  readonly released: readonly string[];
  /** Why the server would refuse even a forced apply, if it has conflicts and that is so. */
  readonly refusal?: string;
  /** All of it as lines for people; empty if the apply would do nothing. */
  readonly text: string;
}

/** How an object and an applier's share of it differ before and after an apply. */
export function compareResult(
  resource: Resource,
  applier: Applier,
  live: KubeObject | undefined,
  result: KubeObject,
): Pick<Diff, 'changes' | 'claimed' | 'released'> {
  const [before, after] = [fieldsOf(live, applier), fieldsOf(result, applier)];
  const format = (set: FieldSet): string[] =>
    set.paths().map((path) => formatOwnedPath(resource.schema, path));
  return {
    changes: changesBetween(resource, live, result),
    claimed: format(after.difference(before)),
    released: format(before.difference(after)),
  };
}

/** An atomic value, such as the versions of a CRD, can run to many pages. */
const maxShown = 400;
const leadIn = 60;

function show(value: unknown): string {
  return value === hidden ? hidden : elementOf({ value }).slice('v:'.length);
}

/** Two texts, of which long ones are cut to where they start to differ. */
function showChange(before: string, after: string): string {
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  const start = Math.max(before.length, after.length) > maxShown ? Math.max(0, same - leadIn) : 0;
  const cut = (text: string): string =>
    (start > 0 ? '…' : '') + shorten(text.slice(start), maxShown);
  return `${cut(before)} -> ${cut(after)}`;
}

function formatChange({ type, path, before, after }: FieldChange): string {
  if (type === 'add') return `+ ${path}: ${shorten(show(after), maxShown)}`;
  if (type === 'remove') return `- ${path}: ${shorten(show(before), maxShown)}`;
  if (type === 'change') return `~ ${path}: ${showChange(show(before), show(after))}`;
  return `~ ${path}: reordered as ${(after as string[]).join(' ')}`;
}

/** The paths of the changes, and of everything that holds one of them. */
function changedPaths(changes: readonly FieldChange[]): Set<string> {
  const paths = new Set<string>();
  for (const { path } of changes) {
    for (const { index } of path.matchAll(/[.[]|$/g)) paths.add(path.slice(0, index));
  }
  return paths;
}

/** A diff as text. A change of owner gets a line only where no change of value implies it. */
export function formatDiff(subject: string, diff: Omit<Diff, 'text'>): string {
  const changed = changedPaths(diff.changes);
  const isQuiet = (path: string): boolean => !changed.has(path);
  const lines = [
    ...diff.changes.map(formatChange),
    ...diff.claimed.filter(isQuiet).map((path) => `= ${path}: claimed`),
    ...diff.released.filter(isQuiet).map((path) => `= ${path}: released`),
    ...diff.conflicts.map(({ manager, path }) => `! ${path}: owned by ${JSON.stringify(manager)}`),
    ...(diff.refusal === undefined ? [] : [`! refused even with force: ${diff.refusal}`]),
  ];
  if (diff.exists && lines.length === 0) return '';
  return [diff.exists ? subject : `${subject} (new)`, ...lines].join('\n');
}
