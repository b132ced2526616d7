import {
  cloneJson,
  getEntry,
  isList,
  isObject,
  type JsonObject,
  setEntry,
} from '../internal/json.js';
import { objectMetaSchema } from '../schema/openapi/object-meta.js';
import { storedQuantity } from '../schema/quantity.js';
import type { Resource } from '../schema/resource.js';
import { entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { toTime } from '../schema/time.js';
import { isSecret } from '../validate/secrets.js';
import type { AnyObject } from './store.js';

// Built-in kinds and all metadata pass through Go structs. This is the part of that round trip
// that a schema tells; it does not say which fields are pointers.

function isEmptyCollection(schema: Schema, value: unknown): boolean {
  if (isList(value)) return value.length === 0;
  return schema.values !== undefined && isObject(value) && Object.keys(value).length === 0;
}

function zeroOf(schema: Schema): unknown {
  if (schema.type === 'string') return '';
  if (schema.type === 'quantity') return '0';
  return schema.type === 'object' ? {} : null;
}

/**
 * A copy of a value without unknown fields, nulls, and empty lists and maps.
 *
 * @param keepsFractions Go holds the fraction of a time until it stores the value.
 */
export function decodeGoValue(schema: Schema, value: unknown, keepsFractions = false): unknown {
  if (schema.type === 'any' || schema.open) return cloneJson(value);
  if (value === null) return zeroOf(schema);
  if (isList(value))
    return value.map((item) => decodeGoValue(itemSchema(schema), item, keepsFractions));
  if (!isObject(value)) return decodeScalar(schema, value, keepsFractions);
  const decoded: JsonObject = {};
  for (const [name, given] of Object.entries(value)) {
    const field = entrySchema(schema, name);
    if (!field || given === undefined || (given === null && !schema.values)) continue;
    const entry = decodeGoValue(field, given, keepsFractions);
    const isKept = schema.values !== undefined || schema.required?.includes(name) === true;
    if (isKept || !isEmptyCollection(field, entry)) setEntry(decoded, name, entry);
  }
  return decoded;
}

function decodeScalar(schema: Schema, value: unknown, keepsFractions: boolean): unknown {
  if (schema.type === 'quantity') return storedQuantity(value as string | number);
  if (schema.format !== 'time' || typeof value !== 'string') return value;
  const date = new Date(value);
  const isKept = Number.isNaN(date.getTime()) || (keepsFractions && date.getMilliseconds() > 0);
  return isKept ? value : toTime(date);
}

/** The fields that are structs rather than pointers wherever they lead down from a kind's root. */
const structNames = new Set([
  'jobTemplate',
  'loadBalancer',
  'metadata',
  'spec',
  'status',
  'strategy',
  'template',
  'updateStrategy',
]);

/** An object with what Go writes even when nobody sets it: `status: {}`, `containers: null`. */
export function withStructs(schema: Schema, object: JsonObject): JsonObject {
  const filled = { ...object };
  for (const name of schema.required ?? []) {
    if (schema.fields?.().get(name)?.type === 'list') filled[name] ??= null;
  }
  for (const name of structNames) {
    const field = schema.fields?.().get(name);
    const value = filled[name] ?? {};
    if (field?.fields && isObject(value)) filled[name] = withStructs(field, value);
  }
  return filled;
}

function withSecretData({ stringData, ...secret }: JsonObject): JsonObject {
  if (!isObject(stringData)) return secret;
  const data = isObject(secret.data) ? { ...secret.data } : {};
  for (const [key, text] of Object.entries(stringData)) {
    setEntry(data, key, Buffer.from(String(text)).toString('base64'));
  }
  return { ...secret, data };
}

/** A copy of an object of a built-in kind as it comes back out of Go. */
export function decodeBuiltIn(
  resource: Resource,
  object: JsonObject,
  keepsFractions: boolean,
): JsonObject {
  const { schema } = resource;
  const decoded = withStructs(schema, decodeGoValue(schema, object, keepsFractions) as JsonObject);
  return isSecret(resource) ? withSecretData(decoded) : decoded;
}

/**
 * Prunes and defaults a value of a custom resource.
 *
 * @param isApplied The outcome of an apply keeps its nulls, for validation to refuse, and its
 * metadata does not pass through Go until it is read back.
 */
function decodeCustom(schema: Schema, given: unknown, isApplied: boolean, isRoot = false): unknown {
  const isMissing = given === undefined || (given === null && !schema.nullable);
  const value = isMissing && schema.default !== undefined ? schema.default : given;
  if (isList(value)) return value.map((item) => decodeCustom(itemSchema(schema), item, isApplied));
  if (!isObject(value)) return value;
  const decoded: JsonObject = {};
  const declared = schema.fields?.();
  for (const name of new Set([...Object.keys(value), ...(declared?.keys() ?? [])])) {
    const field = entrySchema(schema, name);
    if (!field) continue;
    let entry = getEntry(value, name);
    if (name === 'metadata' && (isRoot || schema.embedded) && entry !== undefined) {
      entry = isApplied ? cloneJson(entry) : decodeGoValue(objectMetaSchema, entry);
    } else entry = decodeCustom(field, entry, isApplied);
    const isDeclared = declared?.has(name) === true || schema.values !== undefined;
    if (entry === null && isDeclared && !field.nullable && !isApplied) continue;
    if (entry !== undefined) setEntry(decoded, name, entry);
  }
  return decoded;
}

/** A copy of an object as the server reads it from a request's body or from etcd. */
export function decode(resource: Resource, object: JsonObject, isApplied = false): AnyObject {
  const { custom, schema } = resource;
  return (
    custom
      ? decodeCustom(schema, object, isApplied, true)
      : decodeBuiltIn(resource, object, isApplied)
  ) as AnyObject;
}
