import { isList, type JsonObject } from '../schema/json.js';
import { stepTo } from './list-keys.js';
import type { Plan } from './plan.js';
import { type Check, maxContainers, maxDepth, nest, report, type Run } from './run.js';
import { checkNumber, reportWrongType } from './type-faults.js';
import { unknownField } from './unknown-field.js';
import { isData } from './wording.js';

const rememberedEntries = 32;

/** Adds a value's faults to the run. Where there is none, nothing is allocated. */
export function visit(plan: Plan, value: unknown, run: Run, depth: number): void {
  const { type, checks } = plan;
  let fits: boolean;
  if (typeof value === 'object' && value !== null) {
    if (isList(value)) {
      fits = type === 'list' || type === 'any';
      if (fits && enter(run, depth)) visitItems(plan, value, run, depth + 1);
    } else {
      fits =
        (type === 'object' || type === 'any') && (value.constructor === Object || isData(value));
      if (fits && enter(run, depth)) visitEntries(plan, value as JsonObject, run, depth + 1);
    }
  } else if (typeof value === 'string') {
    fits = type === 'string' || type === 'quantity' || type === 'int-or-string' || type === 'any';
  } else if (typeof value === 'number' || typeof value === 'bigint') {
    if (!checkNumber(plan, value, run)) return;
    fits = true;
  } else {
    fits = typeof value === 'boolean' && (type === 'boolean' || type === 'any');
  }
  if (!fits) return reportWrongType(plan, value, run);
  for (let index = 0; index < checks.length && !run.halted; index++) {
    (checks[index] as Check)(value, run);
  }
}

function enter(run: Run, depth: number): boolean {
  if (depth < maxDepth && --run.budget >= 0) return true;
  const text =
    depth < maxDepth
      ? `the value holds more than ${maxContainers} objects and lists`
      : `nested more than ${maxDepth} levels deep`;
  report(run, () => text, true);
  run.halted = true;
  return false;
}

function entryPlan(plan: Plan, name: string, position: number): Plan | undefined {
  const entry = plan.entry(name);
  if (position < rememberedEntries) {
    plan.recentNames[position] = name;
    plan.recentPlans[position] = entry;
  }
  return entry;
}

function visitEntries(plan: Plan, object: JsonObject, run: Run, depth: number): void {
  const { recentNames, recentPlans } = plan;
  const { findings } = run;
  let position = -1;
  // V8 reads a `for...in` entry without a look-up, and drops this form of the ownership test.
  for (const name in object) {
    if (!Object.prototype.hasOwnProperty.call(object, name)) continue;
    const value = object[name];
    position++;
    const isRecent = position < recentNames.length && recentNames[position] === name;
    const entry = isRecent ? recentPlans[position] : entryPlan(plan, name, position);
    if (value === undefined) continue;
    if (
      entry &&
      (typeof value === 'string' ? entry.takesAnyString : value === null && entry.nullEntry)
    ) {
      continue;
    }
    const first = findings.length;
    if (entry) visit(entry, value, run, depth);
    else visitUnknown(plan, name, value, run, depth);
    if (findings.length === first) continue;
    nest(run, first, object, name);
    if (run.halted) return;
  }
}

function visitUnknown(plan: Plan, name: string, value: unknown, run: Run, depth: number): void {
  if (plan.rules.branch) return;
  if (!run.allowUnknown) report(run, unknownField(plan.schema, name));
  // The field may yet be excused, and then its value is sent.
  if (value !== null) visit(plan.anything(), value, run, depth);
}

function visitItems(plan: Plan, items: unknown[], run: Run, depth: number): void {
  const each = plan.item();
  const { findings } = run;
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    if (typeof item === 'string' ? each.takesAnyString : item === null && each.nullItem) continue;
    const first = findings.length;
    visit(each, item, run, depth);
    if (findings.length === first) continue;
    nest(run, first, items, stepTo(plan.schema, item, index));
    if (run.halted) return;
  }
}
