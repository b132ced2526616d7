import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { formatIssue } from '../../../src/internal/errors.js';
import type { ValidationRule } from '../../../src/schema/schema.js';
import { fakeCluster } from '../../../src/testing/index.js';
import { cel } from '../../../src/validate/cel/index.js';
import { findObjectIssues } from '../../../src/validate/validate.js';
import { validate, type ValidateOptions } from '../../../src/validate/verdict.js';
import {
  createNamespace,
  describeCluster,
  installCrd,
  sharedServer,
  uniqueName,
} from '../../support/cluster.js';
import { rawRequest } from '../../support/raw-request.js';
import { causesOf } from '../dry-run.js';
import { kindWith, object, ruled } from './rule-kinds.js';

const integer = { type: 'integer' };
const string = { type: 'string' };
const strings = { type: 'array', items: string };

/** The issues of a spec under some rules, and after them each rule that was not evaluated. */
function lines(
  fields: object,
  rules: (ValidationRule | string)[],
  spec: object,
  options?: ValidateOptions,
) {
  const { Widget, widget } = kindWith(object({ spec: ruled(object(fields), ...rules) }));
  const unevaluated: string[] = [];
  const onUnevaluated: ValidateOptions['onUnevaluated'] = (issue) =>
    unevaluated.push(`warning ${formatIssue(issue)}`);
  return [
    ...validate(Widget, widget(spec), { cel, onUnevaluated, ...options }).map(formatIssue),
    ...unevaluated,
  ];
}

