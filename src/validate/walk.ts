import { isList, type JsonObject } from '../internal/json.js';
import { stepTo } from './list-keys.js';
import type { Plan } from './plan.js';
import { type Check, maxContainers, maxDepth, nest, report, type Run } from './run.js';
import { checkNumber, reportWrongType } from './type-faults.js';
import { unknownField } from './unknown-field.js';
import { isData } from './wording.js';

/** Adds a value's faults to the run. Paths and messages are made only for faults. */
export function visit(plan: Plan, value: unknown, run: Run, depth: number): void {
  if (typeof value !== 'object' || value === null) visitScalar(plan, value, run);
  else if (depth >= maxDepth || --run.budget < 0) reportExcess(run, depth);
  else if (isList(value)) visitList(plan, value, run, depth + 1);
  else visitObject(plan, value as JsonObject, run, depth + 1);
}

function reportExcess(run: Run, depth: number): void {
  const text =
    depth < maxDepth
      ? `the value holds more than ${maxContainers} objects and lists`
      : `nested more than ${maxDepth} levels deep`;
  report(run, () => text, true);
  run.halted = true;
}

function runChecks({ checks }: Plan, value: unknown, run: Run): void {
  for (let index = 0; index < checks.length && !run.halted; index++) {
    (checks[index] as Check)(value, run);
  }
}

function visitScalar(plan: Plan, value: unknown, run: Run): void {
  const { type } = plan;
  if (typeof value === 'number' || typeof value === 'bigint') {
    if (checkNumber(plan, value, run)) runChecks(plan, value, run);
    return;
  }
  const fits =
    typeof value === 'string'
      ? plan.takesStrings
      : typeof value === 'boolean' && (type === 'boolean' || type === 'any');
  if (fits || (value === null && plan.checksNull)) runChecks(plan, value, run);
  else reportWrongType(plan, value, run);
}

function visitObject(plan: Plan, object: JsonObject, run: Run, depth: number): void {
  // Telling data from a Date or a Map is slow, and needless where every entry is a declared field.
  if (!plan.isStruct && !(plan.takesObjects && isData(object))) {
    reportWrongType(plan, object, run);
    return;
  }
  let found = run.findings.length;
  let slot = plan.start;
  // V8 reads a `for...in` entry without a look-up, and drops this form of the ownership test.
  for (const name in object) {
    if (!Object.prototype.hasOwnProperty.call(object, name)) continue;
    const value = object[name];
    slot = slot.next.name === name ? slot.next : plan.slotAfter(slot, name);
    const entry = slot.plan;
    if (typeof value === 'string' ? slot.takesAnyString : value === undefined) continue;
    if (entry !== undefined) {
      if (value !== null || !entry.nullEntry) visit(entry, value, run, depth);
    } else if (isData(object)) visitUnknown(plan, name, value, run, depth);
    else {
      reportWrongType(plan, object, run);
      return;
    }
    if (run.findings.length === found) continue;
    nest(run, found, object, name);
    if (run.halted) return;
    found = run.findings.length;
  }
  if (slot === plan.start && !isData(object)) reportWrongType(plan, object, run);
  else runChecks(plan, object, run);
}

function visitUnknown(plan: Plan, name: string, value: unknown, run: Run, depth: number): void {
  if (plan.rules.branch) return;
  if (!run.allowUnknown) report(run, unknownField(plan.schema, name));
  // The field may yet be excused, and then its value is sent.
  if (value !== null) visit(plan.anything(), value, run, depth);
}

function visitList(plan: Plan, items: unknown[], run: Run, depth: number): void {
  if (plan.type !== 'list' && plan.type !== 'any') {
    reportWrongType(plan, items, run);
    return;
  }
  const each = plan.item();
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    if (typeof item === 'string' ? each.takesAnyString : item === null && each.nullItem) continue;
    const found = run.findings.length;
    visit(each, item, run, depth);
    if (run.findings.length === found) continue;
    nest(run, found, items, stepTo(plan.schema, item, index));
    if (run.halted) return;
  }
  runChecks(plan, items, run);
}
