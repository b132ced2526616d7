import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { compare, type CompareOptions, type Comparison } from '../../generator/index.js';
import { describeCluster, installCrd, sharedServer, uniqueName } from '../support/cluster.js';
import { corpusPath, describeCorpus } from '../support/corpus.js';
import { testCrd } from '../support/crd.js';
import { crdWith } from '../support/emitted.js';
import { runCli } from '../support/run-cli.js';
import { scratchFolder } from './sources/support.js';

const text = { type: 'string' };
const integer = { type: 'integer' };
const object = (properties: object, rest = {}) => ({ type: 'object', properties, ...rest });
const open = { 'x-kubernetes-preserve-unknown-fields': true };
const ruled = (...rules: object[]) => ({ ...text, 'x-kubernetes-validations': rules });
const texts = { type: 'array', items: text };
const items = { type: 'array', items: object({ name: text, port: integer }) };
const keyed = (...keys: string[]) => ({
  ...items,
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': keys,
});
const needs = (...fields: string[]) => fields.map((field) => ({ required: [field] }));

const folderOf = (crds: object[]) =>
  scratchFolder(Object.fromEntries(crds.map((crd, index) => [`${index}.json`, crd])));
const compareCrds = (before: object[], after: object[], options?: CompareOptions) =>
  compare(folderOf(before), folderOf(after), { onWarning: expect.fail, ...options });
const lines = ({ changes }: Comparison) =>
  changes.map(
    ({ locations: [{ kind, path }], message, breaks }) =>
      `${path || kind}: ${message} [${breaks.join()}]`,
  );

