import { equalJson, getEntry, isList, isObject } from '../internal/json.js';
import { nearestName } from '../internal/nearest-name.js';
import type { Schema } from '../schema/schema.js';
import { asStored } from './as-stored.js';
import { type BranchCompiler, combinatorChecks } from './combinators.js';
import { builtInFormats, countCodePoints, customFormat, quantityFormat } from './formats.js';
import { listKeyChecks } from './list-keys.js';
import type { Format } from './names.js';
import { type Check, type IssueKind, type Message, report, reportAt, type Rules } from './run.js';
import { countOf, describeType, listChoices, mismatch, missingField, shorten } from './wording.js';

function formatChecks(format: Format | undefined, kind: IssueKind = 'shape'): Check[] {
  if (!format) return [];
  const { expected, test, hint, secret } = format;
  const check: Check = (value, run) => {
    if (typeof value !== 'string' || test(value)) return;
    const message = mismatch(expected, value, hint);
    report(run, secret ? () => message(describeType) : message, kind);
  };
  return [check];
}

function patternChecks({ pattern }: Schema): Check[] {
  if (!pattern) return [];
  const expected = `a string that matches ${shorten(pattern.source, 200)}`;
  return formatChecks({ expected, test: (text) => pattern.test(text) }, 'value');
}

function notInEnum(members: readonly unknown[], value: unknown): Message {
  return (show) => {
    const names = members.filter((member) => typeof member === 'string');
    const nearest = typeof value === 'string' ? nearestName(value, names) : undefined;
    const texts = members.map((member) =>
      shorten(typeof member === 'bigint' ? String(member) : JSON.stringify(member)),
    );
    const expected = `${texts.length > 1 ? 'one of ' : ''}${listChoices(texts)}`;
    return mismatch(expected, value, nearest && `did you mean ${JSON.stringify(nearest)}?`)(show);
  };
}

function enumChecks({ enum: members }: Schema, { mode, custom, branch }: Rules): Check[] {
  if (!members?.length) return [];
  // To a Go type the empty string is no value at all.
  const scalars = new Set(custom ? members : [...members, '']);
  const check: Check = (value, run) => {
    if (scalars.has(value) || (run.allowUnknown && !branch)) return;
    if (typeof value === 'bigint' && scalars.has(Number(value))) return;
    if (typeof value === 'object' && value !== null) {
      if (mode !== 'full' || members.some((member) => equalJson(member, value))) return;
    }
    report(run, notInEnum(members, value), 'shape');
  };
  return [check];
}

function isWhole(value: number | bigint): boolean {
  return typeof value === 'bigint' || Number.isInteger(value);
}

/** The server allows for rounding in the quotient, so 0.3 is a multiple of 0.1. */
function isMultiple(value: number | bigint, factor: number): boolean {
  // For a whole number, the server drops the factor's fraction.
  if (isWhole(value) && factor >= 1) return BigInt(value) % BigInt(Math.trunc(factor)) === 0n;
  const quotient = Number(value) / factor;
  return Math.abs(quotient - Math.round(quotient)) <= 2e-9 * Math.abs(quotient);
}

/** For a whole number, the server drops the bound's fraction, so 0 is at least 0.5. */
function isCutBound(value: number | bigint, bound: number): boolean {
  return value === Math.trunc(bound);
}

function numberCheck(expected: string, test: (value: number | bigint) => boolean): Check {
  return (value, run) => {
    if (typeof value !== 'number' && typeof value !== 'bigint') return;
    if (!test(value)) report(run, mismatch(expected, value));
  };
}

function numberChecks(schema: Schema): Check[] {
  const { minimum, maximum, multipleOf } = schema;
  const checks: Check[] = [];
  if (minimum !== undefined) {
    checks.push(
      schema.exclusiveMinimum
        ? numberCheck(`more than ${minimum}`, (value) => value > minimum)
        : numberCheck(
            `at least ${minimum}`,
            (value) => value >= minimum || isCutBound(value, minimum),
          ),
    );
  }
  if (maximum !== undefined) {
    checks.push(
      schema.exclusiveMaximum
        ? numberCheck(`less than ${maximum}`, (value) => value < maximum)
        : numberCheck(
            `at most ${maximum}`,
            (value) => value <= maximum || isCutBound(value, maximum),
          ),
    );
  }
  if (multipleOf) {
    const expected = `a multiple of ${multipleOf}`;
    checks.push(numberCheck(expected, (value) => isMultiple(value, multipleOf)));
  }
  return checks;
}

