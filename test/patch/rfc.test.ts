import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { diffJson } from '../../src/patch/json/diff.js';
import { applyPatchBody } from '../../src/patch/patch-object.js';
import { anySchema } from '../../src/schema/schema.js';
import { deepFreeze } from './samples.js';

const document = deepFreeze({ list: [1, 2, 3], map: { 'a/b': 1, '~': 2, '': 3, none: null } });
const { list, map } = document;
const json = (...operations: object[]) => applyPatchBody(anySchema, document, 'json', operations);

describe('JSON Patch', () => {
  test.each<[object, object]>([
    [{ op: 'add', path: '/new', value: null }, { new: null }],
    [{ op: 'add', path: '/map', value: 1 }, { map: 1 }],
    [{ op: 'add', path: '/list/0', value: [0] }, { list: [[0], 1, 2, 3] }],
    [{ op: 'add', path: '/list/3', value: 4 }, { list: [1, 2, 3, 4] }],
    [{ op: 'add', path: '/list/-', value: 4 }, { list: [1, 2, 3, 4] }],
    [{ op: 'add', path: '/map/-', value: 4 }, { map: { ...map, '-': 4 } }],
    [{ op: 'add', path: '/map/~01', value: 4 }, { map: { ...map, '~1': 4 } }],
    [{ op: 'remove', path: '/list/1' }, { list: [1, 3] }],
    [{ op: 'remove', path: '/map/a~1b' }, { map: { '~': 2, '': 3, none: null } }],
    [{ op: 'replace', path: '/list/2', value: 0 }, { list: [1, 2, 0] }],
    [{ op: 'replace', path: '/map/', value: 0 }, { map: { ...map, '': 0 } }],
    [{ op: 'move', from: '/list/0', path: '/list/2' }, { list: [2, 3, 1] }],
    [
      { op: 'move', from: '/list/0', path: '/first' },
      { list: [2, 3], first: 1 },
    ],
    [{ op: 'move', from: '/map', path: '/map' }, {}],
    [{ op: 'copy', from: '/list', path: '/list/-' }, { list: [...list, list] }],
    [{ op: 'test', path: '/map', value: { none: null, '': 3, '~': 2, 'a/b': 1 } }, {}],
    [{ op: 'test', path: '/map/none', value: null, extra: 1 }, {}],
  ])('%j', (operation, changed) => {
    expect(json(operation)).toEqual({ ...document, ...changed });
  });

  test.each<[object, string]>([
    [{ op: 'add', path: '/list/4', value: 1 }, 'past the end'],
    [{ op: 'add', path: '/missing/a', value: 1 }, 'add it first'],
    [{ op: 'add', path: '/a' }, 'needs a "value"'],
    [{ op: 'remove', path: '/list/-' }, 'past the end'],
    [{ op: 'remove', path: '/list/01' }, 'not a list index'],
    [{ op: 'remove', path: '/list/-1' }, 'not a list index'],
    [{ op: 'remove', path: '/constructor' }, 'does not exist'],
    [{ op: 'replace', path: '/missing', value: 1 }, 'does not exist'],
    [{ op: 'replace', path: 'list', value: 1 }, 'JSON Pointer'],
    [{ op: 'replace', path: '/map/~', value: 1 }, 'JSON Pointer'],
    [{ op: 'move', from: '/map', path: '/map/a' }, 'into itself'],
    [{ op: 'copy', from: '/missing', path: '/a' }, 'does not exist'],
    [{ op: 'test', path: '/missing', value: null }, 'does not exist'],
    [{ op: 'test', path: '/list/0', value: '1' }, 'different value'],
    [{ op: 'merge', path: '' }, 'must be one of'],
  ])('%j is refused', (operation, message) => {
    expect(() => json(operation)).toThrow(message);
  });

  test('the root can be replaced, and a copy is independent of its source', () => {
    expect(
      json(
        { op: 'replace', path: '', value: { a: [1] } },
        { op: 'copy', from: '/a', path: '/b' },
        { op: 'remove', path: '/a/0' },
      ),
    ).toEqual({ a: [], b: [1] });
  });

  test('a diff turns any value into any other', () => {
    const value = fc
      .jsonValue({ maxDepth: 3, stringUnit: fc.constantFrom(...'a/~0-') })
      .map(deepFreeze);
    const property = fc.property(value, value, (before, after) => {
      const patched = applyPatchBody(anySchema, before, 'json', diffJson(before, after));
      expect(diffJson(patched, after)).toEqual([]);
      expect(JSON.parse(JSON.stringify(patched))).toEqual(JSON.parse(JSON.stringify(after)));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

test.each<[object, object]>([
  [{ list: [null], map: null, missing: null }, { list: [null] }],
  [
    { map: { '~': null, '': { a: null, b: 1 } } },
    { list, map: { 'a/b': 1, '': { b: 1 }, none: null } },
  ],
  [
    { list: { a: 1 }, map: {} },
    { list: { a: 1 }, map },
  ],
])('the merge patch %j', (patch, result) => {
  expect(applyPatchBody(anySchema, document, 'merge', patch)).toEqual(result);
});

test('__proto__ is a name like any other', () => {
  const entry = '{"__proto__":{"a":1}}';
  const add = [{ op: 'add', path: '/__proto__', value: { a: 1 } }];
  expect(JSON.stringify(applyPatchBody(anySchema, {}, 'json', add))).toBe(entry);
  expect(JSON.stringify(applyPatchBody(anySchema, {}, 'merge', JSON.parse(entry)))).toBe(entry);
});
