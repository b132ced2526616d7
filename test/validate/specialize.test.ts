import fc from 'fast-check';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { afterEach, expect, it, vi } from 'vitest';
import type { Schema } from '../../src/schema/schema.js';
import { type Mode, startRun } from '../../src/validate/run.js';
import { specialize } from '../../src/validate/specialize.js';
import { validate } from '../../src/validate/verdict.js';
import { Plan, visit } from '../../src/validate/walk.js';
import { kindWith, object } from './cel/rule-kinds.js';
import { specs } from './specs.js';
import { widgetKind } from './widget.js';

afterEach(() => vi.unstubAllGlobals());

/** Specializes a plan after the first few values, so that the rest bring fields that it lacks. */
function expectSameVerdicts(
  schema: Schema,
  mode: Mode,
  custom: boolean,
  values: unknown[],
  seen: number,
) {
  const plan = new Plan(schema, { mode, custom });
  const passes = (walk: ReturnType<typeof specialize>, value: unknown) => {
    const run = startRun(1, false);
    walk(value, run, 0);
    return run.issues.length === 0;
  };
  const walked = (value: unknown) => passes((...args) => visit(plan, ...args), value);
  values.slice(0, seen).forEach(walked);
  const specialized = specialize(plan);
  expect(values.filter((value) => passes(specialized, value) !== walked(value))).toEqual([]);
  expect(new Set(values.map(walked)).size).toBe(2);
}

it.each(['full', 'apply', 'merge', 'partial'] as const)(
  'a specialized plan judges as the walk does in %s mode',
  (mode) => {
    const { Widget, widget } = widgetKind();
    const values = fc.sample(specs, { seed: 16, numRuns: 2000 }).map(widget);
    for (const seen of [10, values.length])
      expectSameVerdicts(Widget.schema, mode, true, values, seen);
  },
);

it('a specialized plan refuses what is not JSON', () => {
  const cycle: Record<string, unknown> = {};
  cycle.spec = cycle;
  const odd = [
    undefined,
    null,
    NaN,
    2 ** 31,
    1.5,
    1n,
    '',
    new Date(),
    new Map(),
    () => 1,
    [undefined],
    [null],
    cycle,
    Object.create(null),
  ];
  const values = [{}, ...odd].flatMap((value) => [
    value,
    { spec: value },
    { spec: { replicas: value } },
    { metadata: { labels: { a: value }, finalizers: [value] } },
    { metadata: { labels: value } },
  ]);
  expectSameVerdicts(Deployment.schema, 'apply', false, values, values.length);
});

it("a field's name stays text in a specialized plan", () => {
  const names = [
    '"; throw 1; //',
    "'\\",
    '`${a}`',
    '\u2028',
    '__proto__',
    'constructor',
    'toString',
  ];
  const all = (value: unknown) => Object.fromEntries(names.map((name) => [name, value]));
  const { Widget } = kindWith(
    object({ spec: { ...object(all({ type: 'string' })), required: names } }),
  );
  const without = names.map((name) =>
    Object.fromEntries(Object.entries(all('a')).filter(([own]) => own !== name)),
  );
  expectSameVerdicts(
    Widget.schema,
    'full',
    true,
    [all('a'), all(1), ...without].map((spec) => ({ spec })),
    1,
  );
});

it.each([true, false])(
  'issues keep their paths in a plan that is much used (code generation: %s)',
  (isAllowed) => {
    const define = vi.fn(function (...source: string[]) {
      if (!isAllowed) throw new EvalError('Code generation from strings disallowed');
      return new (Object.constructor as FunctionConstructor)(...source);
    });
    const { Widget, widget } = kindWith(
      object({ spec: { type: 'array', items: object({ n: { type: 'integer' } }) } }),
    );
    const many = Array.from({ length: 30_000 }, () => ({ n: 1 }));
    vi.stubGlobal('Function', define);
    const results = [many, many, [{ n: 1 }, { n: '1' }]].map((spec) =>
      validate(Widget, widget(spec)),
    );
    vi.unstubAllGlobals();
    expect(results).toMatchObject([[], [], [{ path: 'spec[1].n' }]]);
    expect(define).toHaveBeenCalledOnce();
  },
);
