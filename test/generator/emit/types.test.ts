import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { behaviourOf, crdWith, emitCrds, typeErrors, writeModules } from '../../support/emitted.js';
import { awkward, randomProperties } from './random-schemas.js';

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

test('a builder inside a literal gets an error that says to call build()', () => {
  const part = object({ name: text }, { required: ['name'] });
  const keyed = { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] };
  const spec = object({
    tls: object({ key: text }),
    parts: { type: 'array', items: part, ...keyed },
    zones: { type: 'object', additionalProperties: object({ size: text }) },
  });
  const use = `import * as v1 from './example.com/v1.js';
    v1.ApplyWidget('a').withSpec({ tls: v1.ApplyTls() });
    v1.ApplyWidget('a').withSpec({ parts: [v1.ApplyPart('a')] });
    v1.ApplyWidget('a').with({ spec: { zones: { a: v1.ApplyZone() } } });
    export const literal: v1.ApplyWidget = { spec: v1.ApplyWidgetSpec() };
    v1.ApplyWidget('a').withSpec({ tls: v1.ApplyTls().build(), parts: [v1.ApplyPart('a').build()] });
  `;
  expect(typeErrors([...emitCrds([crdWith(spec)]).files, ['use.ts', use]])).toEqual(
    [2, 3, 4, 5].map((line) => expect.stringMatching(`^use.ts:${line}: .*call build\\(\\)`)),
  );
});

test('a defaulted field is certain on a stored object, and may be left out of a write', () => {
  const weighted = object({ name: text, weight: { type: 'integer', default: 1 } });
  const spec = object({
    size: { type: 'integer', default: 3 },
    colour: text,
    tls: object({ mode: { ...text, default: 'off' } }),
    limits: object({ cpu: { ...text, default: '1' } }, { default: {} }),
    parts: { type: 'array', items: weighted },
    zones: { type: 'object', additionalProperties: weighted },
    storedTls: object({ other: text }),
  });
  const use = `
    import type { Client } from 'kube-apply';
    import { ApplyWidget, type StoredTls, Widget } from './example.com/v1.js';
    declare const client: Client;
    const live = await client.get(Widget, { name: 'a' });
    // @ts-expect-error: the parent may be absent
    live.spec.size;
    if (live.spec) {
      const { size, limits, parts = [], zones = {}, tls, colour } = live.spec;
      const weights = [...parts.map((part) => part.weight), ...Object.values(zones).map((zone) => zone.weight)];
      const numbers: number[] = [size, ...weights];
      const texts: string[] = [limits.cpu, tls ? tls.mode : ''];
      // @ts-expect-error: it has no default
      colour.length;
    }
    const applied = await client.apply(ApplyWidget('a'));
    const sizes: number[] = [applied, ...client.informer(Widget).list()].map(({ spec }) => (spec ? spec.size : 0));
    const spec = { tls: {}, parts: [{}] };
    await client.create(Widget, { metadata: { name: 'a' }, spec });
    await client.replace(Widget, { ...live, spec });
    await client.update(Widget, { name: 'a' }, (current) => ({ ...current, spec }));
    const whole: Widget = live;
    const keepsItsName: StoredTls = { other: 'a' };
  `;
  expect(typeErrors([...emitCrds([crdWith(spec)]).files, ['use.ts', use]])).toEqual([]);
});

test('descriptors carry CEL rules in full, and types that differ only in them keep one name', async () => {
  const rule = {
    rule: "self.port > 0 && self.host != '\\n'",
    message: 'no',
    messageExpression: "'not ' + string(self.port)",
    fieldPath: '.port',
    reason: 'FieldValueForbidden',
    optionalOldSelf: true,
  };
  const ruled = (schema: object, ...rules: object[]) => ({
    ...schema,
    'x-kubernetes-validations': rules,
  });
  const peer = (port: object = text) => object({ max_age: text, port });
  const spec = object({
    a: ruled(peer(), rule),
    b: peer(),
    c: peer(ruled(text, { rule: 'self != ""' })),
    d: ruled(
      { type: 'array', items: ruled(peer(), { rule: 'true' }) },
      { rule: 'self.size() > 0' },
    ),
  });
  const metadata = object({ name: ruled(text, { rule: "self.startsWith('a')" }) });
  const { files, names, resources } = emitCrds([
    crdWith(ruled(spec, rule), 'Widget', { metadata }),
  ]);
  expect(Object.keys(names['example.com/v1']!.types)).toHaveLength(2);
  expect(typeErrors(files)).toEqual([]);

  const { Widget, ApplyWidget } = await import(join(writeModules(files), 'example.com/v1.ts'));
  expect(Widget.schema.fields().get('spec').validations).toEqual([rule]);
  expect(behaviourOf(Widget.schema)).toEqual(behaviourOf(resources[0]!.schema));
  type Chain = Record<string, (value: unknown) => unknown>;
  const built = ApplyWidget('a').withSpec((s: Chain) => s.withC!((c: Chain) => c.withMaxAge!('1')));
  expect(built.build().spec).toEqual({ c: { max_age: '1' } });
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

test('any names and descriptions compile, import and describe the same schema', async () => {
  const roots = randomProperties(7, 40);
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
