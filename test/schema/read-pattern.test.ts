import fc from 'fast-check';
import { RE2JS } from 're2js';
import { expect, test } from 'vitest';
import { readPattern } from '../../src/schema/openapi/read-pattern.js';

function compiles(source: string): boolean {
  try {
    return RE2JS.compile(source) instanceof RE2JS;
  } catch {
    return false;
  }
}

const tokens =
  String.raw`a z 0 - . ^ $ | * + ? ( ) (a) (?: (?= (?<n> (?i) [ [^ ] [a-z] [:alpha:] [[:odd:]] { } , : \ \\
  {0} {2} {40} {2,} {1,40} {0,1000} {1001} {02} {3,2} \d \W \b \B \1 \0 \x4 \x41 \u0041 \cA \k \pL \p{L} \n \- \/ \. \] é`.split(
    /\s+/,
  );

test('a pattern is read exactly if RE2 compiles it', () => {
  const sources = fc.array(fc.constantFrom(...tokens), { maxLength: 7 }).map((all) => all.join(''));
  const nested = ['(a{40}){25}', '(a{40}){26}', '((a{2,}){30}b){30}', '(a{40}?|b){0,40}'];
  const all = [...nested, ...fc.sample(sources, { seed: 1, numRuns: 5000 })];
  expect(all.filter((source) => Boolean(readPattern(source)) !== compiles(source))).toEqual([]);
});
