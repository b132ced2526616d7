import { equalJson } from '../../src/internal/json.js';
import * as scalars from '../../src/schema/scalars.js';
import type { Schema } from '../../src/schema/schema.js';
import { isDeprecated } from './docs.js';
import { literal, objectLiteral, quote } from './literal.js';
import { fieldsOf, type Struct, type StructLookup } from './struct.js';

/** What printing needs to know of the module that it prints into. */
export interface Scope {
  readonly structOf: StructLookup;
  /** How the module spells a name that a struct's module declares. */
  qualify(struct: Struct, name: string): string;
  /** Notes that the module needs the pattern engine. */
  usePattern(): void;
  /** Set while shapes are compared. Objects that differ only in CEL rules share one type. */
  readonly omitsValidations?: boolean;
}

type Entry = [rule: string, code: string];

/** The rules that belong to the field that holds a type, and not to the type. */
const siteRules = new Set<keyof Schema>(['nullable', 'default', 'patchStrategy', 'patchKey']);

const dataRules = new Set<keyof Schema>([
  'required',
  'atomic',
  'open',
  'typeless',
  'embedded',
  'listType',
  'keys',
  'keyDefaults',
  'enum',
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
  'minLength',
  'maxLength',
  'minItems',
  'maxItems',
  'minProperties',
  'maxProperties',
]);

const scalarNames = new Map(
  Object.entries(scalars).map(([name, { type, format }]) => [`${type} ${format ?? ''}`, name]),
);

function dataEntries(schema: Schema, rules: ReadonlySet<string>): Entry[] {
  const set = Object.keys(schema).filter((rule) => rules.has(rule)) as (keyof Schema)[];
  return set.sort().map((rule) => [rule, literal(schema[rule])]);
}

/** Code that evaluates to a schema, where a descriptor may also be a builder function. */
function schemaCode(schema: Schema, scope: Scope): string {
  const code = descriptor(schema, scope);
  return scope.structOf(schema) && !code.startsWith('k.') ? `k.refine(${code})` : code;
}

function branchEntries(schema: Schema, scope: Scope): Entry[] {
  const entries: Entry[] = [];
  for (const keyword of ['allOf', 'anyOf', 'oneOf'] as const) {
    const branches = schema[keyword]?.map((branch) => schemaCode(branch, scope));
    if (branches) entries.push([keyword, `[${branches.join(', ')}]`]);
  }
  if (schema.not) entries.push(['not', schemaCode(schema.not, scope)]);
  return entries;
}

/** A type's own rules, apart from its fields, items and values. */
function ruleEntries(schema: Schema, scope: Scope): Entry[] {
  const entries = dataEntries(schema, dataRules);
  if (schema.pattern) {
    scope.usePattern();
    entries.push(['pattern', `pattern(${quote(schema.pattern.source)})`]);
  }
  if (schema.validations && !scope.omitsValidations) {
    entries.push(['validations', literal(schema.validations)]);
  }
  return [...entries, ...branchEntries(schema, scope)];
}

/** Whether two schemas of one shape have the same CEL rules at every depth. */
function sameValidations(left: Schema, right: Schema): boolean {
  if (left === right) return true;
  if (!equalJson(left.validations, right.validations)) return false;
  const others = unnamedChildren(right);
  return unnamedChildren(left).every((child, index) => {
    const other = others[index];
    return other !== undefined && sameValidations(child, other);
  });
}

function unnamedChildren(schema: Schema): Schema[] {
  const { items, values, not, allOf = [], anyOf = [], oneOf = [] } = schema;
  const fields = schema.definition ? [] : (schema.fields?.().values() ?? []);
  return [...fields, items, values, not, ...allOf, ...anyOf, ...oneOf].filter(
    (child) => child !== undefined,
  );
}

/** What a field must say for itself where its CEL rules are not those of the type that it shares. */
function validationOverrides(schema: Schema, shared: Schema, scope: Scope): Entry[] {
  if (scope.omitsValidations || schema.definition || sameValidations(schema, shared)) return [];
  const entries: Entry[] = [['fields', `k.fields(${fieldsCode(schema, scope, false)})`]];
  if (schema.values) entries.push(['values', schemaCode(schema.values, scope)]);
  if (schema.validations ?? shared.validations) {
    entries.push(['validations', literal(schema.validations ?? [])]);
  }
  return [...entries, ...branchEntries(schema, scope)];
}

function call(name: string, first: string, rules: Entry[]): string {
  if (rules.length > 0) return `k.${name}(${first}, ${objectLiteral(rules)})`;
  return name === 'refine' ? first : `k.${name}(${first})`;
}

/** The code that describes the type of a field, an item or a branch. */
function descriptor(schema: Schema, scope: Scope, extra: Entry[] = []): string {
  const site = [...dataEntries(schema, siteRules), ...extra];
  const struct = scope.structOf(schema);
  if (struct) {
    const atomic = Boolean(schema.atomic);
    if (atomic !== Boolean(struct.schema.atomic)) site.push(['atomic', String(atomic)]);
    // A CRD may restrict the name in its `metadata`, which is a named type.
    if (schema.definition && schema.allOf !== struct.schema.allOf) {
      site.push(...branchEntries(schema, scope));
    }
    site.push(...validationOverrides(schema, struct.schema, scope));
    return call('refine', scope.qualify(struct, `Apply${struct.name}`), site);
  }

  const { type, format, fields, items, values } = schema;
  const rules = [...ruleEntries(schema, scope), ...site];
  const scalar = scalarNames.get(`${type} ${format ?? ''}`);
  if (!scalar && format) rules.unshift(['format', quote(format)]);
  if (type === 'list' && items) return call('list', descriptor(items, scope), rules);
  if (type === 'object' && values && !fields) return call('map', descriptor(values, scope), rules);
  if (fields) rules.push(['fields', `k.fields(${fieldsCode(schema, scope, false)})`]);
  if (items) rules.push(['items', schemaCode(items, scope)]);
  if (values) rules.push(['values', schemaCode(values, scope)]);
  const base = scalar ?? scalarNames.get(`${type} `);
  if (base) return call('refine', `k.${base}`, rules);
  return objectLiteral([['type', quote(type)], ...rules]);
}

/** The mark of a deprecated field or kind, from which `compare` knows it in a bundled version. */
export function deprecation(schema: Schema): Entry[] {
  return isDeprecated(schema) ? [['deprecated', 'true']] : [];
}

function fieldsCode(schema: Schema, scope: Scope, multiline: boolean): string {
  const entries = fieldsOf(schema).map(([name, field]): Entry => {
    const code = descriptor(field, scope, deprecation(field));
    // The compiler would type a literal under `toString` by the method of that name.
    return [name, code.startsWith('{') && name in Object.prototype ? `k.refine(${code})` : code];
  });
  return `() => (${objectLiteral(entries, multiline)})`;
}

/**
 * The arguments that describe a struct: its fields, then its rules if it has any.
 */
export function structArguments(schema: Schema, scope: Scope, extra: Entry[] = []): string {
  const rules = ruleEntries(schema, scope);
  if (schema.values) rules.push(['values', schemaCode(schema.values, scope)]);
  rules.push(...extra);
  const fields = fieldsCode(schema, scope, true);
  return rules.length > 0 ? `${fields}, () => (${objectLiteral(rules)})` : fields;
}
