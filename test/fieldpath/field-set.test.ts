import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { elementOf } from '../../src/fieldpath/element.js';
import { FieldSet, readFieldsV1, writeFieldsV1 } from '../../src/fieldpath/field-set.js';
import type { Path, PathSegment } from '../../src/fieldpath/path.js';

const segment = fc.constantFrom<PathSegment>(
  'a',
  '.',
  '',
  '__proto__',
  0,
  { key: { b: '<', a: 1 } },
  { value: 'x\u2028' },
);
const paths = fc.array(fc.array(segment, { minLength: 1, maxLength: 3 }));
const textOf = (path: Path) => path.map((step) => `${elementOf(step)}/`).join('');
const texts = (list: Path[]) => [...new Set(list.map(textOf))].sort();

describe('FieldSet', () => {
  it('agrees with the same operations on plain lists of paths', () => {
    const property = fc.property(paths, paths, (left, right) => {
      const [one, other] = [FieldSet.of(...left), FieldSet.of(...right)];
      const inRight = (path: Path) => texts(right).includes(textOf(path));
      const belowRight = (path: Path) => texts(right).some((text) => textOf(path).startsWith(text));
      expect(texts(one.union(other).paths())).toEqual(texts([...left, ...right]));
      expect(texts(one.intersection(other).paths())).toEqual(texts(left.filter(inRight)));
      expect(texts(one.difference(other).paths())).toEqual(
        texts(left.filter((path) => !inRight(path))),
      );
      expect(texts(one.outside(other).paths())).toEqual(
        texts(left.filter((path) => !belowRight(path))),
      );
      expect(one.equals(other)).toBe(texts(left).join() === texts(right).join());
      expect(left.map((path) => other.has(path))).toEqual(left.map(inRight));
      expect(one.difference(one).isEmpty).toBe(true);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('FieldsV1', () => {
  it('reads back what it writes', () => {
    const property = fc.property(paths, (list) => {
      const set = FieldSet.of(...list);
      return readFieldsV1(JSON.parse(JSON.stringify(writeFieldsV1(set)))).equals(set);
    });
    fc.assert(property, { seed: 1 });
  });

  it("writes the server's spelling: sorted keys, its escapes, and a dot for an owned parent", () => {
    const item = { key: { protocol: '<', port: 53 } };
    expect(JSON.stringify(writeFieldsV1(FieldSet.of([item, 'b'], [item], ['<'])))).toBe(
      JSON.stringify({ 'f:<': {}, 'k:{"port":53,"protocol":"\\u003c"}': { '.': {}, 'f:b': {} } }),
    );
  });

  it('passes over elements of an unknown type, and reads nothing as the empty set', () => {
    expect(readFieldsV1({ 'x:1': {}, 'f:a': {} }).paths()).toEqual([['a']]);
    expect(readFieldsV1(undefined).isEmpty).toBe(true);
  });
});
