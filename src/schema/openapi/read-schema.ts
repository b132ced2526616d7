import { readPattern } from '#read-pattern';
import { extendPath } from '../../fieldpath/path.js';
import { getEntry, isObject, type JsonObject, setEntry } from '../../internal/json.js';
import { lazy } from '../../internal/lazy.js';
import { anySchema, type Schema, type SchemaType, type ValidationRule } from '../schema.js';
import type { WarningHandler } from './api-model.js';
import { resourceFields } from './object-meta.js';
import { referenceOf, sanitizeSchema, type SourceSchema } from './source-schema.js';

const bounds = [
  'minimum',
  'maximum',
  'multipleOf',
  'minLength',
  'maxLength',
  'minItems',
  'maxItems',
  'minProperties',
  'maxProperties',
] as const;
type Bound = (typeof bounds)[number];
const boundKeywords = new Set<string>(bounds);

/** Adds the constraints of a schema that hold no further schemas. */
function readLimits(
  draft: Draft,
  source: SourceSchema,
  location: SchemaLocation,
  reading: Reading,
): void {
  for (const keyword in source) {
    if (!boundKeywords.has(keyword)) continue;
    // A bound such as 2^63-1 arrives as a bigint; the server holds it as a float too.
    const bound = source[keyword as Bound] as number | bigint | undefined;
    if (bound !== undefined) draft[keyword as Bound] = Number(bound);
  }
  if (source.exclusiveMinimum) draft.exclusiveMinimum = true;
  if (source.exclusiveMaximum) draft.exclusiveMaximum = true;
  if (source.enum?.length) draft.enum = source.enum;
  if (source.required?.length) draft.required = [...new Set(source.required)].sort();
  if (!source.pattern) return;
  const checked = readPattern(source.pattern);
  if (checked) draft.pattern = checked;
  else {
    const message = 'the pattern is ignored, since it is not a regular expression in Go syntax';
    warnAt(location, reading, message);
  }
}

/** Without one of its patterns a schema matches more, so `not` and `oneOf` would refuse too much. */
function hasUnreadPattern(source: unknown): boolean {
  if (typeof source !== 'object' || source === null) return false;
  const { pattern } = source as { pattern?: unknown };
  if (typeof pattern === 'string' && pattern && !readPattern(pattern)) return true;
  return Object.values(source).some(hasUnreadPattern);
}

/** What a schema is read within. */
export interface Reading {
  /** Whether the schema is a CRD's, whose defaults and null rules can be taken at their word. */
  readonly custom: boolean;
  /** OpenAPI v2 drops the defaults and nulls on which CEL rules rely, so its rules are not kept. */
  readonly ignoresValidations?: boolean;
  /** A named type of the same document. */
  resolve(id: string): { schema: Schema; source: SourceSchema } | undefined;
  readonly warn: WarningHandler;
}

type Draft = { -readonly [Key in keyof Schema]: Schema[Key] };

/** Where a schema is. A branch of a combinator has no type of its own, and that is not odd. */
interface SchemaLocation {
  /** Only a warning needs it. */
  readonly path: () => string;
  readonly branch: boolean;
}

function atField({ path, branch }: SchemaLocation, name: string): SchemaLocation {
  return { path: () => extendPath(path(), name), branch };
}

function below({ path, branch }: SchemaLocation, step: string): SchemaLocation {
  return { path: () => path() + step, branch };
}

function warnAt({ path }: SchemaLocation, { warn }: Reading, message: string): void {
  warn(`${path()}: ${message}`);
}

function typeOf(source: SourceSchema, { custom }: Reading): SchemaType {
  // In a CRD that format means nothing, and a string that has it stays a string.
  if (source['x-kubernetes-int-or-string'] || (!custom && source.format === 'int-or-string')) {
    return 'int-or-string';
  }
  if (source.type) return source.type === 'array' ? 'list' : source.type;
  if (source.properties ?? source.additionalProperties) return 'object';
  return source.items ? 'list' : 'any';
}

function readFields(
  properties: JsonObject,
  location: SchemaLocation,
  reading: Reading,
): Map<string, Schema> {
  // Sorted, as the server publishes them, so that a file and a cluster give one result.
  const fields = new Map<string, Schema>();
  for (const name of Object.keys(properties).sort()) {
    fields.set(name, readNode(properties[name], atField(location, name), reading));
  }
  return fields;
}

