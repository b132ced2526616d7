import type { Schema } from '../schema/schema.js';
import { asStored } from './as-stored.js';
import { combinatorChecks } from './combinators.js';
import { customFormat } from './custom-formats.js';
import { builtInFormats, quantityFormat } from './formats.js';
import { listKeyChecks } from './list-keys.js';
import type { Plan } from './plan.js';
import type { Rules } from './rules.js';
import type { Check } from './run.js';
import { enumChecks, formatChecks, numberChecks, patternChecks } from './scalar-checks.js';
import { propertyCountChecks, requiredChecks, sizeChecks } from './size-checks.js';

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

/** Every rule of a schema that applies under `rules`, other than its type and its fields. */
export function compileChecks(
  schema: Schema,
  rules: Rules,
  planFor: (schema: Schema, rules: Rules) => Plan,
): Check[] {
  const decoding = [...formatOf(schema, rules), ...listKeyChecks(schema, rules)];
  if (rules.typesOnly) return decoding;
  return [
    ...decoding,
    ...numberChecks(schema),
    ...patternChecks(schema),
    ...sizeChecks(schema, rules),
    ...requiredChecks(schema, rules),
    ...onStoredValue(schema, rules, [
      ...enumChecks(schema, rules),
      ...propertyCountChecks(schema, rules),
      ...combinatorChecks(schema, rules, planFor),
    ]),
  ];
}
