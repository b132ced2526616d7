import { isList, isObject } from '../../src/internal/json.js';
import { itemSchema, requiredKeys, type Schema } from '../../src/schema/schema.js';
import type { Scope } from './descriptor.js';
import { literal, propertyName } from './literal.js';

/** Which of a struct's parallel types is meant. `stored` is `full` with a CRD's defaults filled in. */
export type Flavour = 'full' | 'stored' | 'apply';

const stringTypes = new Map([
  ['time', 'k.Time'],
  ['micro-time', 'k.MicroTime'],
  ['byte', 'k.Base64'],
]);

/** A JSON value as the type that has only that value. */
function literalType(value: unknown): string {
  if (isList(value)) return `[${value.map(literalType).join(', ')}]`;
  if (!isObject(value)) return typeof value === 'bigint' ? 'number' : literal(value);
  const members = Object.keys(value)
    .sort()
    .map((key) => `${propertyName(key)}: ${literalType(value[key])}`);
  return `{ ${members.join('; ') || '[key: string]: never'} }`;
}

/** The type of what an object holds beside its declared fields, if it may hold anything. */
export function restType(schema: Schema, flavour: Flavour, scope: Scope): string | undefined {
  const hasFields = Boolean(schema.fields?.().size);
  if (schema.values && !hasFields) return typeText(schema.values, flavour, scope);
  if (schema.values ?? schema.open) return 'unknown';
  return hasFields ? undefined : 'never';
}

/** The members that make some fields of an `Apply*` type required: `{ name: string }`. */
export function keyMembers(item: Schema, keys: Iterable<string>, scope: Scope): string[] {
  return [...keys].map((key) => {
    const field = item.fields?.().get(key);
    return `${propertyName(key)}: ${field ? typeText(field, 'apply', scope) : 'unknown'}`;
  });
}

/** The type of a list's items. In an apply configuration, they must have their required keys. */
export function withKeys(list: Schema, item: string, scope: Scope): string {
  const keys = keyMembers(itemSchema(list), requiredKeys(list), scope);
  if (keys.length === 0) return item;
  return `${item.includes('|') ? `(${item})` : item} & { ${keys.join('; ')} }`;
}

/** A type in parentheses, unless it is plainly one term. Babel cannot parse `-1[]`. */
export function grouped(text: string): string {
  return /[|&]|^readonly |^-/.test(text) ? `(${text})` : text;
}

/** A type as it stands inside a literal, where the compiler then explains a stray builder. */
export function inLiteral(schema: Schema, text: string, flavour: Flavour, scope: Scope): string {
  return flavour === 'apply' && scope.structOf(schema) ? `k.NotBuilder & ${text}` : text;
}

/** A schema's type, leaving aside that it may be null. */
export function valueText(schema: Schema, flavour: Flavour, scope: Scope): string {
  const struct = scope.structOf(schema);
  if (struct) {
    const { name, stored = name } = struct;
    return scope.qualify(struct, { full: name, stored, apply: `Apply${name}` }[flavour]);
  }
  if (schema.type === 'list') {
    const item = typeText(itemSchema(schema), flavour, scope);
    if (flavour !== 'apply') return `${grouped(item)}[]`;
    return `readonly ${grouped(withKeys(schema, item, scope))}[]`;
  }
  if (schema.type === 'object') {
    return `{ [key: string]: ${restType(schema, flavour, scope) ?? 'unknown'} }`;
  }
  const members = schema.enum?.filter((member) => member !== null).map(literalType);
  if (members?.length) return [...new Set(members)].join(' | ');
  switch (schema.type) {
    case 'any':
      return (
        schema
          .alternatives?.()
          .map((other) => typeText(other, flavour, scope))
          .join(' | ') ?? 'unknown'
      );
    case 'string':
      return stringTypes.get(schema.format ?? '') ?? 'string';
    case 'quantity':
      return flavour === 'apply' ? 'k.Quantity | number' : 'k.Quantity';
    case 'int-or-string':
      return 'k.IntOrString';
    case 'boolean':
      return 'boolean';
    default:
      return 'number';
  }
}

/** A type that may also be `null` or `undefined`. */
export function orElse(text: string, other: 'null' | 'undefined' | false | undefined): string {
  return other && text !== 'unknown' ? `${text} | ${other}` : text;
}

/** A schema's type as TypeScript. */
export function typeText(schema: Schema, flavour: Flavour, scope: Scope): string {
  const text = inLiteral(schema, valueText(schema, flavour, scope), flavour, scope);
  return orElse(text, schema.nullable && 'null');
}
