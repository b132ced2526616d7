import { expect, it } from 'vitest';
import { nearestName } from '../../src/internal/nearest-name.js';
import { parseQuantity } from '../../src/schema/quantity.js';
import { findIssues } from '../../src/validate/find-issues.js';

it('finds faults under a base path, and hides secret values', () => {
  expect(findIssues({ type: 'string' }, 5, { path: ['data', 'a'], secret: true })).toEqual([
    { path: ['data', 'a'], message: 'expected a string, got a number; quote it' },
  ]);
});

it('allows for rounding in multipleOf', () => {
  const tenths = { type: 'number', multipleOf: 0.1 } as const;
  expect([0.3, 0.25].map((value) => findIssues(tenths, value).length)).toEqual([0, 1]);
});

it('suggests a name only when one is close', () => {
  const suggest = (name: string) => nearestName(name, ['name', 'namespace', 'apiVersion']);
  expect(['nmae', 'api_version', 'namespaces', 'labels'].map(suggest)).toEqual([
    'name',
    'apiVersion',
    'namespace',
    undefined,
  ]);
});

it.each([
  ['500m', { digits: 500n, exponent: -3, binaryPower: 0, notation: 'decimal' }],
  ['-1.5Gi', { digits: -15n, exponent: -1, binaryPower: 3, notation: 'binary' }],
  ['2E', { digits: 2n, exponent: 18, binaryPower: 0, notation: 'decimal' }],
  ['2E3', { digits: 2n, exponent: 3, binaryPower: 0, notation: 'exponent' }],
  ['1GB', undefined],
])('reads the quantity %s', (text, expected) => {
  expect(parseQuantity(text)).toEqual(expected);
});
