import { pattern } from '../pattern.js';
import type { Pattern } from '../schema.js';

/** What JavaScript has and Go lacks or reads otherwise: most `(?`, most escaped letters, `[]`, `[:`. */
const beyondCommonSyntax = /\(\?[^:]|\\[^\WdDsSwWnrtx]|\[\^?\]|\[:|[^ -~]/;

/** Go's limit on a count such as `{3}`, and on the product of nested ones. */
const maxRepeats = 1000;

/** Whether a pattern is sure to compile, as most are. JavaScript tells that many times faster than RE2. */
function isPlainlyValid(source: string): boolean {
  if (source.length > 1000 || beyondCommonSyntax.test(source)) return false;
  let [ofGroups, ofAtoms] = [1, 1];
  for (const [, group, from, to] of source.matchAll(/(\))?\{(\d+)(?:,(\d+))?/g)) {
    const count = Math.max(Number(to ?? from), 1);
    if (group) ofGroups *= count;
    else ofAtoms = Math.max(ofAtoms, count);
  }
  return ofGroups * ofAtoms <= maxRepeats && succeeds(() => new RegExp(source, 'u'));
}

function succeeds(work: () => unknown): boolean {
  try {
    work();
    return true;
  } catch {
    return false;
  }
}

// One CRD often repeats a pattern hundreds of times, and compiling is slow.
const knownPatterns = new Map<string, Pattern | undefined>();

/** A schema's pattern, unless it is not a regular expression in Go's syntax. */
export function readPattern(source: string): Pattern | undefined {
  if (!knownPatterns.has(source)) {
    if (knownPatterns.size >= 1000) knownPatterns.clear();
    const read = pattern(source);
    const isValid = isPlainlyValid(source) || succeeds(() => read.test(''));
    knownPatterns.set(source, isValid ? read : undefined);
  }
  return knownPatterns.get(source);
}
