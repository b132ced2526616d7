import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson } from '../../src/internal/exact-json.js';
import { SharingParser } from '../../src/runtime/sharing-parser.js';
import { TextTable } from '../../src/runtime/parser-tables.js';
import { formatBody } from '../../src/transport/rest-client.js';

const seeded = { seed: 6, numRuns: 200 };

/** Few distinct pieces, so that texts repeat and nearly repeat. */
const word = fc.constantFrom(
  '',
  'a',
  'ab',
  '"',
  '\\',
  '\\"',
  '}]',
  'é',
  '😀',
  '__proto__',
  '0',
  'items',
);
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 9, depthSize: 'xlarge' },
    fc.oneof(word, fc.constantFrom(null, true, false, 0, 1, 12, -1.5, 1e21)),
    fc.array(tie('json'), { maxLength: 2 }),
    fc.array(fc.tuple(word, tie('json')), { maxLength: 3 }).map(Object.fromEntries),
  ),
}));

function objectIn(parser: SharingParser, text: string) {
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests reach into any kind
  return (parser.parse(`{"type":"ADDED","object":${text}}`) as any).object;
}

function isDeeplyFrozen(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return Object.isFrozen(value) && Object.values(value).every(isDeeplyFrozen);
}

test('gives what the plain parser gives, frozen, whatever it has seen before', () => {
  const parser = new SharingParser(() => 0);
  fc.assert(
    fc.property(fc.array(fc.oneof(json, fc.jsonValue())), fc.nat(2), (values, indent) => {
      for (const spec of values) {
        const text = JSON.stringify({ spec }, undefined, indent);
        const parsed = objectIn(parser, text);
        expect(formatBody(parsed)).toBe(formatBody(parseJson(text)));
        expect(isDeeplyFrozen(parsed.spec)).toBe(true);
      }
    }),
    seeded,
  );
});

test('refuses exactly the damaged texts that JSON.parse refuses', () => {
  const parser = new SharingParser(() => 0);
  const outcome = (parse: () => unknown) => {
    try {
      return JSON.stringify(parse());
    } catch (error) {
      return (error as Error).name;
    }
  };
  const insertion = fc.constantFrom(
    '',
    '"',
    ',',
    ':',
    '{',
    '}',
    '[',
    ']',
    '\\',
    'x',
    ' ',
    '0',
    '\u0001',
  );
  fc.assert(
    fc.property(json, fc.nat(), fc.nat(3), insertion, (spec, position, cut, inserted) => {
      const whole = JSON.stringify({ object: { spec } });
      parser.parse(whole);
      const at = position % (whole.length + 1);
      const text = whole.slice(0, at) + inserted + whole.slice(at + cut);
      expect(outcome(() => parser.parse(text))).toBe(outcome(() => JSON.parse(text)));
    }),
    { ...seeded, numRuns: 2000 },
  );
});

test('shares the equal parts of objects, across pages and events', () => {
  const parser = new SharingParser(() => 0);
  const pod = (workload: number, replica: number) => ({
    metadata: { name: `pod-${workload}-${replica}`, labels: { app: `app-${workload}` } },
    spec: { nodeName: `node-${replica}`, containers: [{ image: `image-${workload}` }] },
  });
  const items = Array.from({ length: 150 }, (_, index) => pod(Math.floor(index / 3), index));
  const page = parser.parse(JSON.stringify({ items })) as { items: typeof items };
  expect(new Set(page.items.map(({ spec }) => spec.containers)).size).toBe(50);
  const later = objectIn(parser, JSON.stringify(pod(7, 999)));
  expect(later.metadata.labels).toBe(page.items[21]!.metadata.labels);
});

test('forgets what it has seen once that passes its budget', () => {
  const parser = new SharingParser(() => 0);
  const read = (id: number) =>
    objectIn(parser, JSON.stringify({ data: { [id]: 'x'.repeat(10_000) } })).data;
  const first = read(0);
  expect(read(0)).toBe(first);
  for (let id = 1; id < 200; id++) read(id);
  expect(read(0)).not.toBe(first);
});

test('keeps integers beyond 2^53 exact at any depth', () => {
  const text =
    '{"a":9007199254740993,"b":[[[[[[[[-9007199254740993]]]]]]]],"c":0.1234567890123456}';
  const parsed = objectIn(new SharingParser(() => 0), text);
  expect(parsed).toEqual(parseJson(text));
  expect(parsed.a).toBe(9007199254740993n);
});

test('reads the deepest nesting that a server accepts', () => {
  let value = objectIn(
    new SharingParser(() => 0),
    `{"a":${'['.repeat(10_000)}${']'.repeat(10_000)}}`,
  ).a;
  while (value.length > 0) value = value[0];
  expect(Object.isFrozen(value)).toBe(true);
});

test('a text table finds exactly the texts that were added, whatever follows them', () => {
  const quoted = fc.string({ unit: 'binary', maxLength: 4 }).map((text) => JSON.stringify(text));
  fc.assert(
    fc.property(fc.array(quoted), fc.array(quoted), fc.string(), (added, others, rest) => {
      const table = new TextTable<string>();
      for (const text of added) table.add(text, text);
      for (const text of [...added, ...others]) {
        expect(table.find(`[${text}${rest}`, 1)?.value).toBe(
          added.includes(text) ? text : undefined,
        );
      }
    }),
    seeded,
  );
});
