import { formatPath } from '../fieldpath/path.js';
import type { Schema } from '../schema/schema.js';
import type { Plan } from './plan.js';
import type { Rules } from './rules.js';
import { type Check, type Finding, type Message, report, type Show, startRun } from './run.js';
import { visit } from './walk.js';
import { describeType, listChoices, missingField, mismatch, shorten } from './wording.js';

function firstFault(plan: Plan, value: unknown): Finding | undefined {
  const trial = startRun(1, false);
  visit(plan, value, trial, 0);
  return trial.findings[0];
}

function explain({ steps, message }: Finding, show: Show): string {
  const path = shorten(formatPath(steps.toReversed()));
  if (message === missingField) return `set ${path}`;
  // What lies deeper may be secret even where the value at the fault's own path is not.
  return shorten(path ? `${path}: ${message(describeType)}` : message(show), 200);
}

function matchesNone(faults: readonly Finding[]): Message {
  return (show) => {
    const reasons = new Set(faults.map((fault) => explain(fault, show)));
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
  planFor: (schema: Schema, rules: Rules) => Plan,
): Check[] {
  const { allOf = [], anyOf, oneOf, not } = schema;
  const plan = (branch: Schema, mode = rules.mode): Plan =>
    planFor(branch, { mode, custom: true, branch: true });

  /** Tells whether the stored value is sure to match a branch. */
  const surelyMatches = (branch: Schema): ((value: unknown) => boolean) => {
    const whole = plan(branch, 'full');
    const isSettled = rules.mode === 'full' || onlyRequires(branch);
    return (value) => (isSettled || typeof value !== 'object') && !firstFault(whole, value);
  };

  // Each branch is tried once, or nested combinators would take exponential time.
  const atLeastOne = (branches: readonly Schema[]): Check => {
    const plans = branches.map((branch) => plan(branch));
    return (value, run) => {
      const faults: Finding[] = [];
      for (const each of plans) {
        const fault = firstFault(each, value);
        if (!fault) return;
        faults.push(fault);
      }
      report(run, matchesNone(faults));
    };
  };

  const exactlyOne = (branches: readonly Schema[]): Check => {
    const plans = branches.map((branch) => plan(branch));
    const tests = rules.mode === 'full' ? undefined : branches.map(surelyMatches);
    const names = branches.map(nameOf);
    return (value, run) => {
      const faults = plans.map((each) => firstFault(each, value));
      const matched = names.filter(
        (_, index) => !faults[index] && (tests?.[index]?.(value) ?? true),
      );
      if (faults.every((fault) => fault !== undefined)) report(run, matchesNone(faults));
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

  const every = (branch: Schema): Check => {
    const each = plan(branch);
    return (value, run) => visit(each, value, run, 0);
  };

  return [
    ...allOf.map(every),
    ...(anyOf?.length ? [atLeastOne(anyOf)] : []),
    ...(oneOf?.length ? [exactlyOne(oneOf)] : []),
    ...(not ? [none(not)] : []),
  ];
}