describe('a CEL rule', () => {
  const fields = { n: integer, tags: { type: 'object', additionalProperties: string } };

  it.each([
    [{}, 'spec: failed rule: self.n > 1'],
    [{ message: 'too few' }, 'spec: too few'],
    [{ messageExpression: "'only ' + string(self.n)", fieldPath: '.n' }, 'spec.n: only 1'],
    [{ message: 'm', fieldPath: ".tags['a.b']" }, 'spec.tags["a.b"]: m'],
    [{ message: 'm', messageExpression: 'self.tags.x' }, 'spec: m'],
    [{ message: 'm', messageExpression: "' '" }, 'spec: m'],
    [{ message: 'm', messageExpression: "'a\\nb'" }, 'spec: m'],
    [{ message: 'm', messageExpression: 'later(self)' }, 'spec: m'],
  ])('with %j says %s', (more, line) => {
    expect(lines(fields, [{ rule: 'self.n\n  > 1', ...more }], { n: 1 })).toEqual([line]);
  });

  it('judges no apply configuration, and nothing without the evaluator or in the client', () => {
    expect(lines(fields, ['has(self.n)'], {})).toHaveLength(1);
    expect(lines(fields, ['has(self.n)'], {}, { as: 'apply' })).toEqual([]);
    expect(lines(fields, ['has(self.n)'], {}, { as: 'full', cel: undefined })).toEqual([]);
    const { Widget, widget } = kindWith(ruled(object({ spec: object({}) }), 'false'));
    expect(findObjectIssues(Widget, widget({}, 'Bad_Name'), { as: 'full' })).toEqual([]);
  });

  it('waits for the types to be right, but not for the bounds', () => {
    const bounded = { n: { ...integer, minimum: 2 } };
    expect(lines(bounded, ['false'], { n: '1' })).toHaveLength(1);
    expect(lines(bounded, ['false'], { n: 1 })).toHaveLength(2);
  });

  it('sees the name that generateName would give', () => {
    const { Widget, widget } = kindWith(
      ruled(object({ spec: object({}) }), 'size(self.metadata.name) == 7'),
    );
    expect(validate(Widget, { ...widget({}), metadata: { generateName: 'a-' } }, { cel })).toEqual(
      [],
    );
  });

  it.each([
    ['self.n.later() > 1', 'unknown function later'],
    ['false && math.abs(self.n) > 1', 'unknown function math.abs'],
    ['self.n >', 'it does not parse'],
    ['other > 1', 'unknown name other'],
    ['self.m > 1', 'it selects a field that the schema does not have'],
    ["self.n.startsWith('a')", 'no such overload: startsWith(int, string)'],
    ['self.n', 'it gives no boolean'],
    [`${'!'.repeat(50_000)}true`, 'it is nested too deeply'],
    ['lists.range(9000).all(a, lists.range(9000).all(b, true)) && false', 'it costs too much'],
    ['lists.range(9999999999) == []', 'it costs too much'],
    [`['ab']${'.map(s, s + s)'.repeat(40)} == []`, 'it costs too much'],
    [`[[1]${'.map(l, [l, l])'.repeat(60)}].all(l, l != l)`, 'it costs too much'],
    [`['${'a'.repeat(9000)}'].map(s, s.replace('', s).replace('', s)) == []`, 'it costs too much'],
    [
      `['a']${'.map(s, s + s)'.repeat(19)}.all(s, (s + s).contains(s + 'b' + s))`,
      'it costs too much',
    ],
    ["'a'.matches('(?P<n>a)|(?P<n>b)')", 'two groups of its pattern have one name'],
    ["double('0x1p-2') < 1.0", 'it reads a hexadecimal double'],
    ["timestamp(0).getHours('Local') < 24", "it needs the server's time zone"],
    ['dyn(true) && [0.5].filter(x, false).sum() + 0.5 < 1.0', 'no such overload: +(int, double)'],
    ["[duration('1s')].filter(x, false).sum() == duration('0s')", 'no such overload'],
    ["quantity('1e999999999').isInteger()", 'it costs too much'],
  ])('that cannot be evaluated is reported, and refuses nothing: %#', (rule, reason) => {
    expect(lines(fields, [rule, 'self.n > 1'], { n: 1 })).toEqual([
      'spec: failed rule: self.n > 1',
      expect.stringContaining(`warning spec: a rule was not evaluated (${reason}`),
    ]);
  });

  it.each([
    [{ type: 'number' }, 1],
    [{ ...string, format: 'duration' }, '1h'],
    [{ ...object({}), 'x-kubernetes-map-type': 'atomic' }, {}],
  ])('is not evaluated where the server finds a set of %j unequal to itself', (items, item) => {
    const set = { type: 'array', 'x-kubernetes-list-type': 'set', items };
    expect(lines({ set }, ['self.set == self.set'], { set: [item] })).toEqual([
      expect.stringContaining('a rule was not evaluated (the server cannot compare'),
    ]);
  });

  it('reads every line break in a literal as a newline', () => {
    expect(lines({}, ["'''a\r\nb\rc''' == 'a\\nb\\nc'"], {})).toEqual([]);
  });

  it('sees neither the fields that the server prunes, nor a lack of those that it sets', () => {
    const spec = ruled(object({ n: integer }), 'self == oldSelf', 'self.n > 1');
    const { Widget, widget } = kindWith(ruled(object({ spec }), 'self == oldSelf'));
    const metadata = { name: 'w', namespace: 'a', uid: 'u', resourceVersion: '1', generation: 1 };
    const options = { cel, allowUnknown: true, previous: { ...widget({ n: 1 }), metadata } };
    expect(validate(Widget, widget({ n: 1, pruned: 1 }), options)).toEqual([]);
    expect(validate(Widget, widget({ n: 2 }), options)).toHaveLength(2);
  });

  it('compares an unchanged list once, however many of its items are ratcheted', () => {
    const list = { type: 'array', items: ruled(object({ n: integer }), 'false') };
    const items = (make: () => object) => ({ list: Array.from({ length: 200 }, make) });
    const read = vi.fn(() => 1);
    const old = items(() => Object.defineProperty({}, 'n', { enumerable: true, get: read }));
    const spec = items(() => ({ n: 1 }));
    expect(lines({ list }, [], spec, { previous: { spec: old } })).toEqual([]);
    expect(read.mock.calls.length).toBeLessThan(2000);
  });

  it('that cannot be evaluated is printed once, unless the caller takes it', () => {
    const printed = vi.spyOn(console, 'error').mockImplementation(() => undefined);
    const list = { type: 'array', items: ruled(string, 'later(self)') };
    expect(lines({ list }, [], { list: ['a', 'b'] }, { onUnevaluated: undefined })).toEqual([]);
    expect(printed.mock.calls).toEqual([['%s', expect.stringContaining('unknown function later')]]);
    printed.mockRestore();
  });

  it('takes linear time for large sets, and for patterns that would backtrack', () => {
    const set = { ...strings, 'x-kubernetes-list-type': 'set' };
    const a = Array.from({ length: 20_000 }, (_, index) => String(index));
    const rules = [
      'self.a == self.b',
      'self.a.all(x, size(self.b) > 0)',
      "!self.text.matches('^(a+)+$')",
    ];
    expect(
      lines({ a: set, b: set, text: string }, rules, {
        a,
        b: a.toReversed(),
        text: `${'a'.repeat(9999)}!`,
      }),
    ).toEqual([]);
    const all = lines({ a: { ...strings, items: ruled(string, 'false') } }, [], { a });
    expect([all.length, all.at(-1)]).toEqual([101, 'has more faults than are listed']);
  });

  it('keeps secrets out of its messages', () => {
    const secret = object({ kind: string, data: { type: 'object', additionalProperties: string } });
    const messageExpression = "self.user + ' ' + self.password + ' ' + self.held.data.a";
    const rules = [
      { rule: 'false', messageExpression },
      { rule: 'false', message: 'too short', messageExpression: 'self.password.substring(3)' },
      'int(self.password) > 0',
      "self.held.data[self.password] == ''",
    ];
    const spec = {
      user: 'kim',
      password: 'hunter2',
      held: { kind: 'Secret', data: { a: 'c3dvcmRmaXNo' } },
    };
    const all = lines({ user: string, password: string, held: secret }, rules, spec);
    expect(all[0]).toBe('spec: kim (hidden) (hidden)');
    expect(all[1]).toBe('spec: too short');
    expect(all).toHaveLength(4);
    expect(all.join()).not.toMatch(/hunter2|c3dv/i);
  });

  it('hides what only its neighbours show to be a secret', () => {
    const saying = (schema: object, messageExpression: string) =>
      ruled(schema, { rule: 'false', messageExpression });
    const fields = {
      args: { ...strings, items: saying(string, 'self') },
      env: { type: 'array', items: saying(object({ name: string, value: string }), 'self.value') },
    };
    const spec = { args: ['--password', 'hunter2'], env: [{ name: 'API_KEY', value: 'hunter2' }] };
    expect(
      lines(fields, [{ rule: 'false', messageExpression: "self.args.join(' ')" }], spec),
    ).toEqual([
      'spec: --password (hidden)',
      'spec.args[0]: --password',
      'spec.args[1]: (hidden)',
      'spec.env[0]: (hidden)',
    ]);
  });
});

