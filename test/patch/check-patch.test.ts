import { patchObject } from 'kube-apply';
import { ApplyDeployment, Deployment } from 'kube-apply/v1.34/apps/v1';
import { Secret } from 'kube-apply/v1.34/core/v1';
import { describe, expect, test } from 'vitest';
import { deployment, inPod, refusal, widgetKind } from './samples.js';

const Widget = widgetKind();
const faultsOf = (patch: unknown, options = {}) =>
  refusal(() => patchObject(Deployment, deployment(), patch as never, options));
const operation = { op: 'add', path: '/users', value: 'x' };
const inApp = (fields: object) => inPod({ containers: [{ name: 'app', ...fields }] });

describe('a body of another form, for a kind that keeps unknown fields', () => {
  test.each([
    [{ merge: operation }, /looks like one JSON Patch operation/],
    [{ strategic: operation }, /looks like one JSON Patch operation/],
    [{ json: operation }, /put it in a list/],
    [{ merge: [operation] }, /looks like a JSON Patch/],
    [{ strategic: [operation] }, /looks like a JSON Patch/],
    [{ json: { spec: { size: 1 } } }, /looks like a merge patch/],
    [{ json: { spec: { $patch: 'replace' } } }, /looks like a strategic merge patch/],
    [{ json: [{ spec: { size: 1 } }] }, /operation 1: expected an object with "op" and "path"/],
    [{ merge: { extra: { $patch: 'delete' } } }, /^extra\.\$patch: .*like a strategic merge patch/],
    [{ merge: { extra: [{ $patch: 'delete' }] } }, /^extra\[0\]\.\$patch: .*like a strategic/],
    [{ merge: '{}' }, /this is text/],
    [{ spec: { size: 1 } }, /exactly one of .*looks like a merge patch/],
    [[operation], /exactly one of .*looks like a JSON Patch/],
    [{ merge: {}, json: [] }, /exactly one of/],
    [{}, /exactly one of/],
    [undefined, /exactly one of/],
  ])('%j', (patch, message) => {
    expect(refusal(() => patchObject(Widget, {}, patch as never))).toMatch(message);
  });
});

describe.each(['merge', 'strategic'])('a %s patch', (form) => {
  test.each([
    [{ spec: { replicas: '1' } }, /^spec\.replicas: expected an integer/],
    [{ spec: { replicas: 2 ** 32 + 1 } }, /^spec\.replicas: /],
    [{ spec: { replicas: NaN } }, /^spec\.replicas: /],
    [{ spec: { replcas: null } }, /^spec\.replcas: unknown field; did you mean "replicas"/],
    [{ spec: { template: [] } }, /^spec\.template: expected an object/],
    [{ metadata: { labels: new Map() } }, /^metadata\.labels: /],
    [{ metadata: { labels: { a: 1 } } }, /^metadata\.labels\.a: expected a string/],
    [{ kind: 'Service' }, /^kind: expected Deployment/],
    [
      inApp({ image: 1 }),
      /^spec\.template\.spec\.containers\[name=app\]\.image: expected a string/,
    ],
    [inApp({ args: [null] }), /args\[0\]: null deletes nothing here/],
    [inPod({ containers: [{ image: 'x' }] }), /^spec\.template\.spec\.containers\[0\].*name/],
  ])('refuses %j', (body, message) => {
    expect(faultsOf({ [form]: body })).toMatch(message);
  });

  test('reports every fault, up to a limit', () => {
    expect(faultsOf({ [form]: { spec: { paused: 1, replicas: '1' } } }).split('\n')).toHaveLength(
      2,
    );
    const labels = Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`l${n}`, n]));
    expect(faultsOf({ [form]: { metadata: { labels } } }).split('\n')).toHaveLength(101);
  });

  test('refuses a cycle', () => {
    const cycle: Record<string, unknown> = {};
    cycle.spec = cycle;
    expect(faultsOf({ [form]: cycle })).toMatch(/circular/);
  });

  test("keeps a Secret's values out of the message, and knows what stringData cannot do", () => {
    const faults = (body: object) =>
      refusal(() => patchObject(Secret, {}, { [form]: body } as never));
    expect(faults({ data: { a: 'hunter2!', b: 271828 } })).not.toMatch(/hunter2|271828/);
    expect(faults({ stringData: { a: null } })).toMatch(/^stringData: .*delete from data/);
  });
});

