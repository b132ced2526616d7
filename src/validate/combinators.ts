import { formatPath } from '../fieldpath/path.js';
import type { Schema } from '../schema/schema.js';
import {
  type Check,
  type PendingIssue,
  type Message,
  report,
  type Rules,
  type Show,
  startRun,
} from './run.js';
import { describeType, listChoices, mismatch, missingField, shorten } from './wording.js';

/** Makes the check of all that a branch asks. */
export type BranchCompiler = (branch: Schema, rules: Rules) => Check;

function firstIssue(check: Check, value: unknown): PendingIssue | undefined {
  const trial = startRun(1, false);
  check(value, trial);
  return trial.issues[0];
}

function explain({ steps, message }: PendingIssue, show: Show): string {
  const path = shorten(formatPath(steps.toReversed()));
  if (message === missingField) return `set ${path}`;
  // What lies deeper may be secret even where the value at the issue's own path is not.
  return shorten(path ? `${path}: ${message(describeType)}` : message(show), 200);
}

function matchesNone(issues: readonly PendingIssue[]): Message {
  return (show) => {
    const reasons = new Set(issues.map((issue) => explain(issue, show)));
    return `matches none of the allowed forms: ${listChoices([...reasons], '; or ')}`;
  };
}

/** Whether a branch only asks for fields. What meets it still does after any merge. */
function onlyRequires(branch: Schema): boolean {
  return Object.entries(branch).every(
    ([rule, value]) => value === undefined || rule === 'type' || rule === 'required',
  );
}

function nameOf(branch: Schema, index: number): string {
  const fields = onlyRequires(branch) ? branch.required?.join(' and ') : undefined;
  return fields ? shorten(fields) : `alternative ${index + 1}`;
}

/** `allOf`, `anyOf`, `oneOf` and `not`. A partial value is refused only if no merge can mend it. */
export function combinatorChecks(
  schema: Schema,
  rules: Rules,
  compileBranch: BranchCompiler,
): Check[] {
  const { allOf = [], anyOf, oneOf, not } = schema;
  const compile = (branch: Schema, mode = rules.mode): Check =>
    compileBranch(branch, { mode, custom: true, branch: true });

  /** Tells whether the stored value is sure to match a branch. */
  const surelyMatches = (branch: Schema): ((value: unknown) => boolean) => {
    const whole = compile(branch, 'full');
    const isSettled = rules.mode === 'full' || onlyRequires(branch);
    return (value) => (isSettled || typeof value !== 'object') && !firstIssue(whole, value);
  };

  // Each branch is tried once, or nested combinators would take exponential time.
  const atLeastOne = (branches: readonly Schema[]): Check => {
    const checks = branches.map((branch) => compile(branch));
    return (value, run) => {
      const issues: PendingIssue[] = [];
      for (const each of checks) {
        const issue = firstIssue(each, value);
        if (!issue) return;
        issues.push(issue);
      }
      report(run, matchesNone(issues));
    };
  };

  const exactlyOne = (branches: readonly Schema[]): Check => {
    const checks = branches.map((branch) => compile(branch));
    const tests = rules.mode === 'full' ? undefined : branches.map(surelyMatches);
    const names = branches.map(nameOf);
    return (value, run) => {
      const issues = checks.map((each) => firstIssue(each, value));
      const matched = names.filter(
        (_, index) => !issues[index] && (tests?.[index]?.(value) ?? true),
      );
      if (issues.every((issue) => issue !== undefined)) report(run, matchesNone(issues));
      if (matched.length < 2) return;
      const got = `${matched.length}: ${listChoices(matched)}`;
      report(run, () => `expected only one of ${listChoices(names)}, got ${got}`);
    };
  };

  const none = (branch: Schema): Check => {
    const matches = surelyMatches(branch);
    const expected =
      onlyRequires(branch) && branch.required?.length
        ? `an object without ${nameOf(branch, 0)}`
        : 'a value that the schema\'s "not" rule allows';
    return (value, run) => {
      if (matches(value)) report(run, mismatch(expected, value));
    };
  };

  return [
    ...allOf.map((branch) => compile(branch)),
    ...(anyOf?.length ? [atLeastOne(anyOf)] : []),
    ...(oneOf?.length ? [exactlyOne(oneOf)] : []),
    ...(not ? [none(not)] : []),
  ];
}
