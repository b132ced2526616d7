import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { filterModel } from '../../../generator/sources/filter.js';
import { loadSources } from '../../../generator/sources/load-sources.js';
import { kindDifference } from '../../../generator/sources/same-schema.js';
import { formatYaml } from '../../../src/manifest/format-yaml.js';
import type { ApiModel } from '../../../src/schema/openapi/api-model.js';
import { readCrd } from '../../../src/schema/openapi/read-crd.js';
import { freePort } from '../../support/api-server.js';
import { testCrd } from '../../support/crd.js';
import { scratchFolder } from './support.js';

const widget = testCrd({ group: 'a.example.com' });
const gadget = testCrd({ group: 'b.example.com', kind: 'Gadget' });
const kindsOf = ({ resources }: ApiModel) => resources.map(({ kind }) => kind).sort();

/** OpenAPI v2 for a recursive Widget, whose `spec.size` has the given type. */
function swagger(type: string) {
  const kind = { group: 'a.example.com', version: 'v1', kind: 'Widget' };
  const get = { 'x-kubernetes-action': 'get', 'x-kubernetes-group-version-kind': kind };
  const spec = { $ref: '#/definitions/com.example.a.v1.Spec' };
  return {
    swagger: '2.0',
    paths: { '/apis/a.example.com/v1/namespaces/{namespace}/widgets/{name}': { get } },
    definitions: {
      'com.example.a.v1.Widget': {
        type: 'object',
        properties: { spec },
        'x-kubernetes-group-version-kind': [kind],
      },
      'com.example.a.v1.Spec': { type: 'object', properties: { child: spec, size: { type } } },
    },
  };
}

describe('loadSources', () => {
  test('finds CRDs in nested folders, bundles and lists, and passes over the rest', async () => {
    const others = ['', 'null', '# a comment', 'just text', '- a list', 'kind: Deployment'];
    const folder = scratchFolder({
      'bundle.yaml': [...others, formatYaml(widget)].join('\n---\n'),
      'deep/list.json': { apiVersion: 'v1', kind: 'List', items: [gadget] },
      'README.md': '{{ not read }}',
    });
    expect(kindsOf(await loadSources([folder]))).toEqual(['Gadget', 'Widget']);
  });

  test('reads a URL, and keeps its query out of messages', async () => {
    const server = createServer((request, response) =>
      response.end(request.url === '/crd' ? formatYaml(widget) : 'kind: Pod'),
    ).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    expect(kindsOf(await loadSources([`${url}/crd`]))).toEqual(['Widget']);
    await expect(loadSources([`${url}/pod?token=private`])).rejects.toThrow(`${url}/pod: holds no`);
    const closed = `http://127.0.0.1:${await freePort()}/crd`;
    await expect(loadSources([closed])).rejects.toThrow(`${closed}: cannot be read`);
  });

  const unserved = structuredClone(widget);
  unserved.spec.versions[0]!.served = false;
  test.each([
    ['empty', '', ': holds no CustomResourceDefinition and no OpenAPI document'],
    ['without CRDs', 'kind: Pod', ': holds no CustomResourceDefinition'],
    ['unserved', unserved, ': defines no Kubernetes kind'],
    [
      'of another API',
      { openapi: '3.0.0', paths: { '/pets': {} } },
      ': defines no Kubernetes kind',
    ],
    ['cut short', '{"swagger": "2.0", "paths": {', ':1:'],
    ['a Helm template', 'metadata:\n  {{- include "labels" . }}\n  a: b', 'Helm'],
    ['without a spec', `kind: Pod\n---\n${formatYaml({ ...widget, spec: {} })}`, ':3: the CRD'],
  ])('a source that is %s is named on one line, even beside a good one', async (_, bad, cause) => {
    const folder = scratchFolder({ 'good.json': gadget, 'bad.yaml': bad });
    const sources = [join(folder, 'good.json'), join(folder, 'bad.yaml')];
    const message = await loadSources(sources).then(String, (error) => error.message);
    expect(message).toMatch(/^\S+bad\.yaml:[^\n]+$/);
    expect(message).toContain(cause);
  });

  test('copies of a kind may differ in their descriptions only', async () => {
    const copy = testCrd({
      group: 'a.example.com',
      spec: { size: { type: 'integer', description: 'x' } },
    });
    const folder = scratchFolder({ 'a.json': widget, 'b.json': copy });
    expect(kindsOf(await loadSources([folder]))).toEqual(['Widget']);
  });

  test.each([
    ['spec.size', widget, testCrd({ group: 'a.example.com', spec: { size: { type: 'string' } } })],
    ['its scope', widget, { ...widget, spec: { ...widget.spec, scope: 'Cluster' } }],
    ['spec.size', swagger('integer'), swagger('string')],
  ])('two sources that disagree about %s are refused', async (difference, a, b) => {
    await expect(loadSources([scratchFolder({ 'a.json': a, 'b.json': b })])).rejects.toThrow(
      new RegExp(
        `a\\.json.* and .*b\\.json.* a.example.com/v1 Widget differently \\(${difference}\\)`,
      ),
    );
  });

  test('two copies of a recursive schema agree', async () => {
    const folder = scratchFolder({ 'a.json': swagger('string'), 'b.json': swagger('string') });
    expect(kindsOf(await loadSources([folder]))).toEqual(['Widget']);
  });

  test('says so when a later document redefines a type that a kind uses', async () => {
    const warnings: string[] = [];
    const later = { swagger: '2.0', definitions: swagger('integer').definitions };
    const folder = scratchFolder({ 'a.json': swagger('string'), 'b.json': later });
    await loadSources([folder], { warn: (text) => warnings.push(text) });
    expect(warnings).toEqual([expect.stringMatching(/a\.json: .* Widget uses \(spec\.size\)/)]);
  });

  test('a CRD overrules OpenAPI, and says so', async () => {
    const warnings: string[] = [];
    const folder = scratchFolder({ 'a.json': swagger('string'), 'b.json': widget });
    const { resources } = await loadSources([folder], { warn: (text) => warnings.push(text) });
    expect(resources).toMatchObject([{ kind: 'Widget', custom: true }]);
    expect(warnings).toEqual([expect.stringContaining('the CRD is used')]);
  });
});

