import { pattern } from '../pattern.js';
import type { Pattern } from '../schema.js';

// One CRD often repeats a pattern hundreds of times, and compiling is slow.
const knownPatterns = new Map<string, Pattern | undefined>();

/** A schema's pattern, unless it is not a regular expression in Go's syntax. */
export function readPattern(source: string): Pattern | undefined {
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
