import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { cloneJson } from '../../src/internal/json.js';
import { compareValues } from '../../src/merge/compare.js';
import { fieldSetOf } from '../../src/merge/field-set-of.js';
import { mergeValues } from '../../src/merge/merge.js';
import { anySchema, type Schema } from '../../src/schema/schema.js';
import { widgetSubject } from '../proof/subjects.js';
import { some } from '../proof/values.js';

const set: Schema = { type: 'list', listType: 'set', items: { type: 'string' } };
const ports: Schema = {
  type: 'list',
  listType: 'map',
  keys: ['port', 'protocol'],
  keyDefaults: { protocol: 'TCP' },
  items: anySchema,
};

describe('mergeValues', () => {
  it.each([
    ['abxy', 'ba', 'bxya'],
    ['ab', 'c', 'abc'],
    ['xa', 'na', 'xna'],
    ['ax', 'an', 'axn'],
    ['abc', 'cba', 'cba'],
    ['axa', 'a', 'ax'],
    ['axa', 'n', 'axan'],
    ['ab', '', 'ab'],
  ])('orders live %s and applied %s as %s', (live, applied, merged) => {
    expect(mergeValues(set, [...live], [...applied])).toEqual([...merged]);
  });

  it('matches items by their keys with defaults filled in', () => {
    const live = [
      { port: 53, protocol: 'TCP', name: 'a' },
      { port: 53, protocol: 'UDP' },
    ];
    expect(mergeValues(ports, live, [{ port: 53, name: 'b' }])).toEqual([
      { port: 53, protocol: 'TCP', name: 'b' },
      live[1],
    ]);
  });

  it('keeps applied duplicates and items without a key, for validation to name', () => {
    const keyed: Schema = { ...ports, keys: ['name'] };
    expect(mergeValues(keyed, [{ a: 1 }], [{ name: 'n' }, { name: 'n' }, { b: 1 }])).toEqual([
      { a: 1 },
      { name: 'n' },
      { name: 'n' },
      { b: 1 },
    ]);
  });

  it('replaces what is atomic', () => {
    expect(mergeValues({ type: 'list' }, [1, 2], [])).toEqual([]);
    expect(mergeValues({ type: 'object', atomic: true }, { a: 1 }, { b: 2 })).toEqual({ b: 2 });
  });

  it('takes null for a value on a leaf, and for no entries on a container', () => {
    expect(
      mergeValues(anySchema, { a: 1, b: { c: 1 }, d: {} }, { a: null, b: null, d: null }),
    ).toEqual({ a: null, b: { c: 1 }, d: null });
  });

  it('passes over undefined entries and shares what it does not touch', () => {
    const live = { a: { b: 1 }, c: 1 };
    expect((mergeValues(anySchema, live, { a: undefined, c: 2 }) as typeof live).a).toBe(live.a);
  });

  it('keeps a value that is not JSON, for validation to name', () => {
    const date = new Date(0);
    expect(mergeValues(anySchema, { a: { b: 1 } }, { a: date })).toEqual({ a: date });
  });

  it('treats __proto__ as data', () => {
    const merged = mergeValues(
      anySchema,
      JSON.parse('{"__proto__":{"a":1}}'),
      JSON.parse('{"__proto__":{"b":2}}'),
    );
    expect(JSON.stringify(merged)).toBe('{"__proto__":{"a":1,"b":2}}');
  });

  it('changes no input, and nothing that the applied value does not name', () => {
    const { resource, fields } = widgetSubject('example.com');
    const { open, anything, embedded, ...typed } = fields;
    const schema = resource.schema.fields!().get('spec')!;
    const property = fc.property(some(typed), some(typed), (live, applied) => {
      const copies = cloneJson([live, applied]);
      const merged = mergeValues(schema, live, applied);
      expect([live, applied]).toEqual(copies);
      const named = fieldSetOf(schema, applied);
      const { modified } = compareValues(schema, live, merged);
      expect(
        modified
          .paths()
          .filter(
            (path) =>
              path.length > 0 && !named.has(path) && !Object.hasOwn(applied, path[0] as string),
          ),
      ).toEqual([]);
      expect(mergeValues(schema, live, {})).toEqual(live);
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});