describe('a change to a value', () => {
  test.each<[object, object, ...string[]]>([
    [text, { ...text, description: 'New words.' }],
    [text, { ...text, description: 'Deprecated: use b.' }, ': field deprecated []'],
    [text, integer, ': type changed from string to integer [objects,code]'],
    [integer, { type: 'number' }, ': type changed from integer to number []'],
    [{ type: 'number' }, integer, ': type changed from number to integer [objects]'],
    [
      text,
      { 'x-kubernetes-int-or-string': true },
      ': type changed from string to int-or-string [code]',
    ],
    [object({ a: text }), texts, ': type changed from object to list [objects,code]'],
    [texts, { ...texts, items: integer }, '[]: type changed from string to integer [objects,code]'],
    [
      { type: 'object', additionalProperties: text },
      { type: 'object', additionalProperties: integer },
      '.*: type changed from string to integer [objects,code]',
    ],
    [text, { ...text, format: 'uuid' }, ': format uuid added [objects]'],
    [
      { ...integer, format: 'int32' },
      { ...integer, format: 'int64' },
      ': format changed from int32 to int64 []',
    ],
    [{ ...text, nullable: true }, text, ': may no longer be null [objects]'],
    [
      object({ a: text }, open),
      object({ a: text }),
      ': no longer keeps unknown fields [objects,code]',
    ],
    [
      object({ a: text }),
      object({ b: text }),
      '.a: field removed [objects,code]',
      '.b: field added []',
    ],
    [
      object({}),
      object({ a: text }, { required: ['a'] }),
      '.a: required field added [objects,code]',
    ],
    [
      object({}),
      object({ a: { ...text, default: 'x' } }, { required: ['a'] }),
      '.a: field added []',
    ],
    [
      object({}, open),
      object({ a: text }, open),
      '.a: field added, where any value was kept [objects]',
    ],
    [
      object({ a: text }),
      object({ a: text }, { required: ['a'] }),
      '.a: now required [objects,code]',
    ],
    [object({ a: text }, { required: ['a'] }), object({ a: text }), '.a: no longer required []'],
    [
      { ...text, enum: ['a', 'b'] },
      { ...text, enum: ['b', 'a'] },
    ],
    [
      { ...text, enum: ['a', 'b'] },
      { ...text, enum: ['b', 'c'] },
      ": enum value 'a' removed [objects,code]",
      ": enum value 'c' added []",
    ],
    [text, { ...text, enum: ['a'] }, ": enum ['a'] added [objects,code]"],
    [{ ...text, enum: ['a'] }, text, ": enum ['a'] removed []"],
    [
      { ...integer, default: 0 },
      { ...integer, default: 1 },
      ': default changed from 0 to 1 [objects]',
    ],
    [{ ...integer, default: 0 }, integer, ': default 0 removed [objects,code]'],
    [
      object({}, { ...open, default: { a: 1, b: 2 } }),
      object({}, { ...open, default: { b: 2, a: 1 } }),
    ],
    [
      { ...integer, maximum: 10 },
      { ...integer, maximum: 5 },
      ': maximum changed from 10 to 5 [objects]',
    ],
    [{ ...integer, minimum: 1 }, { ...integer, minimum: 0 }, ': minimum changed from 1 to 0 []'],
    [
      { ...integer, minimum: 1 },
      { ...integer, minimum: 0, exclusiveMinimum: true },
      ': minimum changed from 1 to 0 (exclusive) []',
    ],
    [
      { type: 'number', maximum: 1 },
      { type: 'number', maximum: 1, exclusiveMaximum: true },
      ': maximum changed from 1 to 1 (exclusive) [objects]',
    ],
    [
      text,
      { ...text, minLength: 0, maxLength: 9 },
      ': minLength 0 added []',
      ': maxLength 9 added [objects]',
    ],
    [{ ...texts, maxItems: 3 }, texts, ': maxItems 3 removed []'],
    [
      { ...integer, multipleOf: 4 },
      { ...integer, multipleOf: 2 },
      ': multipleOf changed from 4 to 2 []',
    ],
    [
      { ...integer, multipleOf: 2 },
      { ...integer, multipleOf: 4 },
      ': multipleOf changed from 2 to 4 [objects]',
    ],
    [
      { ...text, pattern: 'a' },
      { ...text, pattern: 'b' },
      ': pattern changed from /a/ to /b/ [objects]',
    ],
    [text, ruled({ rule: 'self == oldSelf' }), ': rule `self == oldSelf` added [objects]'],
    [ruled({ rule: 'a' }, { rule: 'b' }), ruled({ rule: 'b' }), ': rule `a` removed []'],
    [ruled({ rule: 'a &&\n  b' }), ruled({ rule: 'a && b' })],
    [
      ruled({ rule: "'a  b'", message: 'm' }),
      ruled({ rule: "'a b'", message: 'm' }),
      ": rule changed from `'a  b'` to `'a b'` [objects]",
    ],
    [
      ruled({ rule: 'a' }),
      ruled({ rule: 'a', message: 'm' }),
      ': rule `a` reports failures differently []',
    ],
    [object({ a: text }), object({ a: text }, { anyOf: needs('a') }), ': anyOf added [objects]'],
    [
      object({ a: text }, { oneOf: needs('a') }),
      object({ a: text, b: text }, { oneOf: needs('b', 'a') }),
      ': oneOf changed []',
      '.b: field added []',
    ],
    [
      object({ a: text, b: text }, { oneOf: needs('a') }),
      object({ a: text, b: text }, { oneOf: needs('a', 'b') }),
      ': oneOf changed [objects]',
    ],
    [
      object({ a: text }),
      object({ a: text }, { allOf: needs('a') }),
      '.a: now required [objects,code]',
    ],
    [texts, { ...texts, 'x-kubernetes-list-type': 'atomic' }],
    [
      texts,
      { ...texts, 'x-kubernetes-list-type': 'set' },
      ': merging changed from atomic to set [ownership,objects]',
    ],
    [keyed('name'), items, ': merging changed from keyed by name to atomic [ownership]'],
    [
      keyed('name'),
      keyed('port', 'name'),
      ': merging changed from keyed by name to keyed by name and port [ownership]',
    ],
    [keyed('name', 'port'), keyed('port', 'name')],
    [
      object({ a: text }),
      object({ a: text }, { 'x-kubernetes-map-type': 'atomic' }),
      ': merging changed from granular to atomic [ownership]',
    ],
  ])('%j to %j', async (before, after, ...expected) => {
    const comparison = await compareCrds([crdWith(before)], [crdWith(after)]);
    expect(lines(comparison)).toEqual(expected.map((line) => `spec${line}`));
    expect(comparison.breaking).toBe(expected.some((line) => !line.endsWith(' []')));
  });

  test('of the rules for a name', async () => {
    const named = (maxLength: number) =>
      crdWith(text, 'Widget', { metadata: object({ name: { ...text, maxLength } }) });
    expect(lines(await compareCrds([crdWith(text)], [named(9)]))).toEqual([
      'metadata.name: maxLength 9 added [objects]',
    ]);
    expect(lines(await compareCrds([named(9)], [named(20)]))).toEqual([
      'metadata.name: maxLength changed from 9 to 20 []',
    ]);
  });
});

test('kinds, versions and endpoints', async () => {
  const before = [
    testCrd({ versions: ['v1alpha1', 'v1beta1'], subresources: { status: {} } }),
    testCrd({ kind: 'Gadget' }),
  ];
  const widget = testCrd({ versions: ['v1beta1', 'v1'], scope: 'Cluster' });
  Object.assign(widget.spec.versions[0]!, { deprecated: true });
  expect(lines(await compareCrds(before, [widget, testCrd({ kind: 'Gizmo' })]))).toEqual([
    'Gadget: kind removed [objects,code]',
    'Gizmo: kind added []',
    'Widget: version added []',
    'Widget: version removed; use v1 or v1beta1 [objects,code]',
    'Widget: version deprecated []',
    'Widget: scope changed from Namespaced to Cluster [objects,code]',
    'Widget: subresource status removed [code]',
  ]);
});

