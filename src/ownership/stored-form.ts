import { equalJson, getEntry, isList, isObject, type JsonObject } from '../internal/json.js';
import { parseQuantity, storedQuantity } from '../schema/quantity.js';
import type { Resource } from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import type { Difference } from './differences.js';

/**
 * What may account for a difference. `schema` is certain. `crd-defaults` adds the defaults of a CRD,
 * which may have changed since its schema was read. `go-types` adds what Go's types commonly do and
 * no schema records: dropping zero values, defaulting the fields of a struct, rounding a quantity.
 */
export type Explanation = 'schema' | 'crd-defaults' | 'go-types';

interface Comparison {
  readonly goTyped: boolean;
  readonly explanation: Explanation;
}

/** Whether a path is decoded into Go types, as are built-in kinds and all root metadata. */
export function isGoTyped(resource: Resource, { path }: Difference): boolean {
  return !resource.custom || path[0] === 'metadata';
}

function isSameSecond(sent: unknown, stored: unknown): boolean {
  if (typeof sent !== 'string' || typeof stored !== 'string') return false;
  return Math.floor(Date.parse(sent) / 1000) * 1000 === Date.parse(stored);
}

/** The amounts in a list of resources are rounded up to thousandths. */
function roundedUp(quantity: string): string | undefined {
  const parsed = parseQuantity(storedQuantity(quantity));
  if (!parsed || parsed.exponent >= -3) return undefined;
  const unit = 10n ** BigInt(-3 - parsed.exponent);
  return storedQuantity(`${(parsed.digits + unit - 1n) / unit}m`);
}

/**
 * Go drops null, and empty lists and maps, wherever they are. It keeps `false`, `0` and `""` in a
 * pointer, and schemas do not say which fields are pointers.
 */
function isDropped(schema: Schema, sent: unknown, mayGuess: boolean): boolean {
  if (sent === null) return true;
  if (schema.type === 'list') return equalJson(sent, []);
  if (equalJson(sent, {})) return mayGuess || schema.values !== undefined;
  return mayGuess && !sent;
}

function entriesMatch(
  schema: Schema,
  sent: JsonObject,
  stored: JsonObject,
  comparison: Comparison,
): boolean {
  const { goTyped, explanation } = comparison;
  return [...new Set([...Object.keys(sent), ...Object.keys(stored)])].every((name) => {
    const entry = entrySchema(schema, name) ?? anySchema;
    let given = getEntry(sent, name);
    if (given === undefined && goTyped && explanation === 'go-types' && schema.fields) return true;
    if (given === undefined && (goTyped || explanation === 'crd-defaults')) given = entry.default;
    return matches(entry, given, getEntry(stored, name), comparison);
  });
}

function matches(schema: Schema, sent: unknown, stored: unknown, comparison: Comparison): boolean {
  if (sent === stored) return true;
  if (isObject(sent) && isObject(stored)) return entriesMatch(schema, sent, stored, comparison);
  if (isList(sent) && isList(stored)) {
    return (
      sent.length === stored.length &&
      sent.every((item, index) => matches(itemSchema(schema), item, stored[index], comparison))
    );
  }
  if (!comparison.goTyped || schema.type === 'any') return false;
  const mayGuess = comparison.explanation === 'go-types';
  if (stored === undefined) return isDropped(schema, sent, mayGuess);
  if (sent === null || sent === undefined) return mayGuess && sent === null;
  if (schema.type !== 'quantity') return schema.format === 'time' && isSameSecond(sent, stored);
  const quantity = sent as string;
  return storedQuantity(quantity) === stored || (mayGuess && roundedUp(quantity) === stored);
}

/** Whether the stored value is what the server makes of the sent one. */
export function isStoredForm(
  resource: Resource,
  difference: Difference,
  explanation: Explanation = 'crd-defaults',
): boolean {
  const { schema, sent, stored } = difference;
  return matches(schema, sent, stored, { goTyped: isGoTyped(resource, difference), explanation });
}
