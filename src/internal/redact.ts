// The server quotes what it refuses. This cuts objects and the values of Secrets from its messages.

import { isList, isObject } from './json.js';
import { isSecret } from './secrets.js';

/** Makes text from the server safe to log. */
export type Redactor = (text: string) => string;

const redacted = '[redacted]';

/** A patch that does not decode is answered with the whole patched object, as JSON or a Go map. */
const wholeObject = /(?<=Invalid value: )"(?:\{|map\[)[^"\\]*(?:\\.[^"\\]*)*"?/gs;

/** Where the server quotes a value of a Secret, which may be a stored one that we never saw. */
const secretEchoes = [
  /(?<=\b(?:data|stringData)(?:\[[^\]\s]{0,300}\])?: Invalid value: )"[^"\\]*(?:\\.[^"\\]*)*"?/gs,
  // Go prints these without escapes, so nothing shows where they end.
  /(?<=\bgot )&.*/gs,
  /\bmap\[(?!string\]).*/gs,
];

/** A JSON Patch that copies or moves can put a stored value in any field. */
const anyEcho = /(?<=Invalid value: )"[^"\\]*(?:\\.[^"\\]*)*"?/gs;

/** A shorter value is only replaced as a word of its own, or it would shred the message. */
const shortValue = 6;

function leavesOf(value: unknown): string[] {
  if (isList(value) || isObject(value)) return Object.values(value).flatMap(leavesOf);
  const isScalar =
    typeof value === 'string' || typeof value === 'number' || typeof value === 'bigint';
  return isScalar ? [String(value)] : [];
}

/** A key that no Secret can have is likely a value, as in the YAML `{password:hunter2}`. */
function malformedKeys(entries: unknown): string[] {
  return isObject(entries) ? Object.keys(entries).filter((key) => /[^\w.-]/.test(key)) : [];
}

const contentsOf = (entries: unknown): string[] => [
  ...leavesOf(entries),
  ...malformedKeys(entries),
];

/** The values in a Secret, in a patch of one, or in the operations of a JSON Patch. */
function secretValues(body: unknown): string[] {
  if (isList(body)) {
    return body.filter(isObject).flatMap(({ path, value }) => {
      if (path === '') return secretValues(value);
      return /^\/(data|stringData)\b/.test(String(path)) ? contentsOf(value) : [];
    });
  }
  return isObject(body) ? [body.data, body.stringData].flatMap(contentsOf) : [];
}

function spellingsOf(value: string): string[] {
  const decoded = Buffer.from(value, 'base64').toString();
  const forms = [value, decoded, decoded.trim(), Buffer.from(value).toString('base64')];
  return forms.flatMap((form) => [form, JSON.stringify(form).slice(1, -1)]);
}

function hideValue(text: string, value: string): string {
  if (!text.includes(value)) return text;
  if (value.length >= shortValue) return text.replaceAll(value, redacted);
  const literal = value.replace(/[^\w\s]/g, '\\$&');
  return value.trim() ? text.replace(new RegExp(`(?<!\\w)${literal}(?!\\w)`, 'g'), redacted) : text;
}

/** Cuts echoed objects from what the server says, and for a Secret every value too. */
export function redactorFor(request: {
  readonly target: string | { readonly resource: { apiVersion: string; kind: string } };
  readonly body?: unknown;
}): Redactor {
  const { target, body } = request;
  const cutObjects: Redactor = (text) => text.replace(wholeObject, redacted);
  if (typeof target === 'string' || !isSecret(target.resource)) return cutObjects;
  const values = [...new Set(secretValues(body).flatMap(spellingsOf))];
  values.sort((left, right) => right.length - left.length);
  const copies =
    isList(body) && body.some((step) => isObject(step) && step.from !== step.path && step.from);
  const echoes = copies ? [anyEcho, ...secretEchoes] : secretEchoes;
  return (text) => {
    const cut = echoes.reduce((rest, echo) => rest.replace(echo, redacted), cutObjects(text));
    return values.reduce(hideValue, cut);
  };
}

/** The parts of a Status that hold free text. */
interface StatusText {
  readonly message: string;
  readonly details?: {
    readonly causes?: readonly { reason?: string; message?: string; field?: string }[];
  };
}

/** A Status with all its free text redacted. */
export function redactStatus<Status extends StatusText>(status: Status, redact: Redactor): Status {
  const message = redact(status.message);
  if (!status.details?.causes) return { ...status, message };
  const causes = status.details.causes.map((cause) => {
    // A conflict names a manager and no value, and the name has to survive.
    if (cause.message === undefined || cause.reason === 'FieldManagerConflict') return cause;
    const field = cause.field && /[^\w.[\]-]/.test(cause.field) && { field: redact(cause.field) };
    return { ...cause, ...field, message: redact(cause.message) };
  });
  return { ...status, message, details: { ...status.details, causes } };
}
