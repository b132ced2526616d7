import { isList } from '../../internal/json.js';
import { lazy } from '../../internal/lazy.js';
import { entrySchema, itemSchema, type Schema } from '../../schema/schema.js';
import { refusalOf, type ThrowIssue } from '../input.js';
import type { MergeKeys } from '../patch-types.js';
import type { KeyedSchema } from './lists.js';

/** A field's name, bare or in the quoted form of messages: `spec.groups["a.b"].rules`. */
const nameInPath = /\["((?:[^"\\]|\\["\\])*)"\]|([^.[\]]+)/g;

function keyed(schema: Schema, keys: readonly string[], refuse: ThrowIssue): KeyedSchema {
  if (schema.type !== 'list' && schema.type !== 'any') refuse([], 'this is not a list');
  const missing = keys.find((key) => !entrySchema(itemSchema(schema), key));
  if (missing !== undefined) refuse([], `the items of this list have no field "${missing}"`);
  const isScalar = ({ type }: Schema): boolean => type !== 'object' && type !== 'list';
  if (!keys.every((key) => isScalar(entrySchema(itemSchema(schema), key) ?? schema))) {
    refuse([], 'a key must be a string, a number or a boolean');
  }
  return { ...schema, mergeKeys: keys };
}

function withKeys(
  schema: Schema,
  names: readonly string[],
  keys: readonly string[],
  refuse: ThrowIssue,
): Schema {
  const [name, ...rest] = names;
  if (name === undefined) return keyed(schema, keys, refuse);
  const inItems = (): Schema => withKeys(itemSchema(schema), names, keys, refuse);
  if (schema.type === 'list') return { ...schema, items: inItems() };
  const entry = entrySchema(schema, name) ?? refuse([], `there is no field "${name}"`);
  const changed = withKeys(entry, rest, keys, refuse);
  const fields = lazy(() => new Map(schema.fields?.()).set(name, changed));
  // A value of unknown type is taken for a list once it has merge keys of its own.
  return { ...schema, fields, ...((schema as KeyedSchema).mergeKeys && { items: inItems() }) };
}

/** A copy of a schema in which the given lists merge by the given keys. */
export function withMergeKeys(schema: Schema, mergeKeys: MergeKeys = {}): Schema {
  const outerFirst = Object.entries(mergeKeys).sort(([a], [b]) => a.length - b.length);
  return outerFirst.reduce((result, [path, key]) => {
    const refuse = refusalOf(`merge key for ${path}`);
    const keys: unknown[] = isList(key) ? key : [key];
    if (keys.length === 0 || keys.some((name) => typeof name !== 'string' || name === '')) {
      refuse([], "expected a field's name or a list of names");
    }
    const names = [...path.matchAll(nameInPath)].map(
      ([, quoted, bare]) => bare ?? (quoted ?? '').replace(/\\(.)/g, '$1'),
    );
    return withKeys(result, names, keys as string[], refuse);
  }, schema);
}
