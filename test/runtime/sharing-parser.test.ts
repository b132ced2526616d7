import fc from 'fast-check';
import { connect } from 'kube-apply';
import { expect, onTestFinished, test } from 'vitest';
import { parseJson } from '../../src/internal/exact-json.js';
import { SharingParser } from '../../src/runtime/sharing-parser.js';
import { TextTable } from '../../src/runtime/parser-tables.js';
import type { KubeObject } from '../../src/schema/resource.js';
import { formatBody } from '../../src/transport/rest-client.js';
import {
  createNamespace,
  describeCluster,
  installCrd,
  sharedServer,
  uniqueName,
} from '../support/cluster.js';
import { testCrd } from '../support/crd.js';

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

function objectIn(parser: SharingParser, text: string, previous?: KubeObject) {
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests reach into any kind
  return (parser.parse(`{"type":"ADDED","object":${text}}`, previous) as any).object;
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

test('takes from the last version exactly the large parts whose text is the same', () => {
  const padded = fc.tuple(json, fc.boolean()).map(([value, isList]) => {
    const parts = { value, padding: Array(40).fill(0) };
    return isList ? Object.values(parts) : parts;
  });
  const parts = fc.tuple(padded, padded, padded);
  const textOf = ([spec, data, fieldsV1]: unknown[]) =>
    JSON.stringify({ metadata: { managedFields: [{ fieldsV1 }] }, spec, data });
  const partsOf = ({ spec, data, metadata }: ReturnType<typeof objectIn>) => [
    spec,
    data,
    metadata.managedFields[0].fieldsV1,
  ];
  fc.assert(
    fc.property(parts, parts, fc.nat(7), (before, others, changed) => {
      const after = before.map((part, index) => (changed & (1 << index) ? others[index] : part));
      const previous = objectIn(new SharingParser(() => 0), textOf(before));
      // A new parser has no table that could find them.
      const parsed = objectIn(new SharingParser(() => 0), textOf(after), previous);
      expect(formatBody(parsed)).toBe(formatBody(parseJson(textOf(after))));
      for (const [index, part] of partsOf(parsed).entries()) {
        const isSame = before.some((old) => JSON.stringify(old) === JSON.stringify(after[index]));
        expect(partsOf(previous).includes(part)).toBe(isSame);
      }
    }),
    seeded,
  );
});

test('shares what lies under the keys of a field set, and of a map with too many keys', () => {
  const parser = new SharingParser(() => 0);
  const read = (id: number) => {
    const fieldsV1 = { 'f:env': { [`k:{"name":"V${id}"}`]: { '.': {}, 'f:name': {} } } };
    const object = { metadata: { managedFields: [{ fieldsV1 }] }, spec: { [`key-${id}`]: [1] } };
    const parsed = objectIn(parser, JSON.stringify(object));
    expect(parsed).toStrictEqual(object);
    const maps = [parsed.metadata.managedFields[0].fieldsV1['f:env'], parsed.spec];
    return maps.map((map) => Object.values(map)[0]);
  };
  const all = Array.from({ length: 300 }, (_, id) => read(id));
  expect(new Set(all.map(([fields]) => fields)).size).toBe(1);
  expect(all[299]![1]).toBe(all[298]![1]);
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

describeCluster('on a real server', () => {
  test.each(['built-in', 'Namespaced', 'Cluster'] as const)(
    'a change to a %s kind leaves its unchanged parts the same values',
    async (scope) => {
      const namespace = await createNamespace();
      const client = await connect({ ...sharedServer().access, namespace, fieldManager: 'test' });
      onTestFinished(() => client.close());
      let [apiVersion, kind, part] = ['v1', 'ConfigMap', 'data'];
      if (scope !== 'built-in') {
        const group = `${uniqueName('parts')}.example.com`;
        await installCrd(testCrd({ group, scope, spec: { text: { type: 'string' } } }));
        [apiVersion, kind, part] = [`${group}/v1`, 'Widget', 'spec'];
      }
      const resource = await client.resource(apiVersion, kind);
      // Too long for the table of texts.
      const object = { metadata: { name: 'a' }, [part]: { text: 'x'.repeat(40_000) } };
      await client.apply(resource, object);
      const events = client.watch(resource)[Symbol.asyncIterator]();
      await events.next();
      await client.apply(resource, { ...object, metadata: { name: 'a', labels: { name: 'b' } } });
      const { value } = await events.next();
      expect(value.object[part]).toEqual(object[part]);
      expect(value.object[part]).toBe(value.previous[part]);
    },
  );
});
