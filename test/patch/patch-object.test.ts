import { patchObject } from 'kube-apply';
import { CustomResourceDefinition } from 'kube-apply/v1.34/apiextensions.k8s.io/v1';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { ConfigMap, Service } from 'kube-apply/v1.34/core/v1';
import { describe, expect, test } from 'vitest';
import {
  addProperty,
  deepFreeze,
  deployment,
  dnsService,
  inPod,
  refusal,
  specProperties,
  widgetCrd,
  widgetKind,
} from './samples.js';

const Widget = widgetKind();
const web = deepFreeze(deployment());
const containersOf = (object: Deployment) => object.spec!.template.spec!.containers;

describe('merge patches', () => {
  test('merge objects, replace lists, and delete with null', () => {
    const merge = { spec: { replicas: null, ...inPod({ containers: [{ name: 'one' }] }).spec } };
    const patched = patchObject(Deployment, web, { merge });
    expect(patched.spec).not.toHaveProperty('replicas');
    expect(containersOf(patched)).toEqual([{ name: 'one' }]);
    expect(patched.spec!.template.metadata).toEqual({ labels: { app: 'web' } });
  });

  test('take undefined for not set', () => {
    expect(patchObject(Deployment, web, { merge: { spec: { replicas: undefined } } })).toEqual(web);
  });
});

test.each([{ merge: {} }, { strategic: {} }, { json: [] }])('%j returns a copy', (patch) => {
  const patched = patchObject(Deployment, web, patch);
  expect(patched).toEqual(web);
  expect(containersOf(patched)[0]!.args).not.toBe(containersOf(web)[0]!.args);
});

describe('strategic patches of a custom resource', () => {
  const widget = deepFreeze({
    spec: {
      users: ['a'],
      tags: ['a'],
      routes: [
        { host: 'h', port: 80 },
        { host: 'h', port: 81 },
      ],
      config: { rules: [{ id: 1, on: true, steps: [{ id: 1, x: 1 }] }, { id: 2 }] },
    },
  });

  test("follow the CRD's keys, their defaults, and its sets", () => {
    const spec = { users: ['b'], tags: ['b'], routes: [{ host: 'h', target: 't' }] };
    expect(patchObject(Widget, widget, { strategic: { spec } }).spec).toEqual({
      ...widget.spec,
      users: ['b'],
      tags: ['b', 'a'],
      routes: [
        { host: 'h', port: 80, target: 't' },
        { host: 'h', port: 81 },
      ],
    });
  });

  test('merge nested lists that have no schema by the given keys', () => {
    const strategic = { spec: { config: { rules: [{ id: 1, steps: [{ id: 1, y: 2 }] }] } } };
    const mergeKeys = { 'spec.config.rules.steps': 'id', 'spec.config.rules': 'id' };
    expect(patchObject(Widget, widget, { strategic }, { mergeKeys }).spec).toMatchObject({
      config: { rules: [{ id: 1, on: true, steps: [{ id: 1, x: 1, y: 2 }] }, { id: 2 }] },
    });
  });
});

describe('ports that share a number', () => {
  const udp = { spec: { ports: [{ port: 53, protocol: 'UDP' as const, targetPort: 5353 }] } };

  test('are not confused', () => {
    const patch = (service: Service) => () => patchObject(Service, service, { strategic: udp });
    expect(refusal(patch(dnsService('dns', 'TCP')))).toMatch(
      /^spec\.ports\[port=53\]: .* by port alone, and would take this one for \[port=53,protocol=TCP\]/,
    );
    expect(refusal(patch(dnsService('dns', 'UDP', 'TCP')))).toMatch(/has several with this value/);
    expect(patch(dnsService('dns', 'UDP'))().spec!.ports![0]!.targetPort).toBe(5353);
  });

  test('are told apart by a key of two fields', () => {
    const mergeKeys = { 'spec.ports': ['port', 'protocol'] };
    const { spec } = patchObject(
      Service,
      dnsService('dns', 'TCP', 'UDP'),
      { strategic: udp },
      { mergeKeys },
    );
    expect(spec!.ports!.map(({ targetPort }) => targetPort)).toEqual([undefined, 5353]);
  });
});