test('a change at any depth is found, at its path', () => {
  const steps = fc.array(fc.constantFrom('.a', '.b', '[]', '[*]'), { maxLength: 6 });
  const rule = fc.constantFrom(
    { pattern: 'x' },
    { maxLength: 1 },
    { enum: ['x'] },
    { nullable: true },
  );
  const nest = (inner: object, step: string) => {
    if (step === '[]') return { type: 'array', items: inner };
    if (step === '[*]') return { type: 'object', additionalProperties: inner };
    return { type: 'object', properties: { [step.slice(1)]: inner } };
  };
  const property = fc.property(steps, rule, (path, added) => {
    const read = (leaf: object) =>
      readCrd(
        testCrd({ group: 'a.example.com', spec: { root: path.reduceRight(nest, leaf) } }),
      )[0]!;
    const plain = { type: 'string' };
    expect(kindDifference(read(plain), read(plain))).toBeUndefined();
    expect(kindDifference(read(plain), read({ ...plain, ...added }))).toBe(
      `spec.root${path.join('')}`,
    );
  });
  fc.assert(property, { seed: 1 });
});

describe('filterModel', () => {
  const resources = [widget, gadget, testCrd({ group: 'b.example.com' })].flatMap((crd) =>
    readCrd(crd),
  );
  const model = {
    resources: [...resources, { ...resources[0]!, apiVersion: 'v1', kind: 'Pod' }],
    definitions: [],
  };

  test.each([
    [{}, ['Gadget', 'Pod', 'Widget', 'Widget']],
    [{ groups: ['core'] }, ['Pod']],
    [{ groups: ['b.example.com/v1'] }, ['Gadget', 'Widget']],
    [{ kinds: ['widget'] }, ['Widget', 'Widget']],
    [{ kinds: ['Widget.a.example.com', 'Pod'] }, ['Pod', 'Widget']],
    [{ groups: ['b.example.com'], kinds: ['Widget'] }, ['Widget']],
  ])('%j', (filter, kinds) => {
    expect(kindsOf(filterModel(model, filter))).toEqual(kinds);
  });

  test.each([
    [
      { groups: ['core', 'a.exmple.com'] },
      '"a.exmple.com" matches nothing; did you mean "a.example.com"?',
    ],
    [{ kinds: ['Pod', 'Widgets'] }, 'the kind "Widgets" matches nothing; did you mean "Widget"?'],
    [{ groups: ['core'], kinds: ['Gadget'] }, 'the kind "Gadget" matches nothing in core'],
    [{ groups: ['core', 'b.example.com'], kinds: ['Pod'] }, 'matches nothing among Pod'],
  ])('%j is refused', (filter, message) => {
    expect(() => filterModel(model, filter)).toThrow(message);
  });
});
