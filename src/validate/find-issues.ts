import { formatPath, type Path, type PathSegment } from '../fieldpath/path.js';
import type { Issue } from '../internal/errors.js';
import type { Schema } from '../schema/schema.js';
import { type Check, type PendingIssue, type Mode, type Run, startRun } from './run.js';
import { showAt } from './secrets.js';
import { planFor, visit } from './walk.js';
import { describeValue, shorten } from './wording.js';

/** How many issues are reported. One more entry then says that the list was cut. */
export const maxIssues = 100;
export const moreIssues = 'has more faults than are listed';

/** One issue, with its path still in steps. */
export interface PathIssue {
  readonly path: Path;
  readonly message: string;
  /** The `reason` of the CEL rule that is broken, such as `FieldValueForbidden`. */
  readonly reason?: string | undefined;
}

/** What every search for issues can be told. */
export interface SearchOptions {
  /** Lets unknown fields and enum values pass, for a value from a server newer than the schema. */
  readonly allowUnknown?: boolean | undefined;
  /**
   * The stored value that this one was made from. The issues that it has too are not reported, so
   * a field newer than the schema passes while a new misspelling does not.
   */
  readonly previous?: unknown;
}

export interface FindOptions extends SearchOptions {
  /** `apply` by default. */
  readonly mode?: Mode | undefined;
  /** Whether the schema is part of a custom resource: `resource.custom`, but not in `metadata`. */
  readonly custom?: boolean | undefined;
  /** Where the value lies. Every issue's path starts with it. */
  readonly path?: Path | undefined;
  /** Keeps values out of the messages. */
  readonly secret?: boolean | undefined;
}

function toPathIssue(
  { steps, parents, message }: PendingIssue,
  base: Path,
  secret: boolean,
): PathIssue {
  const path = [...base, ...steps.toReversed()];
  // A cycle shows as an issue, if only the depth limit, on a path that meets one parent twice.
  const seen = new Set<unknown>();
  const repeat = parents
    .toReversed()
    .findIndex((parent) => parent && seen.size === seen.add(parent).size);
  if (repeat >= 0) {
    const text = 'expected a JSON value, got a circular reference';
    return { path: path.slice(0, base.length + repeat), message: text };
  }
  return { path, message: message(showAt(path, parents, secret)) };
}

/** Runs a check over a value, and gives the issues that `previous` does not excuse. */
export function collectIssues(
  check: Check,
  value: unknown,
  options: SearchOptions,
): PendingIssue[] {
  const { allowUnknown = false, previous } = options;
  const run = startRun(maxIssues + 1, allowUnknown);
  check(value, run);
  if (run.issues.length === 0 || previous === undefined) return run.issues;
  return newIssues(check, value, previous, run);
}

/** Puts issues into words, each once, at paths that start with `path`. */
export function describeIssues(
  pending: readonly PendingIssue[],
  path: Path,
  secret: boolean,
): PathIssue[] {
  if (pending.length === 0) return [];
  const issues = new Map<string, PathIssue>();
  for (const each of pending.slice(0, maxIssues)) {
    const issue = toPathIssue(each, path, secret);
    issues.set(`${formatPath(issue.path.map(shortenStep))} ${issue.message}`, issue);
  }
  return [
    ...issues.values(),
    ...(pending.length > maxIssues ? [{ path, message: moreIssues }] : []),
  ];
}

/** An issue without the places of its list items, which an edit may have moved or renamed. */
function lineOf({ steps, message }: PendingIssue): string {
  const fields = steps.map((step) => (typeof step === 'string' ? step : 0));
  return `${formatPath(fields)} ${message(describeValue)}`;
}

/** The issues in `value` that `previous` does not have too. */
function newIssues(check: Check, value: unknown, previous: unknown, first: Run): PendingIssue[] {
  const old = startRun(Infinity, first.allowUnknown);
  check(previous, old);
  // Excused issues must not use up the limit, and a copied item repeats them.
  const run = startRun(Infinity, first.allowUnknown);
  check(value, run);
  const excused = new Set(old.issues.map(lineOf));
  return run.issues.filter((each) => each.kind === 'unsendable' || !excused.has(lineOf(each)));
}

/** The issues of a value against any schema, such as that of one field. */
export function findIssues(schema: Schema, value: unknown, options: FindOptions = {}): PathIssue[] {
  const plan = planFor(schema, { mode: options.mode ?? 'apply', custom: options.custom ?? false });
  const check = (each: unknown, run: Run): void => {
    if (each !== null || !plan.nullEntry) visit(plan, each, run, 0);
  };
  return describeIssues(
    collectIssues(check, value, options),
    options.path ?? [],
    options.secret ?? false,
  );
}

const maxStepLength = 320;

function shortenStep(step: PathSegment): PathSegment {
  if (typeof step === 'string') return shorten(step, maxStepLength);
  if (typeof step === 'number' || !('key' in step)) return step;
  const entries = Object.entries(step.key).map(([name, value]): [string, unknown] => [
    name,
    typeof value === 'string' ? shorten(value, maxStepLength) : value,
  ]);
  return { key: Object.fromEntries(entries) };
}

/** An issue as users see it. Names longer than any that Kubernetes allows are cut. */
export function toIssue({ path, message }: PathIssue): Issue {
  return { path: shorten(formatPath(path.map(shortenStep)), 2000), message };
}