test.each([
  [inPod({ containers: [] }), /containers: this list is merged, so \[\] changes nothing/],
  [{ metadata: { finalizers: [] } }, /finalizers: this list is merged/],
  [inApp({ $patch: 'replace' }), /must be an item of its own/],
  [inApp({ $patch: 'merge' }), /expected "replace" or "delete"/],
  [inPod({ containers: [{ $patch: 'delete' }] }), /needs name/],
  [inPod({ containers: [null] }), /expected an object/],
  [inPod({ tolerations: [{ key: 'a', $patch: 'delete' }] }), /replaced whole/],
  [
    inApp({ ports: [{ containerPort: 53 }, { containerPort: 53, protocol: 'UDP' }] }),
    /would become one/,
  ],
  [inApp({ '$deleteFromPrimitiveList/args': ['a'] }), /args is not a merged list/],
  [inApp({ '$deleteFromPrimitiveList/env': ['A'] }), /delete an object by its key/],
  [inApp({ '$setElementOrder/envs': [] }), /did you mean "env"/],
  [inApp({ '$setElementOrder/env': [{}] }), /each item needs name/],
  [inApp({ '$setElementOrder/env': [{ name: 'B' }], env: [{ name: 'A' }] }), /must name each item/],
  [
    { metadata: { finalizers: ['a/b'], '$deleteFromPrimitiveList/finalizers': ['a/b'] } },
    /both adds/,
  ],
  [{ spec: { strategy: { type: 'Recreate', $retainKeys: [] } } }, /must list "type"/],
  [{ spec: { strategy: { $retainKeys: ['typ'] } } }, /did you mean "type"/],
  [{ spec: { strategy: { $patch: 'delete', type: 'Recreate' } } }, /discards the fields beside it/],
  [{ $patch: 'delete' }, /the whole object cannot be/],
])('a strategic patch refuses %j', (strategic, message) => {
  expect(faultsOf({ strategic })).toMatch(message);
});

test.each([
  [
    { op: 'add', path: '/spec/replcas', value: 1 },
    /^spec\.replcas: operation 1 \(add\): .*"replicas"/,
  ],
  [{ op: 'add', path: '/spec/replicas', value: '1' }, /^spec\.replicas: .*expected an integer/],
  [{ op: 'add', path: '/spec/replicas/x', value: 1 }, /has no parts/],
  [{ op: 'add', path: '/metadata/labels/app.kubernetes.io/name', value: 'x' }, /has no parts.*~1/],
  [{ op: 'add', path: '/metadata/labels/a', value: null }, /use remove/],
  [{ op: 'add', path: '/metadata/labels/a', value: 'x' }, /^metadata\.labels: .*add it first/],
  [
    { op: 'add', path: '/spec/template/spec/containers/-', value: { name: 'x', image: 1 } },
    /\[name=x\]\.image/,
  ],
  [{ op: 'add', path: 'spec/replicas', value: 1 }, /must be a JSON Pointer/],
  [{ op: 'add', path: ['spec', 'replicas'], value: 1 }, /must be a JSON Pointer/],
  [{ op: 'add', path: '/metadata/labels/a~b', value: 'x' }, /must be a JSON Pointer/],
  [{ op: 'add', path: '/spec/replicas' }, /needs a "value"/],
  [{ op: 'remove', path: '/spec/template/spec/containers/-1' }, /expected a list index/],
  [{ op: 'remove', path: '/spec/template/spec/containers/app' }, /expected a list index/],
  [{ op: 'remove', path: '' }, /cannot be removed/],
  [{ op: 'replace', path: '/spec/paused', value: true }, /^spec\.paused: .*does not exist/],
  [{ op: 'test', path: '/spec/paused', value: null }, /does not exist/],
  [{ op: 'test', path: '/spec/replicas', value: 2 }, /has a different value/],
  [{ op: 'copy', from: '/metadata/name', path: '/spec/replicas' }, /type integer, got string/],
  [{ op: 'move', from: '/spec', path: '/spec/template' }, /moved into itself/],
  [{ op: 'toString', path: '/spec' }, /"op" must be one of/],
])('a JSON Patch refuses %j', (step, message) => {
  expect(faultsOf({ json: [step] })).toMatch(message);
});

test('merge keys are refused where they would be ignored', () => {
  const mergeKeys = { 'spec.template.spec.tolerations': 'key' };
  expect(faultsOf({ merge: {} }, { mergeKeys })).toMatch(/merge keys are for strategic patches/);
});

test('an object of another kind, or a builder, is refused', () => {
  const patch = (object: object) => refusal(() => patchObject(Deployment, object, { merge: {} }));
  expect(patch({ kind: 'Service' })).toBe('kind: expected Deployment, got "Service"');
  expect(patch(ApplyDeployment('web', 'prod'))).toMatch(/call build\(\)/);
});
