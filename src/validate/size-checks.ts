import { getEntry, isList, isObject } from '../internal/json.js';
import type { Schema } from '../schema/schema.js';
import type { Rules } from './rules.js';
import { type Check, report, reportAt } from './run.js';
import { countOf, missingField } from './wording.js';

type Measure = (value: unknown) => number | undefined;

function countChecks(noun: string, measure: Measure, least = 0, most = Infinity): Check[] {
  if (least === 0 && most === Infinity) return [];
  const check: Check = (value, run) => {
    const count = measure(value);
    if (count === undefined || (count >= least && count <= most)) return;
    const bound = count < least ? `least ${countOf(least, noun)}` : `most ${countOf(most, noun)}`;
    report(run, () => `expected at ${bound}, got ${count}`);
  };
  return [check];
}

function codePoints(value: unknown): number | undefined {
  if (typeof value !== 'string') return undefined;
  let count = 0;
  for (let index = 0; index < value.length; count++) {
    index += (value.codePointAt(index) as number) > 0xffff ? 2 : 1;
  }
  return count;
}

const itemCount: Measure = (value) => (isList(value) ? value.length : undefined);
const entryCount: Measure = (value) => (isObject(value) ? Object.keys(value).length : undefined);

/** The lengths of strings and lists. Other managers' items may bring a merged list to its minimum. */
export function sizeChecks(schema: Schema, { mode, branch }: Rules): Check[] {
  const mayMerge = mode === 'partial' || (mode === 'apply' && (!!schema.listType || !!branch));
  return [
    ...countChecks('character', codePoints, schema.minLength, schema.maxLength),
    ...countChecks('item', itemCount, mayMerge ? 0 : schema.minItems, schema.maxItems),
  ];
}

export function propertyCountChecks(schema: Schema, { mode }: Rules): Check[] {
  const least = mode === 'full' ? schema.minProperties : 0;
  return countChecks('field', entryCount, least, schema.maxProperties);
}

/** The fields that a whole value must have, other than those that the server fills in. */
export function requiredChecks(schema: Schema, { mode, custom, branch }: Rules): Check[] {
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
        reportAt(run, [name], missingField);
    };
    return [check];
  });
}
