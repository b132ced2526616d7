import { isList, isObject, type JsonObject, setEntry } from '../internal/json.js';
import { itemSchema, type Schema } from '../schema/schema.js';
import type { Mode } from './run.js';

const defaulted = new WeakMap<object, string[]>();

/** The fields that have defaults. Kept, so that a small value of a wide type stays cheap. */
function defaultedNames(fields: ReadonlyMap<string, Schema>): string[] {
  let names = defaulted.get(fields);
  if (!names) {
    names = [...fields.keys()].filter((name) => fields.get(name)?.default !== undefined);
    defaulted.set(fields, names);
  }
  return names;
}

/**
 * A custom resource's value as the server validates it: without the nulls that it prunes, and with
 * defaults. A partial value gets no defaults, since the stored object may have those fields. What
 * needs no change is shared with the given value.
 */
export function asStored(schema: Schema, value: unknown, mode: Mode): unknown {
  if (schema.type === 'any' || typeof value !== 'object') return value;
  if (isList(value)) {
    const items = itemSchema(schema);
    const itemMode = mode === 'merge' ? 'full' : mode;
    const stored = value.map((item) => storedEntry(items, item, itemMode) ?? null);
    return stored.every((item, index) => item === value[index]) ? value : stored;
  }
  if (!isObject(value)) return value;
  const fields = schema.fields?.();
  let copy: JsonObject | undefined;
  for (const name of Object.keys(value)) {
    const given = value[name];
    if (typeof given !== 'object' && given !== undefined) continue;
    const entry = storedEntry(fields?.get(name) ?? schema.values, given, mode);
    if (entry === undefined) delete (copy ??= { ...value })[name];
    else if (entry !== given) setEntry((copy ??= { ...value }), name, entry);
  }
  if (!fields || mode !== 'full') return copy ?? value;
  for (const name of defaultedNames(fields)) {
    if (Object.hasOwn(value, name)) continue;
    setEntry((copy ??= { ...value }), name, storedEntry(fields.get(name), undefined, mode));
  }
  return copy ?? value;
}

function storedEntry(schema: Schema | undefined, value: unknown, mode: Mode): unknown {
  if (value === null && (mode === 'merge' || mode === 'partial')) return undefined;
  if (!schema || (value === null && schema.nullable)) return value;
  const given = value ?? (mode === 'full' ? schema.default : undefined);
  return given === undefined ? undefined : asStored(schema, given, mode);
}
