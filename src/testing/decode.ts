import {
  cloneJson,
  getEntry,
  isList,
  isObject,
  type JsonObject,
  setEntry,
} from '../internal/json.js';
import { isSecret } from '../internal/secrets.js';
import { objectMetaSchema } from '../schema/openapi/object-meta.js';
import type { Resource } from '../schema/resource.js';
import { entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { hasDefaults } from './defaults.js';
import { addStructs, decodeGoValue, encodeZeros, visitStructs } from './go-types.js';
import type { AnyObject } from './store.js';

function withSecretData({ stringData, ...secret }: JsonObject): JsonObject {
  if (!isObject(stringData)) return secret;
  const data = isObject(secret.data) ? { ...secret.data } : {};
  for (const [key, text] of Object.entries(stringData)) {
    setEntry(data, key, Buffer.from(String(text)).toString('base64'));
  }
  return { ...secret, data };
}

/** A copy of an object of a built-in kind as it comes back out of Go, before its defaults. */
function decodeBuiltIn(
  resource: Resource,
  object: JsonObject,
  keepsFractions: boolean,
): JsonObject {
  const { schema, kind } = resource;
  const decoded = decodeGoValue(schema, object, keepsFractions) as JsonObject;
  if (hasDefaults(resource)) visitStructs(schema, decoded, kind, encodeZeros);
  else addStructs(schema, decoded);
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

/** What a create is compared with to find the fields that it sets. */
export function blankObject(resource: Resource): AnyObject {
  const blank = { apiVersion: resource.apiVersion, kind: resource.kind, metadata: {} };
  return resource.custom ? blank : decode(resource, blank);
}
