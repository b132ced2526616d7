import { pattern } from '../schema/pattern.js';
import type { Constraints } from '../schema/schema.js';
import type { SourceSchema } from './source-schema.js';

const numericKeywords = [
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

// One CRD often repeats a pattern hundreds of times, and compiling is slow.
const knownPatterns = new Map<string, Constraints['pattern']>();

function checkedPattern(source: string): Constraints['pattern'] {
  if (!knownPatterns.has(source)) {
    if (knownPatterns.size >= 1000) knownPatterns.clear();
    const compiled = pattern(source);
    try {
      compiled.test('');
      knownPatterns.set(source, compiled);
    } catch {
      knownPatterns.set(source, undefined);
    }
  }
  return knownPatterns.get(source);
}

/** The constraints of a schema that hold no further schemas. */
export function readLimits(source: SourceSchema, warn: (message: string) => void): Constraints {
  const limits: { -readonly [Key in keyof Constraints]: Constraints[Key] } = {};
  for (const keyword of numericKeywords) {
    // A bound such as 2^63-1 arrives as a bigint; the server holds it as a float too.
    const bound = source[keyword] as number | bigint | undefined;
    if (bound !== undefined) limits[keyword] = Number(bound);
  }
  if (source.exclusiveMinimum) limits.exclusiveMinimum = true;
  if (source.exclusiveMaximum) limits.exclusiveMaximum = true;
  if (source.enum?.length) limits.enum = source.enum;
  if (source.required?.length) limits.required = [...new Set(source.required)].sort();
  if (source.pattern) {
    const checked = checkedPattern(source.pattern);
    if (checked) limits.pattern = checked;
    else warn('the pattern is ignored, since it is not a regular expression in Go syntax');
  }
  return limits;
}
