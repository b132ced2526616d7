import fc from 'fast-check';
import { createPatch, patchObject } from 'kube-apply';
import { CustomResourceDefinition } from 'kube-apply/v1.34/apiextensions.k8s.io/v1';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { ConfigMap, Service } from 'kube-apply/v1.34/core/v1';
import { describe, expect, test } from 'vitest';
import { deployments } from './arbitraries.js';
import {
  addProperty,
  deepFreeze,
  deployment,
  dnsService,
  inPod,
  refusal,
  widgetCrd,
  widgetKind,
} from './samples.js';

const Widget = widgetKind();

describe.each(['merge', 'strategic', 'json'] as const)('a created %s patch', (form) => {
  test('refuses what is not JSON, with its path', () => {
    const at = (value: unknown) =>
      ({ metadata: { name: 'a', annotations: { at: value } } }) as never;
    const create = (before: unknown, after: unknown) => () =>
      createPatch(ConfigMap, at(before), at(after), form);
    for (const [before, after, given] of [
      [new Date(0), new Date(1), 'a Date'],
      [undefined, new Date(1), 'a Date'],
      [new Map([['a', 1]]), {}, 'a Map'],
      ['a', NaN, 'NaN'],
    ]) {
      expect(create(before, after)).toThrow(new RegExp(`metadata.annotations.at: .* got ${given}`));
    }
    expect(create(new Date(1), new Date(1))()).toEqual({ [form]: form === 'json' ? [] : {} });
  });

  test('turns any Deployment into any other', () => {
    const frozen = deployments.map(deepFreeze);
    const property = fc.property(frozen, frozen, (before, after) => {
      const patch = createPatch(Deployment, before, after, form);
      const { metadata, spec } = patchObject(Deployment, before, patch);
      expect({ metadata, spec }).toEqual({ metadata: after.metadata, spec: after.spec });
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  });

  test('is empty for equal objects', () => {
    const patch = createPatch(Deployment, deployment(), deployment(), form);
    expect(patch).toEqual({ [form]: form === 'json' ? [] : {} });
  });

  test.each([
    [['TCP'], ['UDP']],
    [['TCP'], ['TCP', 'UDP']],
    [['TCP', 'UDP'], ['UDP']],
    [['TCP'], []],
  ] as const)('takes port 53 from %j to %j', (from, to) => {
    const [before, after] = [dnsService('dns', ...from), dnsService('dns', ...to)];
    expect(patchObject(Service, before, createPatch(Service, before, after, form))).toEqual(after);
  });
});

test('a JSON Patch turns any JSON into any other', () => {
  const config = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3 }));
  const small = (_: string, value: unknown) => (typeof value === 'number' ? value % 9 : value);
  const widgets = config.map((config) => JSON.parse(JSON.stringify({ spec: { config } }, small)));
  const property = fc.property(widgets, widgets, (before, after) => {
    expect(patchObject(Widget, before, createPatch(Widget, before, after, 'json'))).toEqual(after);
  });
  fc.assert(property, { seed: 2, numRuns: 150 });
});

test('a patch holds only what changed', () => {
  const strategic = inPod({ containers: [{ name: 'proxy', image: 'proxy:2' }] });
  const after = patchObject(Deployment, deployment(), { strategic });
  expect(createPatch(Deployment, deployment(), after, 'strategic')).toEqual({ strategic });
  expect(createPatch(Deployment, deployment(), after, 'json').json).toEqual([
    { op: 'replace', path: '/spec/template/spec/containers/1/image', value: 'proxy:2' },
  ]);
});

test("a strategic patch merges a CRD's versions by a key, or says that it replaces them", () => {
  const options = { mergeKeys: { 'spec.versions': 'name' } };
  const [crd, strategic] = [widgetCrd(), addProperty('v2', 'colour')];
  const after = patchObject(CustomResourceDefinition, crd, { strategic }, options);
  expect(createPatch(CustomResourceDefinition, crd, after, 'strategic', options)).toEqual({
    strategic,
  });
  const whole = createPatch(CustomResourceDefinition, crd, after, 'strategic');
  expect(patchObject(CustomResourceDefinition, crd, whole)).toEqual(after);
});

test('a null that only a JSON Patch can store is refused in the other forms', () => {
  const [before, after] = [{ spec: { note: 'x' } }, { spec: { note: null } }];
  expect(refusal(() => createPatch(Widget, before, after, 'merge'))).toBe(
    'spec.note: only a JSON Patch can set a value to null',
  );
  expect(patchObject(Widget, before, createPatch(Widget, before, after, 'json'))).toEqual(after);
});
