import { isList, isObject, isPlainObject, type JsonObject } from '../internal/json.js';
import { nearestName } from '../internal/nearest-name.js';
import type { Schema } from '../schema/schema.js';
import type { Message } from './run.js';

const maxEcho = 60;
const maxListed = 12;

/** Cuts a text that is too long for a message. */
export function shorten(text: string, limit: number = maxEcho): string {
  return text.length > limit ? `${text.slice(0, limit).replace(/\p{Cs}$/u, '')}…` : text;
}

/** Whether `JSON.stringify` writes an object as its own entries and nothing else. */
export function isData(value: unknown): value is JsonObject {
  if (!isObject(value)) return false;
  return (
    value.constructor === Object || (isPlainObject(value) && typeof value.toJSON !== 'function')
  );
}

/** What kind of thing a value is, without any of its content. */
export function describeType(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (typeof value === 'number' && !Number.isFinite(value)) return String(value);
  if (typeof value === 'bigint') return 'a number';
  if (typeof value !== 'object') return `a ${typeof value}`;
  if (isList(value)) return 'a list';
  if (isPlainObject(value)) return isData(value) ? 'an object' : 'an object with a toJSON method';
  const name = Object.prototype.toString.call(value).slice('[object '.length, -1);
  return `${/^[AEIO]/.test(name) ? 'an' : 'a'} ${shorten(name)}`;
}

/** A value in words, such as `the string "1"`. The content of objects and lists is never shown. */
export function describeValue(value: unknown): string {
  if (typeof value === 'string') return `the string ${JSON.stringify(shorten(value))}`;
  if (typeof value === 'boolean') return `the boolean ${String(value)}`;
  const isNumber = typeof value === 'bigint' || Number.isFinite(value);
  return isNumber ? `the number ${shorten(String(value))}` : describeType(value);
}

/** The message that most issues have. */
export function mismatch(expected: string, given: unknown, hint?: string): Message {
  return (show) => `expected ${expected}, got ${show(given)}${hint ? `; ${hint}` : ''}`;
}

/** The first few of some choices, with a count of the rest. */
export function listChoices(choices: readonly string[], separator = ', '): string {
  const listed = choices.slice(0, maxListed).join(separator);
  return choices.length > maxListed ? `${listed} (and ${choices.length - maxListed} more)` : listed;
}

export function countOf(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export const missingField: Message = () => 'required field is missing';

/** Says that an object has no such field, and what was probably meant. */
export function unknownField(schema: Schema, name: string): Message {
  return () => {
    const fields = [...(schema.fields?.() ?? [])];
    const names = fields.map(([field]) => field);
    const nearest = nearestName(name, names);
    if (nearest !== undefined) return `unknown field; did you mean ${JSON.stringify(nearest)}?`;
    const homes = fields.filter(([, field]) => field.fields?.().has(name));
    const home = homes.length === 1 ? homes[0]?.[0] : undefined;
    if (home !== undefined) return `unknown field; does it belong under ${JSON.stringify(home)}?`;
    if (names.length === 0) return 'unknown field; this object has no fields';
    return `unknown field; expected one of ${listChoices(names)}`;
  };
}
