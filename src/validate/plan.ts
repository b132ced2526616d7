import {
  anySchema,
  entrySchema,
  itemSchema,
  type Schema,
  type SchemaType,
} from '../schema/schema.js';
import { compileChecks } from './checks.js';
import { isGranular, type Rules, rulesKey } from './rules.js';
import type { Check } from './run.js';

function allowsNullEntry(schema: Schema, { mode, custom, dropped, branch }: Rules): boolean {
  // Go reads null as the zero value, a create prunes it, and a patch deletes with it.
  if (!custom || dropped || branch || mode !== 'apply') return true;
  return storesNull(schema) || isGranular(schema);
}

/** Whether a null in a custom resource is kept, or is replaced by a default. */
function storesNull(schema: Schema): boolean {
  return schema.nullable === true || schema.default !== undefined || schema.type === 'any';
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
  /** Any string will do. Most values end here. */
  readonly takesAnyString: boolean;
  readonly nullEntry: boolean;
  readonly nullItem: boolean;
  /** The entry names last seen at each position, with their plans: objects repeat their order. */
  readonly recentNames: string[] = [];
  readonly recentPlans: (Plan | undefined)[] = [];
  private readonly fields = new Map<string, Plan>();
  private rest: Plan | undefined = undefined;
  private items: Plan | undefined = undefined;
  private readonly drops: ((name: string) => boolean) | undefined;
  private readonly isResource: boolean;

  /** @param drops Given for the root of a kind: the top-level fields that the server drops. */
  constructor(schema: Schema, rules: Rules, drops?: (name: string) => boolean) {
    this.schema = schema;
    this.rules = rules;
    this.type = schema.type;
    this.drops = drops;
    this.isResource = drops !== undefined || schema.embedded === true;
    this.checks = compileChecks(schema, rules, planFor);
    this.takesAnyString =
      this.checks.length === 0 && ['string', 'int-or-string', 'any'].includes(schema.type);
    this.nullEntry = allowsNullEntry(schema, rules);
    this.nullItem = !rules.custom || !!rules.dropped || !!rules.branch || storesNull(schema);
  }

  /** The plan of an object's entry, or `undefined` when the object may not hold that entry. */
  entry(name: string): Plan | undefined {
    const known = this.fields.get(name);
    if (known) return known;
    const declared = this.schema.fields?.().get(name);
    if (declared) {
      const plan = planFor(declared, this.fieldRules(name));
      this.fields.set(name, plan);
      return plan;
    }
    if (this.rest) return this.rest;
    const schema = entrySchema(this.schema, name);
    return (this.rest = schema && planFor(schema, this.rules));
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
    return this.drops?.(name) ? { ...this.rules, dropped: true } : this.rules;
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
