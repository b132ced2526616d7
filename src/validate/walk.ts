import { isList, type JsonObject } from '../internal/json.js';
import {
  anySchema,
  entrySchema,
  itemSchema,
  type Schema,
  type SchemaType,
} from '../schema/schema.js';
import { compileChecks } from './checks.js';
import { stepTo } from './list-keys.js';
import {
  type Check,
  isGranular,
  maxContainers,
  maxDepth,
  nest,
  report,
  type Rules,
  rulesKey,
  type Run,
} from './run.js';
import { checkNumber, reportWrongType } from './type-checks.js';
import { isData, unknownField } from './wording.js';

function allowsNullEntry(schema: Schema, { mode, custom, typesOnly, branch }: Rules): boolean {
  // Go reads null as the zero value, a create prunes it, and a patch deletes with it.
  if (!custom || typesOnly || branch || mode !== 'apply') return true;
  return storesNull(schema) || isGranular(schema);
}

function allowsNullItem(schema: Schema, { custom, typesOnly, branch }: Rules): boolean {
  return !custom || !!typesOnly || !!branch || storesNull(schema);
}

/** Whether a null in a custom resource is kept, or is replaced by a default. */
function storesNull(schema: Schema): boolean {
  return schema.nullable === true || schema.default !== undefined || takesAnyType(schema);
}

function takesAnyType({ type, typeless }: Schema): boolean {
  return type === 'any' || typeless === true;
}

/** A null that the server keeps must be in the enum, like any other value. */
function enumRefusesNull(schema: Schema, { mode, custom, typesOnly, branch }: Rules): boolean {
  const isKept = (branch ?? schema.nullable) === true && (mode === 'full' || mode === 'apply');
  return custom && !typesOnly && isKept && schema.enum?.includes(null) === false;
}

/**
 * An entry of an object, linked to the entry that last came after it. Objects mostly repeat their
 * order, so following the link saves looking the name up.
 */
class Slot {
  readonly name: string | undefined;
  /** `undefined` where the object may not hold the entry. */
  readonly plan: Plan | undefined;
  readonly takesAnyString: boolean;
  next: Slot = this;

  constructor(name?: string, plan?: Plan) {
    this.name = name;
    this.plan = plan;
    this.takesAnyString = plan?.takesAnyString ?? false;
  }
}

/**
 * What one schema asks of a value under one set of rules, worked out once. Every plan has the same
 * shape, which keeps the walk fast, and the plans below it are made when a value first reaches them.
 */
export class Plan {
  readonly schema: Schema;
  readonly rules: Rules;
  readonly type: SchemaType;
  readonly checks: readonly Check[];
  readonly takesObjects: boolean;
  /** An object that holds only its declared fields. */
  readonly isStruct: boolean;
  readonly takesStrings: boolean;
  /** Any string will do. Most values end here. */
  readonly takesAnyString: boolean;
  /** Null is of the right type, and is left to the checks to refuse. */
  readonly checksNull: boolean;
  readonly nullEntry: boolean;
  readonly nullItem: boolean;
  /** What comes before an object's first entry. */
  readonly start: Slot = new Slot();
  private readonly fields = new Map<string, Slot>();
  /** Stands for every entry that is not a declared field. */
  private rest: Slot | undefined = undefined;
  private items: Plan | undefined = undefined;
  private readonly drops: ((name: string) => boolean) | undefined;
  private readonly isResource: boolean;

  /** @param drops Given for the root of a kind: the top-level fields that the server drops. */
  constructor(schema: Schema, rules: Rules, drops?: (name: string) => boolean) {
    this.schema = schema;
    this.rules = rules;
    this.type = takesAnyType(schema) ? 'any' : schema.type;
    this.drops = drops;
    this.isResource = drops !== undefined || schema.embedded === true;
    this.checks = compileChecks(schema, rules, compileCheck);
    this.takesObjects = ['object', 'any'].includes(this.type);
    this.isStruct = schema.type === 'object' && !schema.values && !schema.open;
    this.takesStrings = ['string', 'int-or-string', 'quantity', 'any'].includes(this.type);
    this.takesAnyString = this.takesStrings && this.checks.length === 0;
    this.checksNull = enumRefusesNull(schema, rules);
    this.nullEntry = !this.checksNull && allowsNullEntry(schema, rules);
    this.nullItem = !this.checksNull && allowsNullItem(schema, rules);
  }