describe("a CRD's versions", () => {
  const mergeKeys = { 'spec.versions': 'name' };
  const crd = deepFreeze(widgetCrd());

  test('merge in layers that keep their own keys', () => {
    const layers = [
      addProperty('v2', 'colour', { type: 'string', 'x-ui': { widget: 'picker', order: [1] } }),
      addProperty('v2', 'colour', { 'x-ui': { label: 'Colour' }, anyOf: [{ 'x-why': 1 }] }),
    ];
    const built = layers.reduce(
      (base, strategic) =>
        patchObject(CustomResourceDefinition, base, { strategic }, { mergeKeys }),
      crd,
    );
    const before = specProperties(crd);
    expect(specProperties(built)).toEqual({ v1: before.v1, v2: ['colour', ...before.v2!] });
    expect(
      built.spec.versions[1]!.schema!.openAPIV3Schema!.properties!.spec!.properties!.colour,
    ).toEqual({
      type: 'string',
      'x-ui': { widget: 'picker', order: [1], label: 'Colour' },
      anyOf: [{ 'x-why': 1 }],
    });
  });

  test('take other unknown keys only when asked', () => {
    const strategic = addProperty('v1', 'size', {
      descripton: 'x',
      'x-kubernetes-list-typ': 'set',
    });
    const patch = (allowUnknownFields: boolean) => () =>
      patchObject(CustomResourceDefinition, crd, { strategic }, { mergeKeys, allowUnknownFields });
    expect(refusal(patch(false))).toMatch(/"description"[^]*"x-kubernetes-list-type"/);
    expect(JSON.stringify(patch(true)())).toContain('"descripton":"x"');
  });

  test('are replaced only on request', () => {
    const strategic = addProperty('v1', 'colour');
    expect(refusal(() => patchObject(CustomResourceDefinition, crd, { strategic }))).toMatch(
      /^spec\.versions: [^\n]*mergeKeys \{ 'spec.versions': 'name' \}.*\$patch: 'replace' \}$/,
    );
    const versions = [{ $patch: 'replace' as const }, { name: 'v3', served: true, storage: true }];
    const replaced = patchObject(CustomResourceDefinition, crd, {
      strategic: { spec: { versions } },
    });
    expect(replaced.spec.versions).toEqual([versions[1]]);
  });

  test.each([
    [{ 'spec.version': 'name' }, 'there is no field "version"'],
    [{ 'spec.versions': 'nam' }, 'the items of this list have no field "nam"'],
    [{ 'spec.versions': 'schema' }, 'a key must be a string, a number or a boolean'],
    [{ 'spec.names': 'kind' }, 'this is not a list'],
    [{ 'spec.versions': [] }, "expected a field's name or a list of names"],
  ])('refuse the merge keys %j', (mergeKeys, message) => {
    expect(
      refusal(() => patchObject(CustomResourceDefinition, crd, { strategic: {} }, { mergeKeys })),
    ).toBe(message);
  });
});

