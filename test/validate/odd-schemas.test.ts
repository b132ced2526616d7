import { beforeAll, expect, it } from 'vitest';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { validate } from '../../src/validate/verdict.js';
import { describeCluster, installCrd, sharedServer, uniqueName } from '../support/cluster.js';
import { crdWith } from '../support/emitted.js';
import { dryRun } from './dry-run.js';

const string = { type: 'string' };
const object = (properties: object, rules = {}) => ({ type: 'object', properties, ...rules });
const keepsUnknown = { 'x-kubernetes-preserve-unknown-fields': true };
const embedded = { 'x-kubernetes-embedded-resource': true };
const shortName = object({ name: { ...string, maxLength: 2 } });
const pod = { apiVersion: 'v1', kind: 'Pod' };

/** A schema, then values that the server takes, then values that it refuses. */
const cases: Record<string, [object, unknown[], unknown[]]> = {
  typelessObject: [
    { ...keepsUnknown, properties: { a: string } },
    ['a', [1], { b: 1 }],
    [{ a: 1 }],
  ],
  typelessList: [{ ...keepsUnknown, items: string }, [1, { a: 1 }, ['a']], [[1]]],
  onlyTheFormat: [{ ...string, format: 'int-or-string' }, ['a'], [1]],
  nullableEnum: [{ ...string, nullable: true, enum: ['a'] }, ['a'], [null]],
  nullInBranch: [
    object(
      { a: { ...string, nullable: true } },
      { oneOf: [{ properties: { a: { enum: ['a'] } } }, { required: ['a'] }] },
    ),
    [{ a: null }],
    [{ a: 'a' }],
  ],
  fractionalBound: [{ type: 'number', minimum: 0.5 }, [0, 0.5], [0.25, -1]],
  methodNames: [
    { type: 'object', additionalProperties: string },
    [{ constructor: 'a', toJSON: 'b' }],
    [],
  ],
  restricted: [
    object({ kind: { ...string, enum: ['Pod'] }, metadata: shortName }, embedded),
    [{ ...pod, metadata: { name: 'a', labels: { a: 'b' } } }],
    [
      { ...pod, kind: 'Job' },
      { ...pod, metadata: { name: 'abc' } },
    ],
  ],
  defaulted: [
    object({ kind: { ...string, default: 'Pod' } }, embedded),
    [{ apiVersion: 'v1' }],
    [{}],
  ],
};

describeCluster('legal but odd schemas, beside a real server', () => {
  const group = `${uniqueName('odd')}.example.com`;
  const fields = Object.entries(cases).map(([name, [schema]]) => [name, schema]);
  const crd = crdWith(object(Object.fromEntries(fields)), 'Widget', { metadata: shortName });
  crd.metadata.name = `widgets.${group}`;
  crd.spec.group = group;
  const Widget = readCrd(crd)[0]!;
  beforeAll(() => installCrd(crd));

  async function verdicts(spec: object, name = 'a') {
    const widget = { apiVersion: Widget.apiVersion, kind: 'Widget', metadata: { name }, spec };
    const { status } = await dryRun(sharedServer().access, Widget, widget, 'full');
    return {
      spec,
      server: status < 300,
      ours: validate(Widget, widget, { as: 'full' }).length === 0,
    };
  }

  it.each(Object.entries(cases))('%s', async (name, [, taken, refused]) => {
    for (const value of [...taken, ...refused]) {
      const [spec, isTaken] = [{ [name]: value }, taken.includes(value)];
      expect(await verdicts(spec)).toEqual({ spec, server: isTaken, ours: isTaken });
    }
  });

  it('a restricted name', async () => {
    expect(await verdicts({}, 'abc')).toMatchObject({ server: false, ours: false });
  });
});

it.each(['full', 'apply'] as const)('deeply nested combinators are decided (%s)', (as) => {
  let rule: object = { enum: ['a'] };
  for (let depth = 0; depth < 60; depth++) rule = { oneOf: [rule, { enum: ['z'] }] };
  const Widget = readCrd(crdWith({ ...string, ...rule }))[0]!;
  const identity = { apiVersion: Widget.apiVersion, kind: 'Widget', metadata: { name: 'a' } };
  expect(validate(Widget, { ...identity, spec: 'a' }, { as })).toEqual([]);
  expect(validate(Widget, { ...identity, spec: 'b' }, { as })).toHaveLength(1);
});