test('a change to a type that a CRD repeats is reported once, with each place', async () => {
  const crds = (part: object) =>
    ['Widget', 'Gadget'].map((kind) =>
      testCrd({ kind, spec: { main: part, others: { type: 'array', items: part } } }),
    );
  const { changes } = await compareCrds(
    crds(object({ a: text, b: text })),
    crds(object({ a: text })),
  );
  expect(changes).toHaveLength(1);
  expect(changes[0]!.locations.map(({ kind, path }) => `${kind} ${path}`)).toEqual([
    'Gadget spec.main.b',
    'Widget spec.main.b',
    'Gadget spec.others[].b',
    'Widget spec.others[].b',
  ]);
});

test('filters may match either side, and wrong arguments are refused', async () => {
  const sides = [[testCrd()], [testCrd({ group: 'b.example.com', kind: 'Gadget' })]] as [
    object[],
    object[],
  ];
  expect(await compareCrds(...sides, { kinds: ['gadget'] })).toMatchObject({
    changes: [{ change: 'added' }],
    breaking: false,
  });
  for (const options of [{ groups: ['example.com'] }, { breakingOnly: true }]) {
    expect(lines(await compareCrds(...sides, options))).toEqual([
      'Widget: kind removed [objects,code]',
    ]);
  }
  await expect(compareCrds(...sides, { kinds: ['Gadgit'] })).rejects.toThrow(
    'did you mean "Gadget"',
  );
  await expect(compareCrds(...sides, { kind: [] } as never)).rejects.toThrow('unknown option');
  await expect(compare(1.34 as never, '1.36')).rejects.toThrow('old: expected a version');
  await expect(compare('1.20', '1.36')).rejects.toThrow('Kubernetes 1.20 is not bundled');
  await expect(compare('-', ['-'])).rejects.toThrow('only one of the two sides');
});

test('bundled versions: removals, deprecations, and a shared type once', async () => {
  const comparison = await compare('v1.32.3', '1.36');
  expect(lines(comparison)).toEqual(
    expect.arrayContaining([
      'Endpoints: version deprecated []',
      'VolumeAttributesClass: version removed; use v1 or v1beta1 [objects,code]',
    ]),
  );
  const added = comparison.changes.filter(({ locations }) =>
    locations[0].path.endsWith('.hostnameOverride'),
  );
  expect(added).toMatchObject([{ type: 'PodSpec', change: 'added', breaking: false }]);
  expect(added[0]!.locations).toContainEqual({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    path: 'spec.template.spec.hostnameOverride',
  });
});

describeCorpus('published OpenAPI', () => {
  const release = (version: string) => corpusPath('releases', `v${version}.json`);

  test('gives the same changes as the bundled versions', async () => {
    const bundled = await compare('1.34', '1.36');
    expect(bundled.changes.length).toBeGreaterThan(50);
    expect(await compare(release('1.34'), release('1.36'))).toEqual(bundled);
    expect((await compare(release('1.36'), '1.36')).changes).toEqual([]);
  });

  test('without enums does not show as having lost them', async () => {
    const warnings: string[] = [];
    const onWarning = (message: string) => void warnings.push(message);
    const { changes } = await compare(corpusPath('openapi', 'v1.36-swagger.json'), '1.36', {
      onWarning,
    });
    expect(changes.filter(({ aspect }) => aspect === 'enum')).toEqual([]);
    expect(warnings).toEqual([expect.stringContaining('no enums')]);
  });
});

describeCluster('a cluster', () => {
  test('is compared with CRDs in their groups alone', async () => {
    const group = `${uniqueName('compare')}.example.com`;
    const size = { ...integer, default: 1, 'x-kubernetes-validations': [{ rule: 'self > 0' }] };
    const installed = testCrd({ group, spec: { size } });
    await installCrd(installed);
    const cluster = { cluster: sharedServer().access };
    expect((await compare(cluster, folderOf([installed]))).changes).toEqual([]);
    const next = [
      testCrd({ group, spec: { size: { ...size, maximum: 5 } } }),
      testCrd({ group: `new-${group}` }),
    ];
    expect(lines(await compare(cluster, folderOf(next)))).toEqual([
      'spec.size: maximum 5 added [objects]',
      'Widget: kind added []',
    ]);
  });

  test('is named on the command line, with a context', async () => {
    const args = [
      'compare',
      'cluster',
      'cluster:missing',
      '--kubeconfig',
      sharedServer().kubeconfig,
    ];
    expect(await runCli(args)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('missing'),
    });
  });
});

test('the command prints text or JSON, and exits 1 only if something breaks', async () => {
  const folder = scratchFolder({
    'a.json': testCrd(),
    'b.json': testCrd({ spec: { size: integer, colour: text } }),
  });
  const [a, b] = [join(folder, 'a.json'), join(folder, 'b.json')];
  expect(await runCli(['compare', b, a])).toEqual({
    code: 1,
    stdout: 'Widget (example.com/v1)\n  ! spec.colour: field removed (breaks objects and code)\n',
    stderr: '1 change, 1 breaking\n',
  });
  const { code, stdout } = await runCli(['compare', a, b, '-o', 'json']);
  expect([code, JSON.parse(stdout)]).toEqual([0, await compare(a, b)]);
});
