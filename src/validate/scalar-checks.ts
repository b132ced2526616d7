import { equalJson } from '../internal/json.js';
import { nearestName } from '../internal/nearest-name.js';
import type { Schema } from '../schema/schema.js';
import type { Format } from './formats.js';
import type { Rules } from './rules.js';
import { type Check, type Message, report } from './run.js';
import { describeType, listChoices, mismatch, shorten } from './wording.js';

export function formatChecks(format: Format | undefined): Check[] {
  if (!format) return [];
  const { expected, test, hint, secret } = format;
  const check: Check = (value, run) => {
    if (typeof value !== 'string' || test(value)) return;
    const message = mismatch(expected, value, hint);
    report(run, secret ? () => message(describeType) : message);
  };
  return [check];
}

export function patternChecks({ pattern }: Schema): Check[] {
  if (!pattern) return [];
  const expected = `a string that matches ${shorten(pattern.source, 200)}`;
  return formatChecks({ expected, test: (text) => pattern.test(text) });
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

export function enumChecks({ enum: members }: Schema, { mode, custom, branch }: Rules): Check[] {
  if (!members?.length) return [];
  // To a Go type the empty string is no value at all.
  const scalars = new Set(custom ? members : [...members, '']);
  const check: Check = (value, run) => {
    if (scalars.has(value) || (run.allowUnknown && !branch)) return;
    if (typeof value === 'bigint' && scalars.has(Number(value))) return;
    if (typeof value === 'object' && value !== null) {
      if (mode !== 'full' || members.some((member) => equalJson(member, value))) return;
    }
    report(run, notInEnum(members, value));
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

export function numberChecks(schema: Schema): Check[] {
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
