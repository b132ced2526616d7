import { equalJson, getEntry, isList, isObject, type JsonObject } from '../internal/json.js';
import { storedQuantity } from '../schema/quantity.js';
import type { Resource } from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import type { Difference } from './differences.js';
import { isGoTyped } from './receipt.js';

function isSameSecond(sent: unknown, stored: unknown): boolean {
  if (typeof sent !== 'string' || typeof stored !== 'string') return false;
  return Math.floor(Date.parse(sent) / 1000) * 1000 === Date.parse(stored);
}

/**
 * Go drops null, and empty lists and maps, wherever they are. It keeps `false`, `0` and `""` in a
 * pointer, and schemas do not say which fields are pointers, so only a receipt explains those.
 */
function isAlwaysDropped(schema: Schema, sent: unknown): boolean {
  if (sent === null) return true;
  if (schema.type === 'list') return equalJson(sent, []);
  return schema.values !== undefined && equalJson(sent, {});
}

function entriesMatch(
  schema: Schema,
  sent: JsonObject,
  stored: JsonObject,
  goTyped: boolean,
): boolean {
  return [...new Set([...Object.keys(sent), ...Object.keys(stored)])].every((name) => {
    const entry = entrySchema(schema, name) ?? anySchema;
    const given = getEntry(sent, name);
    return matches(
      entry,
      given === undefined ? entry.default : given,
      getEntry(stored, name),
      goTyped,
    );
  });
}

function matches(schema: Schema, sent: unknown, stored: unknown, goTyped: boolean): boolean {
  if (sent === stored) return true;
  if (isObject(sent) && isObject(stored)) return entriesMatch(schema, sent, stored, goTyped);
  if (isList(sent) && isList(stored)) {
    return (
      sent.length === stored.length &&
      sent.every((item, index) => matches(itemSchema(schema), item, stored[index], goTyped))
    );
  }
  if (!goTyped || schema.type === 'any') return false;
  if (stored === undefined) return isAlwaysDropped(schema, sent);
  if (schema.type === 'quantity')
    return sent !== null && sent !== undefined && storedQuantity(sent as string) === stored;
  return schema.format === 'time' && isSameSecond(sent, stored);
}

/** Whether the schema alone shows that the stored value is what the server makes of the sent one. */
export function isStoredForm(resource: Resource, difference: Difference): boolean {
  const { schema, sent, stored } = difference;
  return matches(schema, sent, stored, isGoTyped(resource, difference));
}
