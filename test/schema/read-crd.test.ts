import { expect, test } from 'vitest';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { entrySchema } from '../../src/schema/schema.js';
import { crdWith } from '../support/emitted.js';

const crd = crdWith({ type: 'string' });
const withSpec = (spec: object) => ({ ...crd, spec: { ...crd.spec, ...spec } });

test('each served version is a kind, with its own subresources', () => {
  const [version] = crd.spec.versions;
  const versions = [
    { ...version, subresources: { status: {} } },
    { ...version, name: 'v2' },
    { ...version, name: 'v0', served: false },
  ];
  expect(readCrd(withSpec({ versions, scope: 'Cluster' }))).toMatchObject([
    { apiVersion: 'example.com/v1', scope: 'Cluster', custom: true, subresources: ['status'] },
    { apiVersion: 'example.com/v2', plural: 'widgets', subresources: [] },
  ]);
});

test('a v1beta1 CRD has one schema for all its versions', () => {
  const validation = crd.spec.versions[0]!.schema;
  const [resource] = readCrd(withSpec({ versions: undefined, version: 'v1', validation }));
  expect(entrySchema(resource!.schema, 'spec')?.type).toBe('string');
});

test('a version without a schema keeps any field, with a warning', () => {
  const warnings: string[] = [];
  const [resource] = readCrd(withSpec({ versions: [{ name: 'v1' }] }), (w) => warnings.push(w));
  expect(entrySchema(resource!.schema, 'anything')?.type).toBe('any');
  expect(warnings).toEqual(['Widget (example.com/v1): it has no schema, so any field is allowed']);
});

test.each([
  [{ group: '../outside' }, 'has an invalid spec.group'],
  [{ names: {} }, 'has no spec.names.kind'],
  [{ versions: [{ name: 'v1/x' }] }, 'has an invalid spec.versions[].name'],
])('a CRD with %j is refused', (spec, message) => {
  expect(() => readCrd(withSpec(spec))).toThrow(`the CRD "widgets.example.com" ${message}`);
});
