import { getEntry, isList, isObject, type JsonObject } from '../../internal/json.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../../schema/schema.js';
import {
  charge,
  errorCost,
  evaluation,
  EvaluationError,
  fail,
  UnevaluatedError,
} from './evaluation.js';
import { parseFormattedDuration, parseTimestamp } from './library/time.js';
import { type List, MapValue, readable, Unreadable, type Value } from './values.js';

const escapes: Readonly<Record<string, string>> = {
  underscores: '__',
  dot: '.',
  dash: '-',
  slash: '/',
};

const reservedWord =
  /^__(true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)__$/;

/** The field that an identifier stands for: `x__dash__y` is `x-y`, and `__if__` is `if`. */
function unescapeName(name: string): string {
  return (
    reservedWord.exec(name)?.[1] ??
    name.replace(/__(underscores|dot|dash|slash)__/g, (_, word: string) => escapes[word] as string)
  );
}

/** The names of the entries that the server stores: it prunes those that the schema has no place for. */
export function storedNames(schema: Schema, data: JsonObject): string[] {
  return Object.keys(data).filter((name) => data[name] !== undefined && entrySchema(schema, name));
}

/** Metadata passes through a Go struct, which leaves out empty texts, lists and maps. */
function withoutEmpties(metadata: JsonObject): JsonObject {
  const isEmpty = (value: unknown): boolean =>
    typeof value === 'object' ? Object.keys(value ?? {}).length === 0 : value === '';
  return Object.fromEntries(Object.entries(metadata).filter(([, value]) => !isEmpty(value)));
}

/** An object or a map of a custom resource. Its entries are converted as they are read. */
class JsonMap extends MapValue {
  private readonly schema: Schema;
  private readonly data: JsonObject;
  /** Lists and maps are kept, so that reading one inside a loop does not convert it each time. */
  private converted: Map<string, Value> | undefined = undefined;
  private names: string[] | undefined = undefined;

  constructor(schema: Schema, data: JsonObject) {
    super();
    this.schema = schema;
    this.data = data;
  }

  keys(): List {
    if (!this.names) charge((this.names = storedNames(this.schema, this.data)).length);
    return this.names;
  }

  get(key: Value): Value | undefined {
    // Most reads are of a field that is there, and whose name needs no escape.
    const json = typeof key === 'string' && !key.includes('__') ? getEntry(this.data, key) : null;
    if (json !== undefined && json !== null) return this.convert(key as string, json);
    const name = this.nameOf(key);
    return name === undefined ? undefined : this.entry(name);
  }

  override has(key: Value): boolean {
    const name = this.nameOf(key);
    // The server converts a text even to see whether it is there.
    if (name !== undefined && typeof this.data[name] === 'string')
      readable(fromText(entrySchema(this.schema, name) ?? anySchema, this.data[name]));
    return name !== undefined;
  }

  override isUndeclared(key: Value): boolean {
    return this.schema.open === true && !this.schema.fields?.().has(key as string);
  }

  override entry(key: Value): Value | undefined {
    const json = getEntry(this.data, key as string);
    return json === undefined ? undefined : this.convert(key as string, json);
  }

  private convert(name: string, json: unknown): Value {
    const schema = entrySchema(this.schema, name) ?? anySchema;
    if (typeof json !== 'object') return fromJson(schema, json);
    let value = this.converted?.get(name);
    if (value !== undefined) return value;
    const isMetadata = name === 'metadata' && this.schema.embedded && isObject(json);
    value = fromJson(schema, isMetadata ? withoutEmpties(json) : json);
    (this.converted ??= new Map()).set(name, value);
    return value;
  }

  /** The name of the entry that a key selects, if it is there. A null field is not. */
  private nameOf(key: Value): string | undefined {
    if (typeof key !== 'string') return undefined;
    const { schema, data } = this;
    if (schema.values || !schema.fields) return getEntry(data, key) === undefined ? undefined : key;
    const name = key.includes('__') ? unescapeName(key) : key;
    if ((getEntry(data, name) ?? null) !== null) return name;
    if (schema.type === 'any' || schema.fields().has(name)) return undefined;
    throw new UnevaluatedError('it selects a field that the schema does not have');
  }
}

function parseFormatted(format: string, text: string): Value {
  if (format === 'date') return parseTimestamp(`${text}T00:00:00Z`);
  if (format === 'date-time') return parseTimestamp(text);
  if (format === 'duration') return parseFormattedDuration(text);
  if (format !== 'byte') return text;
  charge(text.length / 10);
  // The server validates the standard alphabet, and then decodes the one for URLs.
  return /[+/]/.test(text) ? fail('invalid base64 text') : Buffer.from(text, 'base64');
}

function fromText({ format }: Schema, text: string): Value {
  if (format === undefined) return text;
  try {
    return parseFormatted(format, text);
  } catch (error) {
    if (!(error instanceof EvaluationError)) throw error;
    charge(errorCost);
    return new Unreadable(error.message);
  }
}

/** A JSON value as rules see it, with the type that its schema gives it. */
export function fromJson(schema: Schema, json: unknown): Value {
  const { type } = schema;
  if (type === 'any' || type === 'int-or-string') evaluation.isDynamic = true;
  if (typeof json === 'string') return fromText(schema, json);
  if (typeof json === 'number' || typeof json === 'bigint') {
    const isWhole = typeof json === 'bigint' || Number.isInteger(json);
    // JSON has no negative zero to send.
    return type === 'number' || !isWhole ? Number(json) + 0 : BigInt(json);
  }
  if (isObject(json)) return new JsonMap(schema, json);
  if (!isList(json)) return json as boolean | null;
  charge(json.length);
  const items = itemSchema(schema);
  const list: Value[] & { schema?: Schema } = json.map((item) => fromJson(items, item));
  list.schema = schema;
  return list;
}
