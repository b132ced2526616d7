import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { behaviourOf, crdWith, emitCrds, typeErrors, writeModules } from '../../support/emitted.js';

const text = { type: 'string' };
const object = (properties: object, rest = {}) => ({ type: 'object', properties, ...rest });
const preserve = { 'x-kubernetes-preserve-unknown-fields': true };

describe('a schema becomes a type', () => {
  test.each([
    [{ type: 'integer', format: 'int64' }, 'number'],
    [{ type: 'string', format: 'date-time' }, 'string'],
    [{ type: 'string', format: 'byte' }, 'k.Base64'],
    [{ type: 'string', nullable: true }, 'string | null'],
    [{ 'x-kubernetes-int-or-string': true }, 'k.IntOrString'],
    [
      { type: 'string', enum: ['=', '!=', '', 'a', 'A', "it's"] },
      `'=' | '!=' | '' | 'a' | 'A' | 'it\\'s'`,
    ],
    [{ type: 'integer', enum: [301, -1] }, '301 | -1'],
    [{ type: 'string', nullable: true, enum: ['a', null] }, `'a' | null`],
    [{ ...preserve, enum: [true, { a: [1] }] }, 'true | { a: [1] }'],
    [preserve, 'unknown'],
    [{ type: 'object', ...preserve }, '{ [key: string]: unknown }'],
    [{ type: 'object' }, '{ [key: string]: never }'],
    [{ type: 'object', additionalProperties: text }, '{ [key: string]: string }'],
    [{ type: 'array', items: { type: 'string', enum: ['a', 'b'] } }, `('a' | 'b')[]`],
    [{ type: 'array', items: { type: 'array', items: text } }, 'string[][]'],
  ])('%j', (schema, type) => {
    const emitted = emitCrds([crdWith(object({ field: schema }))]);
    expect(emitted.text).toContain(`  field?: ${type};\n`);
    expect(emitted.warnings).toEqual([]);
  });
});

test('the types accept what the schema does and nothing else', () => {
  const spec = object(
    {
      size: { type: 'integer' },
      source: object(
        { git: text, oci: text },
        { oneOf: [{ required: ['git'] }, { required: ['oci'] }] },
      ),
      values: object({ known: text }, preserve),
      template: { type: 'object', 'x-kubernetes-embedded-resource': true, ...preserve },
      parts: {
        type: 'array',
        'x-kubernetes-list-type': 'map',
        'x-kubernetes-list-map-keys': ['class', 'zone'],
        items: object(
          { class: text, zone: { ...text, default: 'a' } },
          { required: ['class', 'zone'] },
        ),
      },
    },
    { required: ['size'] },
  );
  const use = `
    import { ApplyPart, ApplyWidget, type Widget } from './example.com/v1.js';
    const identity = { apiVersion: 'example.com/v1', kind: 'Widget', metadata: {} } as const;
    const whole: Widget = { ...identity, spec: { size: 1, values: { known: 'a', other: 2 } } };
    // @ts-expect-error: size is required
    const partial: Widget = { ...identity, spec: {} };
    ApplyWidget('a').withSpec((spec) => spec.withParts(ApplyPart('x'), { class: 'y' }));
    ApplyWidget('a').withSpec({ template: { kind: 'Pod', metadata: { name: 'a' }, spec: {} } });
    // @ts-expect-error: an item needs its key
    ApplyWidget('a').withSpec({ parts: [{ zone: 'b' }] });
    // @ts-expect-error: combinators leave the properties typed
    ApplyWidget('a').withSpec({ source: { git: 1 } });
    // @ts-expect-error: so does keeping unknown fields
    ApplyWidget('a').withSpec({ values: { known: 1 } });
    // @ts-expect-error: a whole spec is no apply configuration
    ApplyWidget('a').withSpec(whole.spec);
  `;
  expect(typeErrors([...emitCrds([crdWith(spec)]).files, ['use.ts', use]])).toEqual([]);
});

test('docs carry the description, the merge behaviour and deprecations', () => {
  const list = { type: 'array', items: object({ id: text }) };
  const keyed = { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['id'] };
  const { text: module } = emitCrds([
    crdWith(
      object({ a: { ...list, description: 'Old. Deprecated: use b.' }, b: { ...list, ...keyed } }),
    ),
  ]);
  expect(module).toMatch(
    /Old\. Deprecated: use b\.\n.*\n.*Atomic.*\n.*\n +\* @deprecated\n +\*\/\n +a\?:/,
  );
  expect(module).toContain('/** Merges item by item, keyed by `id`. */\n  b?:');
});