describe('JSON Patch', () => {
  test('escapes keys, and finds items after earlier operations moved or renamed them', () => {
    const patched = patchObject(Deployment, web, {
      json: (p) => [
        p.add((d) => d.spec.template.metadata.labels['app.kubernetes.io/name~1'], 'web'),
        p.remove((d) => d.spec.template.spec.containers.byKey({ name: 'app' }).args.byValue('a')),
        p.add((d) => d.spec.template.spec.containers.at(0), { name: 'first' }),
        p.replace((d) => d.spec.template.spec.containers.byKey({ name: 'proxy' }).name, 'last'),
        p.append((d) => d.spec.template.spec.containers.byKey({ name: 'app' }).args, 'c'),
        p.move(
          (d) => d.spec.template.spec.containers.byKey({ name: 'last' }).image,
          (d) => d.spec.template.spec.containers.byKey({ name: 'first' }).image,
        ),
        { op: 'test', path: '/spec/template/spec/containers/0/image', value: 'proxy:1' },
      ],
    });
    expect(patched.spec!.template.metadata!.labels).toEqual({
      app: 'web',
      'app.kubernetes.io/name~1': 'web',
    });
    expect(containersOf(patched)).toEqual([
      { name: 'first', image: 'proxy:1' },
      { ...containersOf(web)[0], args: ['b', 'c'] },
      { name: 'last' },
    ]);
  });

  test('refuses a key that matches no item, or several', () => {
    const remove = (key: { port: number }) => () =>
      patchObject(Service, dnsService('dns', 'TCP', 'UDP'), {
        json: (p) => [p.remove((s) => s.spec.ports.byKey(key))],
      });
    expect(refusal(remove({ port: 54 }))).toBe(
      'spec.ports[port=54]: operation 1 (remove): matches no item',
    );
    expect(refusal(remove({ port: 53 }))).toMatch(/matches several items/);
  });

  test('keeps bigints, and bounds what is copied', () => {
    const widget = { spec: { config: { a: { n: 2n ** 60n } } } };
    const copy = (name: unknown) => ({
      op: 'copy' as const,
      from: '/spec/config',
      path: `/spec/config/k${name}`,
    });
    expect(patchObject(Widget, widget, { json: [copy(0)] }).spec).toHaveProperty(
      'config.k0.a.n',
      2n ** 60n,
    );
    const json = Array.from({ length: 40 }, (_, index) => copy(index));
    expect(refusal(() => patchObject(Widget, widget, { json }))).toMatch(/may copy at most/);
  });
});

describe.each(['__proto__', '___proto__', 'constructor', 'prototype', 'toString'])(
  'the key %s',
  (key) => {
    const data = (value: unknown) => JSON.parse(`{"${key}":${JSON.stringify(value)},"z":"1"}`);

    test.each(['merge', 'strategic'])('is data in a %s patch', (form) => {
      const set = patchObject(ConfigMap, { data: {} }, { [form]: { data: data('x') } } as never);
      expect(Object.entries(set.data!)).toEqual([
        [key, 'x'],
        ['z', '1'],
      ]);
      const unset = patchObject(ConfigMap, set, { [form]: { data: data(null) } } as never);
      expect(Object.keys(unset.data!)).toEqual(['z']);
      const nested = patchObject(Widget, {}, { [form]: data({ polluted: true }) } as never);
      expect(JSON.stringify(nested)).toBe(JSON.stringify(data({ polluted: true })));
      expect({}).not.toHaveProperty('polluted');
    });

    test('is data in a JSON Patch', () => {
      const inside = { op: 'add' as const, path: `/${key}/polluted`, value: true };
      expect(refusal(() => patchObject(Widget, {}, { json: [inside] }))).toMatch(/does not exist/);
      const patched = patchObject(
        Widget,
        {},
        { json: [{ op: 'add', path: `/${key}`, value: {} }, inside] },
      );
      expect(JSON.stringify(patched)).toBe(`{"${key}":{"polluted":true}}`);
      expect({}).not.toHaveProperty('polluted');
    });
  },
);

test('each form changes all of 10,000 keyed items', () => {
  const env = (value: string) =>
    Array.from({ length: 10_000 }, (_, n) => ({ name: `V${n}`, value }));
  const before = deployment('big', [{ name: 'app', env: env('old') }]);
  const after = deployment('big', [{ name: 'app', env: env('new') }]);
  const body = inPod({ containers: [{ name: 'app', env: env('new') }] });
  expect(patchObject(Deployment, before, { merge: body })).toEqual(after);
  expect(patchObject(Deployment, before, { strategic: body })).toEqual(after);
  const byKey = patchObject(Deployment, before, {
    json: (p) =>
      env('new').map(({ name, value }) =>
        p.replace((d) => d.spec.template.spec.containers.at(0).env.byKey({ name }).value, value),
      ),
  });
  expect(byKey).toEqual(after);
});
