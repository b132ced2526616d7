import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { emitModules } from '../../../generator/emit/emit-modules.js';
import { readOpenApi } from '../../../src/schema/openapi/read-openapi.js';
import {
  behaviourOf,
  crdWith,
  emitCrds,
  textsOf,
  typeErrors,
  writeModules,
} from '../../support/emitted.js';

const text = { type: 'string' };
const object = (properties: object, rest = {}) => ({ type: 'object', properties, ...rest });
const reference = (id: string) => ({ $ref: `#/definitions/${id}` });

/** Emits an OpenAPI document whose first definition is a kind. */
function emitDefinitions(definitions: Record<string, object>) {
  const kind = { group: 'example.com', version: 'v1', kind: 'Widget' };
  const get = { 'x-kubernetes-action': 'get', 'x-kubernetes-group-version-kind': kind };
  Object.assign(Object.values(definitions)[0]!, { 'x-kubernetes-group-version-kind': [kind] });
  const paths = { '/apis/example.com/v1/widgets/{name}': { get } };
  const warnings: string[] = [];
  const warn = (message: string) => void warnings.push(message);
  const model = readOpenApi([{ swagger: '2.0', paths, definitions }], warn);
  const files = textsOf(emitModules(model, { importExtension: '.js', warn }).files);
  expect(warnings).toEqual([]);
  return files;
}

describe('OpenAPI', () => {
  test('ids that are Go import paths resolve, and name safe modules', () => {
    const files = emitDefinitions({
      'example.com/api/v1.Widget': object({ part: reference('example.com~1..~1shared.Part') }),
      'example.com/../shared.Part': object({ size: text }),
    });
    expect([...files.keys()]).toEqual(['example.com/shared.ts', 'example.com/v1.ts']);
    expect(files.get('example.com/v1.ts')).toContain('part?: exampleShared.Part;');
  });

  test.each([[{}], [[null]], ['Widget']])('the malformed kind %j names none', (kinds) => {
    const Part = object({ size: text }, { 'x-kubernetes-group-version-kind': kinds });
    const files = emitDefinitions({ Widget: object({ part: reference('Part') }), Part });
    expect(files.get('example.com/v1.ts')).toContain('part?: Part;');
  });

  test('a type with fields and other entries may hold itself', () => {
    const Tree = object({ left: reference('Tree') }, { additionalProperties: text });
    const files = emitDefinitions({ Widget: object({ tree: reference('Tree') }), Tree });
    expect(files.get('example.com/v1.ts')).toContain('left?: Tree;');
  });

  test('a chain of references may be longer than the stack', () => {
    const links = Array.from({ length: 3000 }, (_, n) => [
      `Link${n}`,
      object({ next: reference(`Link${n + 1}`) }),
    ]);
    const files = emitDefinitions({ ...Object.fromEntries(links), Link3000: text });
    expect(files.get('example.com/v1.ts')).toContain('next?: Link2999;');
  });
});

describe('deprecation', () => {
  test.each([
    ['Deprecated: use size.', true],
    ['[Deprecated] The size.', true],
    ['The size\nDEPRECATED, to be removed', true],
    ['The size. This field\nis deprecated.', true],
    ['Replaces the\ndeprecated field size.', false],
  ])('%j', (description, isDeprecated) => {
    const emitted = emitCrds([crdWith(object({ field: { ...text, description } }))]);
    expect(emitted.text.includes('@deprecated')).toBe(isDeprecated);
  });

  test('of one field does not spread to a type that others share', () => {
    const part = (description: string) => object({ size: text }, { description });
    const emitted = emitCrds([crdWith(object({ a: part('Deprecated: use b.'), b: part('New.') }))]);
    expect(emitted.text).toContain('@deprecated');
    expect(emitted.text).not.toMatch(/@deprecated\s+\*\/\nexport/);
  });

  test("of a CRD's version marks its kind", () => {
    const crd = crdWith(text);
    Object.assign(crd.spec.versions[0]!, { deprecated: true, deprecationWarning: 'Use v2.' });
    expect(emitCrds([crd]).text).toMatch(/Use v2\.[^/]*@deprecated\s+\*\/\nexport const Widget:/);
  });
});

test('typeless fields and the rules of names reach the generated schema', async () => {
  const metadata = object({ name: { ...text, pattern: '^a' } });
  const keepsUnknown = { 'x-kubernetes-preserve-unknown-fields': true };
  const spec = object({
    loose: { ...keepsUnknown, properties: { size: text } },
    list: { ...keepsUnknown, items: text },
    template: object(
      { metadata, kind: { ...text, enum: ['Pod'] } },
      { 'x-kubernetes-embedded-resource': true },
    ),
  });
  const { files, resources, warnings } = emitCrds([crdWith(spec, 'Widget', { metadata })]);
  expect([...warnings, ...typeErrors(files)]).toEqual([]);
  const { Widget, ApplyWidget } = await import(join(writeModules(files), 'example.com/v1.ts'));
  expect(behaviourOf(Widget.schema)).toEqual(behaviourOf(resources[0]!.schema));
  expect(ApplyWidget('a').withLabels({ a: 'b' }).build().metadata.labels).toEqual({ a: 'b' });
});

test('the reference that a cluster publishes for embedded metadata is not odd', () => {
  const metadata = reference('io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta');
  const spec = object({ metadata }, { 'x-kubernetes-embedded-resource': true });
  expect(emitCrds([crdWith(spec)]).warnings).toEqual([]);
});

test('fields named as the methods of every object may be left out, and with() takes no whole spec', () => {
  const spec = object({ size: text, constructor: text, toString: text, valueOf: text });
  const use = `import { ApplyWidget, type Widget, type WidgetSpec } from './example.com/v1.js';
    declare const live: Widget;
    export const spec: WidgetSpec = { size: 'a' };
    ApplyWidget('a').withSpec({ size: 'a' }).withSpec((s) => s.with({ valueOf: 'a' }));
    // @ts-expect-error -- a wrong type
    ApplyWidget('a').withSpec({ valueOf: 1 });
    // @ts-expect-error -- a fetched spec
    ApplyWidget('a').withSpec((s) => s.with(live.spec!));`;
  expect(typeErrors([...emitCrds([crdWith(spec)]).files, ['use.ts', use]])).toEqual([]);
});

test('a field named as a method of every object may hold any object or list', () => {
  const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const spec = object({ constructor: open, toString: open, valueOf: { type: 'array' } });
  expect(typeErrors(emitCrds([crdWith(spec)]).files)).toEqual([]);
});

test('a name from a letter that has no capital can be read back', () => {
  const crds = [crdWith(object({ ĸey: object({ size: text }) }))];
  const first = emitCrds(crds);
  expect(emitCrds(crds, first.names).text).toBe(first.text);
});

test('a blank description gives no comment', () => {
  const { text: code } = emitCrds([crdWith(object({ size: { ...text, description: ' \n' } }))]);
  expect(code).toContain('export interface WidgetSpec {\n  size?: string;');
});

test('a default that is no scalar is not that of a list key', () => {
  const items = object({ name: { ...text, default: { toString: 'a' } } });
  const keyed = { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] };
  const { text: code } = emitCrds([crdWith({ type: 'array', items, ...keyed })]);
  expect(code).toContain('keyed by `name`.');
});