describe('the fake', () => {
  it('judges an apply once it is merged, with the stored object as oldSelf', async () => {
    const frozen = {
      rule: 'self == oldSelf',
      message: 'is immutable',
      reason: 'FieldValueForbidden',
    };
    const spec = ruled(
      object({ min: ruled(integer, frozen), max: integer }),
      'self.min <= self.max',
      'later(self)',
    );
    const { Widget, widget } = kindWith(object({ spec }));
    const cluster = fakeCluster([Widget]);
    const warnings: string[] = [];
    const apply = (fieldManager: string, fields: object) =>
      cluster
        .client({ fieldManager, onWarning: (text) => warnings.push(text) })
        .apply(Widget, widget(fields), { force: true });

    await apply('a', { min: 1, max: 2 });
    await expect(apply('b', { max: 3 })).resolves.toMatchObject({ spec: { min: 1, max: 3 } });
    await expect(apply('b', { max: 0 })).rejects.toThrow('spec: failed rule: self.min <= self.max');
    await expect(apply('a', { min: 2 })).rejects.toMatchObject({
      status: {
        code: 422,
        details: {
          causes: [{ field: 'spec.min', message: 'is immutable', reason: frozen.reason }],
        },
      },
    });
    expect(warnings[0]).toContain('a rule was not evaluated');
  });
});

