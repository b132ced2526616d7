import { formatPath, type Path, type PathSegment } from '../fieldpath/path.js';
import type { Issue } from '../internal/errors.js';
import type { Schema } from '../schema/schema.js';
import { planFor } from './plan.js';
import type { Mode } from './rules.js';
import { type Finding, type Run, startRun } from './run.js';
import { showAt } from './secrets.js';
import { visit } from './walk.js';
import { describeValue, shorten } from './wording.js';

/** How many faults are reported. One more entry then says that the list was cut. */
export const maxFaults = 100;

/** One fault, with its path still in steps. */
export interface PathIssue {
  readonly path: Path;
  readonly message: string;
}

/** What every search for faults can be told. */
export interface SearchOptions {
  /** Lets unknown fields and enum values pass, for a value from a server newer than the schema. */
  readonly allowUnknown?: boolean | undefined;
  /**
   * The stored value that this one was made from. The faults that it has too are not reported, so
   * a field newer than the schema passes while a new misspelling does not.
   */
  readonly previous?: unknown;
}

export interface FaultOptions extends SearchOptions {
  /** `apply` by default. */
  readonly mode?: Mode | undefined;
  /** Whether the schema is part of a custom resource: `resource.custom`, but not in `metadata`. */
  readonly custom?: boolean | undefined;
  /** Where the value lies. Every fault's path starts with it. */
  readonly path?: Path | undefined;
  /** Keeps values out of the messages. */
  readonly secret?: boolean | undefined;
}

function toFault({ steps, parents, message }: Finding, base: Path, secret: boolean): PathIssue {
  const path = [...base, ...steps.toReversed()];
  // A cycle shows as a fault, if only the depth limit, on a path that meets one parent twice.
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

/** Adds the faults of a value to a run. */
export type Walk = (value: unknown, run: Run) => void;

/** Runs a walk over a value and words what it finds. */
export function search(walk: Walk, value: unknown, options: FaultOptions): PathIssue[] {
  const run = startRun(maxFaults + 1, options.allowUnknown ?? false);
  walk(value, run);
  if (run.findings.length === 0) return [];
  const { previous, path = [], secret = false } = options;
  const findings = previous === undefined ? run.findings : newFindings(walk, value, previous, run);
  const faults = new Map<string, PathIssue>();
  for (const finding of findings.slice(0, maxFaults)) {
    const fault = toFault(finding, path, secret);
    faults.set(`${formatPath(fault.path.map(shortenStep))} ${fault.message}`, fault);
  }
  const isCut = findings.length > maxFaults;
  const cut = { path, message: 'has more faults than are listed' };
  return [...faults.values(), ...(isCut ? [cut] : [])];
}

/** A finding without the places of its list items, which an edit may have moved or renamed. */
function lineOf({ steps, message }: Finding): string {
  const fields = steps.map((step) => (typeof step === 'string' ? step : 0));
  return `${formatPath(fields)} ${message(describeValue)}`;
}

/** The findings in `value` that `previous` does not have too. */
function newFindings(walk: Walk, value: unknown, previous: unknown, first: Run): Finding[] {
  const old = startRun(Infinity, first.allowUnknown);
  walk(previous, old);
  // Excused faults must not use up the limit, and a copied item repeats them.
  const run = startRun(Infinity, first.allowUnknown);
  walk(value, run);
  const excused = new Set(old.findings.map(lineOf));
  return run.findings.filter((each) => each.unsendable || !excused.has(lineOf(each)));
}

/** The faults of a value against any schema, such as that of one field. */
export function findIssues(
  schema: Schema,
  value: unknown,
  options: FaultOptions = {},
): PathIssue[] {
  const plan = planFor(schema, { mode: options.mode ?? 'apply', custom: options.custom ?? false });
  const walk = (each: unknown, run: Run): void => {
    if (each !== null || !plan.nullEntry) visit(plan, each, run, 0);
  };
  return search(walk, value, options);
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

/** A fault as users see it. Names longer than any that Kubernetes allows are cut. */
export function toIssue({ path, message }: PathIssue): Issue {
  return { path: shorten(formatPath(path.map(shortenStep)), 2000), message };
}