/** What a CRD asks of `metadata`: CEL rules, and limits on `name` and `generateName`. */
function readMetadataRules(
  metadata: unknown,
  location: SchemaLocation,
  reading: Reading,
): Schema | undefined {
  if (!isObject(metadata)) return undefined;
  const { properties, 'x-kubernetes-validations': validations } = metadata;
  const restricted = Object.entries(isObject(properties) ? properties : {}).filter(
    ([name, field]) =>
      (name === 'name' || name === 'generateName') &&
      Object.keys(field ?? {}).some((keyword) => keyword !== 'type' && keyword !== 'description'),
  );
  if (restricted.length === 0 && !validations) return undefined;
  return readNode(
    { properties: Object.fromEntries(restricted), 'x-kubernetes-validations': validations ?? null },
    { ...atField(location, 'metadata'), branch: true },
    reading,
  );
}

/** The fields of a custom or embedded resource, from its `properties`. */
export function readResourceFields(
  { metadata, ...properties }: JsonObject,
  location: SchemaLocation,
  reading: Reading,
): Map<string, Schema> {
  const declared = readFields(properties, location, reading);
  return resourceFields(declared, readMetadataRules(metadata, location, reading));
}

function readObject(
  draft: Draft,
  source: SourceSchema,
  location: SchemaLocation,
  reading: Reading,
): void {
  const { additionalProperties: values, properties = {} } = source;
  if (source['x-kubernetes-embedded-resource']) {
    draft.embedded = true;
    draft.required = [...new Set([...(draft.required ?? []), 'apiVersion', 'kind'])].sort();
    draft.fields = lazy(() => readResourceFields(properties, location, reading));
  } else if (Object.keys(properties).length > 0) {
    draft.fields = lazy(() => readFields(properties, location, reading));
  }
  if (isObject(values)) draft.values = readNode(values, below(location, '.*'), reading);
  else if (values ?? source['x-kubernetes-preserve-unknown-fields']) draft.open = true;
}

/** Apply follows the list type. Where a built-in list has none, it follows the patch strategy. */
function readListType(
  draft: Draft,
  source: SourceSchema,
  location: SchemaLocation,
  reading: Reading,
): void {
  const patchKey = source['x-kubernetes-patch-merge-key'];
  const merged = !reading.custom && source['x-kubernetes-patch-strategy']?.includes('merge');
  const listType = source['x-kubernetes-list-type'] ?? (merged && (patchKey ? 'map' : 'set'));
  if (listType === 'set') draft.listType = 'set';
  if (listType !== 'map') return;

  const keys = source['x-kubernetes-list-map-keys'] ?? (patchKey ? [patchKey] : []);
  const written = sanitizeSchema(source.items, () => undefined);
  const item = reading.resolve(referenceOf(written) ?? '')?.source ?? written;
  const fields = keys.map((key) => getEntry(item.properties ?? {}, key));
  if (keys.length === 0 || !fields.every(isObject)) {
    warnAt(location, reading, 'the list is taken as atomic, since its items lack its keys');
    return;
  }
  draft.listType = 'map';
  draft.keys = keys;
  let keyDefaults: JsonObject | undefined;
  keys.forEach((key, index) => {
    const value = fields[index]?.default;
    // A key is a scalar, and a null default is none.
    if (value === undefined || typeof value === 'object') return;
    // The default that a built-in publishes for a required key is only Go's zero value.
    if (reading.custom || !item.required?.includes(key)) {
      setEntry((keyDefaults ??= {}), key, value);
    }
  });
  if (keyDefaults) draft.keyDefaults = keyDefaults;
}

function readList(
  draft: Draft,
  source: SourceSchema,
  location: SchemaLocation,
  reading: Reading,
): void {
  if (!source.items) return;
  // The server keeps the unknown fields of the items of such a list.
  const items = source['x-kubernetes-preserve-unknown-fields']
    ? { ...source.items, 'x-kubernetes-preserve-unknown-fields': true }
    : source.items;
  draft.items = readNode(items, below(location, '[]'), reading);
  readListType(draft, source, location, reading);
}