  /** The slot of an object's entry, which the slot before it did not foresee. */
  slotAfter(previous: Slot, name: string): Slot {
    if (this.rest && !this.schema.fields) return this.rest;
    return (previous.next = this.fields.get(name) ?? this.makeSlot(name));
  }

  /** The plan of an object's entry, or `undefined` where the object may not hold it. */
  entry(name: string): Plan | undefined {
    return (this.fields.get(name) ?? this.makeSlot(name)).plan;
  }

  /** The declared fields that values have had so far. */
  seenFields(): [string, Plan | undefined][] {
    return Array.from(this.fields, ([name, { plan }]) => [name, plan]);
  }

  private makeSlot(name: string): Slot {
    const declared = this.schema.fields?.().get(name);
    if (!declared) {
      const schema = entrySchema(this.schema, name);
      return (this.rest ??= new Slot(undefined, schema && planFor(schema, this.rules)));
    }
    const slot = new Slot(name, planFor(declared, this.fieldRules(name)));
    this.fields.set(name, slot);
    return slot;
  }

  /** The plan of a list's items. A merge patch replaces a list, so its items are whole. */
  item(): Plan {
    const { schema, rules } = this;
    return (this.items ??= planFor(
      itemSchema(schema),
      rules.mode === 'merge' ? { ...rules, mode: 'full' } : rules,
    ));
  }

  /** The plan of a value that only has to be JSON. */
  anything(): Plan {
    return planFor(anySchema, this.rules);
  }

  private fieldRules(name: string): Rules {
    // The metadata of a custom resource is decoded into the same Go type as any other.
    if (this.isResource && name === 'metadata') return { ...this.rules, custom: false };
    // The server enforces few of the rules that it publishes for the status of a built-in kind.
    const isBuiltInStatus =
      name === 'status' && !this.rules.custom && this.schema.fields?.().has('metadata');
    return isBuiltInStatus || this.drops?.(name) ? { ...this.rules, typesOnly: true } : this.rules;
  }
}

const plans = new Map<string, WeakMap<Schema, Plan>>();

/** The plan of a schema, shared by all values that are judged by the same rules. */
export function planFor(schema: Schema, rules: Rules): Plan {
  const key = rulesKey(rules);
  let bySchema = plans.get(key);
  if (!bySchema) plans.set(key, (bySchema = new WeakMap()));
  let plan = bySchema.get(schema);
  if (!plan) bySchema.set(schema, (plan = new Plan(schema, rules)));
  return plan;
}

/** The check of all that a schema asks of a value and of the values in it. */
function compileCheck(schema: Schema, rules: Rules): Check {
  const plan = planFor(schema, rules);
  return (value, run) => visit(plan, value, run, 0);
}

/** Adds a value's issues to the run. Paths and messages are made only for issues. */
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
  report(run, () => text, 'unsendable');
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
  let found = run.issues.length;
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
    if (run.issues.length === found) continue;
    nest(run, found, object, name);
    if (run.halted) return;
    found = run.issues.length;
  }
  if (slot === plan.start && !isData(object)) reportWrongType(plan, object, run);
  else runChecks(plan, object, run);
}

/** Adds the issues of one entry of an object, without placing them under its name. */
export function visitEntry(
  plan: Plan,
  name: string,
  value: unknown,
  run: Run,
  depth: number,
): void {
  if (value === undefined) return;
  const entry = plan.entry(name);
  if (!entry) visitUnknown(plan, name, value, run, depth);
  else if (value !== null || !entry.nullEntry) visit(entry, value, run, depth);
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
    const found = run.issues.length;
    visit(each, item, run, depth);
    if (run.issues.length === found) continue;
    nest(run, found, items, stepTo(plan.schema, item, index));
    if (run.halted) return;
  }
  runChecks(plan, items, run);
}