describeCluster('updates, beside a real server', () => {
  /** The rules are named by their messages. Without `strict` there are none, so that any object is stored. */
  function schemaOf(strict: boolean) {
    let count = 0;
    const rules = (schema: object, ...all: (string | ValidationRule)[]) =>
      strict
        ? ruled(
            schema,
            ...all.map((rule) => ({
              ...(typeof rule === 'string' ? { rule } : rule),
              message: `#${count++}`,
            })),
          )
        : schema;
    const small = () => rules(integer, 'self < 2');
    const rising = () =>
      rules(integer, 'self < 2', 'self >= oldSelf', {
        rule: 'oldSelf.hasValue() || self != 1',
        optionalOldSelf: true,
      });
    const list = (items: object, more?: object) => ({ type: 'array', maxItems: 3, items, ...more });
    const item = { ...object({ k: { ...string, maxLength: 1 }, v: rising() }), required: ['k'] };
    const spec = object({
      n: rising(),
      nullable: { ...rising(), nullable: true },
      defaulted: { ...rising(), default: 0 },
      atomic: rules(list(rules(object({ v: small() }), 'self.v != 1')), 'size(self) < 2'),
      set: rules(list(small(), { 'x-kubernetes-list-type': 'set' }), 'self == oldSelf'),
      keyed: rules(
        list(rules(item, "self.k != 'b'"), {
          'x-kubernetes-list-type': 'map',
          'x-kubernetes-list-map-keys': ['k'],
        }),
        'size(self) < 2',
        'self == oldSelf',
      ),
      map: rules(
        { type: 'object', maxProperties: 3, additionalProperties: rising() },
        'size(self) < 2',
      ),
      open: rules(
        { ...object({ n: integer }), 'x-kubernetes-preserve-unknown-fields': true },
        'has(self.n)',
      ),
      held: rules(
        {
          ...object({
            n: integer,
            apiVersion: string,
            kind: string,
            metadata: object({ name: string }),
          }),
          'x-kubernetes-embedded-resource': true,
        },
        'has(self.n)',
      ),
    });
    const root = object({
      metadata: object({ name: rules({ ...string, maxLength: 9 }, "!self.endsWith('7')") }),
      spec: rules(spec, 'has(self.n)'),
      status: object({ n: rising() }),
    });
    return rules(
      root,
      '!has(self.status) || !has(self.status.n) || self.status.n != 0',
      'has(self.spec.n)',
    );
  }

  const number = fc.nat(2);
  const record = (fields: Record<string, fc.Arbitrary<unknown>>) =>
    fc.record(fields, { requiredKeys: [], noNullPrototype: true });
  const parts = record({
    n: number,
    nullable: fc.option(number, { freq: 2 }),
    defaulted: number,
    atomic: fc.array(record({ v: number }), { maxLength: 2 }),
    set: fc.uniqueArray(number),
    keyed: fc.uniqueArray(fc.record({ k: fc.constantFrom('a', 'b'), v: number }), {
      selector: ({ k }) => k,
    }),
    map: record({ a: number, b: number }),
    open: record({ n: number, other: number }),
    held: record({ n: number, metadata: fc.constant({ name: 'a' }) }).map((rest) => ({
      apiVersion: 'v1',
      kind: 'A',
      ...rest,
    })),
  });
  const reversed = (spec: Record<string, unknown>) =>
    Object.fromEntries(
      Object.entries(spec).map(([name, value]) => [
        name,
        Array.isArray(value) ? value.toReversed() : value,
      ]),
    );

  it('breaks the same transition rules, and ratchets the same others', async () => {
    const { access } = sharedServer();
    const group = `${uniqueName('ratchet')}.example.com`;
    const { crd, Widget, widget } = kindWith(schemaOf(true), group);
    const [namespace] = await Promise.all([
      createNamespace(),
      installCrd(kindWith(schemaOf(false), group).crd),
    ]);
    const widgets = `/apis/${group}/v1/namespaces/${namespace}/widgets`;
    const send = (method: string, path: string, body: object) =>
      rawRequest(access, method, path, body);

    const numRuns = Number(process.env.KUBE_APPLY_RUNS ?? 60);
    const samples = fc.sample(
      fc.noBias(fc.tuple(parts, parts, record({ n: number }), record({ n: number }))),
      { seed: 15, numRuns },
    );
    const stored = [];
    for (const [index, [spec, , status]] of samples.entries()) {
      const { json } = await send('POST', widgets, widget(spec, `w${index}`));
      stored.push((await send('PUT', `${widgets}/w${index}/status`, { ...json, status })).json);
    }
    const crdPath = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${crd.metadata.name}`;
    await rawRequest(access, 'PATCH', crdPath, { spec: crd.spec }, 'application/merge-patch+json');
    await expect
      .poll(async () => (await send('POST', `${widgets}?dryRun=All`, widget({}))).status, {
        timeout: 60_000,
      })
      .toBe(422);

    const named = (issues: { message: string }[]) =>
      issues.map(({ message }) => /#\d+$/.exec(message)?.[0] ?? message).sort();
    const seen = new Set<string>();
    const differences = [];
    for (const [index, [, change, , status]] of samples.entries()) {
      const previous = stored[index];
      const specs = [
        previous.spec,
        reversed(previous.spec),
        { ...previous.spec, ...Object.fromEntries(Object.entries(change).slice(0, 2)) },
        change,
      ];
      const writes = [
        ...specs.map((spec) => ({
          to: `/w${index}`,
          value: { ...previous, spec, status },
          options: { previous },
        })),
        {
          to: `/w${index}/status`,
          value: { ...previous, spec: change, status },
          options: { previous, part: 'status' as const },
        },
        { to: '', value: { ...widget(change, `x${index}`), status }, options: {} },
      ];
      for (const { to, value, options } of writes) {
        const theirs = named(
          causesOf(await send(to ? 'PUT' : 'POST', `${widgets}${to}?dryRun=All`, value)),
        );
        const ours = named(validate(Widget, value, { cel, ...options }));
        for (const name of theirs) seen.add(name);
        if (String(ours) !== String(theirs))
          differences.push(
            JSON.stringify({ to, theirs, ours, old: previous.spec, spec: value.spec }),
          );
      }
    }
    expect(differences).toEqual([]);
    expect(seen.size).toBeGreaterThan(25);
  });
});