/** The two branches that spell out int-or-string, which the server adds where a CRD has none. */
function spellsIntOrString(branches: readonly SourceSchema[] | undefined): boolean {
  return branches?.length === 2 && branches.every(({ type }) => type !== undefined);
}

function readBranches(
  draft: Draft,
  source: SourceSchema,
  location: SchemaLocation,
  reading: Reading,
): void {
  const read = (branch: SourceSchema): Schema =>
    readNode(branch, { ...location, branch: true }, reading);
  const spelled = (branches: SourceSchema[] | undefined): boolean =>
    draft.type === 'int-or-string' && spellsIntOrString(branches);
  for (const keyword of ['allOf', 'anyOf', 'oneOf'] as const) {
    const branches = source[keyword]?.filter(({ anyOf }) => !spelled(anyOf));
    if (branches?.length && !spelled(branches)) draft[keyword] = branches.map(read);
  }
  if (source.not && !hasUnreadPattern(source.not)) draft.not = read(source.not);
  if (hasUnreadPattern(source.oneOf)) delete draft.oneOf;
}

function readShape(source: SourceSchema, location: SchemaLocation, reading: Reading): Draft {
  const draft: Draft = { type: typeOf(source, reading) };
  readLimits(draft, source, location, reading);
  if (source.format && draft.type !== 'int-or-string') draft.format = source.format;
  if (draft.type === 'object') readObject(draft, source, location, reading);
  if (draft.type === 'list') readList(draft, source, location, reading);
  if (source.allOf ?? source.anyOf ?? source.oneOf ?? source.not)
    readBranches(draft, source, location, reading);
  if (source.type ?? draft.type === 'int-or-string') return draft;
  if (location.branch) draft.type = 'any';
  else if (!source['x-kubernetes-preserve-unknown-fields']) {
    const taken = draft.type === 'any' ? 'any value' : `type ${draft.type}`;
    warnAt(location, reading, `the schema has no type, so it is taken as ${taken}`);
  } else if (draft.type !== 'any') return { ...draft, typeless: true, open: true };
  return draft;
}

function readReference(id: string, location: SchemaLocation, reading: Reading): Draft {
  const target = reading.resolve(id);
  if (!target) warnAt(location, reading, `${id} cannot be resolved, so any value is allowed`);
  const { description, ...shape } = target?.schema ?? anySchema;
  return shape;
}

function readValidation(source: JsonObject): ValidationRule {
  const rule: JsonObject = {};
  for (const name of ['rule', 'message', 'messageExpression', 'fieldPath', 'reason']) {
    if (typeof source[name] === 'string' && source[name] !== '') rule[name] = source[name];
  }
  if (source.optionalOldSelf === true) rule.optionalOldSelf = true;
  return { rule: '', ...rule };
}

function readNode(value: unknown, location: SchemaLocation, reading: Reading): Schema {
  const source = sanitizeSchema(value, (message) => warnAt(location, reading, message));
  const id = referenceOf(source);
  const draft = id ? readReference(id, location, reading) : readShape(source, location, reading);

  // What stands beside a reference overrides its target.
  const mapType = source['x-kubernetes-map-type'];
  if (mapType === 'atomic' && draft.type !== 'list') draft.atomic = true;
  if (mapType === 'granular') delete draft.atomic;
  if (source.description) draft.description = source.description;
  if (source.nullable) draft.nullable = true;
  if (reading.custom) {
    if (source.default !== undefined) draft.default = source.default as unknown;
    const validations = source['x-kubernetes-validations'];
    if (validations?.length && !reading.ignoresValidations) {
      draft.validations = validations.map(readValidation);
    }
    return draft;
  }
  const { 'x-kubernetes-patch-strategy': strategy, 'x-kubernetes-patch-merge-key': key } = source;
  if (strategy) draft.patchStrategy = strategy;
  if (key) draft.patchKey = key;
  return draft;
}

/**
 * Reads a schema into the model. An object's fields are read on first use, and that is when odd
 * ones are reported.
 *
 * @param path What warnings call the schema.
 */
export function readSchema(source: unknown, path: string, reading: Reading): Schema {
  return readNode(source, { path: () => path, branch: false }, reading);
}