type Measure = (value: unknown) => number | undefined;

function countChecks(noun: string, measure: Measure, least = 0, most = Infinity): Check[] {
  if (least === 0 && most === Infinity) return [];
  const check: Check = (value, run) => {
    const count = measure(value);
    if (count === undefined || (count >= least && count <= most)) return;
    const bound = count < least ? `least ${countOf(least, noun)}` : `most ${countOf(most, noun)}`;
    report(run, () => `expected at ${bound}, got ${count}`, count < least ? 'value' : 'shape');
  };
  return [check];
}

const codePoints: Measure = (value) =>
  typeof value === 'string' ? countCodePoints(value) : undefined;
const itemCount: Measure = (value) => (isList(value) ? value.length : undefined);
const entryCount: Measure = (value) => (isObject(value) ? Object.keys(value).length : undefined);

/** The lengths of strings and lists. Other managers' items may bring a merged list to its minimum. */
function sizeChecks(schema: Schema, { mode, branch }: Rules): Check[] {
  const mayMerge = mode === 'partial' || (mode === 'apply' && (!!schema.listType || !!branch));
  return [
    ...countChecks('character', codePoints, schema.minLength, schema.maxLength),
    ...countChecks('item', itemCount, mayMerge ? 0 : schema.minItems, schema.maxItems),
  ];
}

function propertyCountChecks(schema: Schema, { mode }: Rules): Check[] {
  const least = mode === 'full' ? schema.minProperties : 0;
  return countChecks('field', entryCount, least, schema.maxProperties);
}

/** A check that passes whenever an object has a value for `field`. */
export type RequiredCheck = Check & { readonly field?: string };

/** The fields that a whole value must have, other than those that the server fills in. */
function requiredChecks(schema: Schema, { mode, custom, branch }: Rules): Check[] {
  if (mode !== 'full') return [];
  return (schema.required ?? []).flatMap((name): Check[] => {
    const field = schema.fields?.().get(name) ?? schema.values;
    // A Go type cannot tell a missing field from a null one.
    if (field?.default !== undefined || (!custom && field?.nullable)) return [];
    const keepsNull = !!branch || !field || !!field.nullable;
    const check: Check = (value, run) => {
      if (!isObject(value)) return;
      const entry = getEntry(value, name);
      if (entry === undefined || (entry === null && !keepsNull))
        reportAt(run, [name], missingField, 'shape');
    };
    return [Object.assign(check, { field: name })];
  });
}

function formatOf({ type, format }: Schema, { custom, typesOnly }: Rules): Check[] {
  if (type === 'quantity') return formatChecks(quantityFormat);
  if (format === undefined) return [];
  if (!custom) return formatChecks(builtInFormats.get(format));
  return typesOnly ? [] : formatChecks(customFormat(format));
}

/** The server prunes nulls and fills in defaults before it compares or counts anything. */
function onStoredValue(schema: Schema, rules: Rules, checks: Check[]): Check[] {
  const isContainer = schema.type === 'object' || schema.type === 'list';
  if (checks.length === 0 || !isContainer || rules.branch) return checks;
  const check: Check = (value, run) => {
    const stored = asStored(schema, value, rules.mode);
    for (const each of checks) each(stored, run);
  };
  return [check];
}

/** A schema with a check that the server has in its code, and does not publish. */
export interface CheckedSchema extends Schema {
  readonly serverCheck?: (schema: Schema, isApply: boolean) => Check;
}

/** Every rule of a schema that applies under `rules`, other than its type and its fields. */
export function compileChecks(
  schema: CheckedSchema,
  rules: Rules,
  compileBranch: BranchCompiler,
): Check[] {
  const decoding = [...formatOf(schema, rules), ...listKeyChecks(schema, rules)];
  if (rules.typesOnly) return decoding;
  return [
    ...decoding,
    ...numberChecks(schema),
    ...patternChecks(schema),
    ...sizeChecks(schema, rules),
    ...requiredChecks(schema, rules),
    ...(schema.serverCheck ? [schema.serverCheck(schema, rules.mode === 'apply')] : []),
    ...onStoredValue(schema, rules, [
      ...enumChecks(schema, rules),
      ...propertyCountChecks(schema, rules),
      ...combinatorChecks(schema, rules, compileBranch),
    ]),
  ];
}