test.each([
  [{ type: 'text' }, 'spec.odd: "type" is ignored', 'unknown'],
  [{ type: 'array', items: [text] }, 'spec.odd: "items" is ignored', 'unknown[]'],
  [{ type: 'string', pattern: '(?<=a)b' }, 'spec.odd: the pattern is ignored', 'string'],
  [{ $ref: '#/definitions/Gone' }, 'spec.odd: Gone cannot be resolved', 'unknown'],
  [{ properties: { a: text } }, 'spec.odd: the schema has no type', 'Odd'],
  [null, 'spec.odd: the schema is not an object', 'unknown'],
  [{ type: 'array', items: text, 'x-kubernetes-list-type': 'map' }, 'taken as atomic', 'string[]'],
])('the odd schema %j gives a warning and the nearest type', (odd, warning, type) => {
  const { text: module, warnings } = emitCrds([crdWith(object({ odd }))]);
  expect(warnings.join('\n')).toContain(warning);
  expect(module).toContain(`  odd?: ${type};\n`);
});

const awkward = [
  ...[
    '__proto__',
    'constructor',
    'toString',
    'build',
    'new',
    'default',
    'out',
    'with',
    '',
    '0',
    '1a',
  ],
  ...[
    'a-b',
    'a.b',
    'a_b',
    'aB',
    'AB',
    '$ref',
    'größe',
    '日本',
    '💥',
    "it's",
    'a"b',
    'a\\',
    'a\nb',
    '${a}',
  ],
  ...[
    '*/',
    '/*',
    '`',
    '@ts-nocheck',
    '\u2028',
    'Record',
    'Array',
    'Object',
    'Apply',
    'Builder',
    'k',
  ],
  ...['labels', 'name', 'controller', 'resource', 'schema', '*/ throw 1; /*', '\n* /\n@deprecated'],
];

const word = fc.oneof(fc.constantFrom(...awkward), fc.string({ unit: 'grapheme', maxLength: 4 }));
const properties = (field: fc.Arbitrary<object>) =>
  fc.array(fc.tuple(word, field), { minLength: 1, maxLength: 6 }).map(Object.fromEntries);

const { schema: randomSchema } = fc.letrec<{ schema: object; struct: { properties: object } }>(
  (tie) => ({
    struct: fc.record({
      type: fc.constant('object'),
      description: word,
      properties: properties(tie('schema')),
    }),
    schema: fc.oneof(
      { maxDepth: 3 },
      fc.record({
        type: fc.constant('string'),
        description: word,
        default: word,
        nullable: fc.boolean(),
      }),
      fc.record({
        type: fc.constant('string'),
        enum: fc.array(word),
        pattern: fc.constant(`^(?i)'\\d`),
      }),
      fc
        .jsonValue({ maxDepth: 2 })
        .map((value) => ({ ...preserve, enum: [JSON.parse(JSON.stringify(value))] })),
      tie('struct'),
      tie('schema').map((values) => ({ type: 'object', additionalProperties: values })),
      tie('struct').map((item) => {
        const keys = Object.keys(item.properties).slice(0, 2);
        const merge = { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': keys };
        return { type: 'array', items: { ...item, required: keys }, ...merge };
      }),
    ),
  }),
);

test('any names and descriptions compile, import and describe the same schema', async () => {
  const roots = fc.sample(properties(randomSchema), { seed: 7, numRuns: 40 });
  const kinds = ['Record', 'Array', 'Object', 'Widget', 'ApplyWidget', 'WidgetBuilder', 'my-kind'];
  const every = Object.fromEntries(awkward.map((name) => [name, text]));
  const crds = [every, ...roots].map((root, index) =>
    crdWith(object(root), kinds[index] ?? `Kind${index}`, root),
  );
  const { files, resources } = emitCrds(crds);
  expect(typeErrors(files)).toEqual([]);
  expect(files.get('example.com/v1.ts')).not.toMatch(/^\s*(\/\*)?\*\s*@/m);

  const module = await import(join(writeModules(files), 'example.com/v1.ts'));
  const loaded = Object.values<(typeof resources)[number]>(module);
  for (const { kind, schema } of resources) {
    const generated = loaded.find((value) => value.kind === kind)!;
    expect(behaviourOf(generated.schema)).toEqual(behaviourOf(schema));
  }

  // Every field has a setter of its own, under the name that its interface declares.
  const declared = /interface RecordBuilder [^]*?\n}/.exec(files.get('example.com/v1.ts')!)![0];
  const setters = [...declared.matchAll(/^ {2}(with[^(]*)\(value: string/gm)].map(
    ([, name]) => name!,
  );
  const builder = setters.reduce((built, name) => built[name]('x'), module.ApplyRecord('a'));
  const { apiVersion, kind, metadata, ...set } = builder.build();
  expect(Object.keys(set).sort()).toEqual(awkward.toSorted());
  expect(metadata).toEqual({ name: 'a' });
});
