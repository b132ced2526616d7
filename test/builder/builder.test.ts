import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { ApplyStatefulSet } from 'kube-apply/v1.34/apps/v1';
import {
  ApplyConfigMap,
  ApplyContainer,
  ApplyContainerPort,
  ApplyLimitRangeItem,
  ApplyNamespace,
  ApplyPersistentVolumeClaim,
  ApplyPodSpec,
  ApplyVolume,
} from 'kube-apply/v1.34/core/v1';
import { ApplyClusterRole } from 'kube-apply/v1.34/rbac.authorization.k8s.io/v1';
import { originOf, setOrigin } from '../../src/builder/origin.js';
import { toMicroTime, toTime } from '../../src/schema/time.js';

describe('a body holds exactly what was set', () => {
  test('a partial StatefulSet', () => {
    expect(JSON.stringify(ApplyStatefulSet('db', 'prod').withSpec({ replicas: 5 }))).toBe(
      '{"apiVersion":"apps/v1","kind":"StatefulSet","metadata":{"name":"db","namespace":"prod"},"spec":{"replicas":5}}',
    );
    expect(ApplyNamespace('a').build().metadata).toStrictEqual({ name: 'a' });
  });

  test('zero values and empties are kept, and undefined sets nothing', () => {
    const container = ApplyContainer('a')
      .withImage('')
      .withTty(false)
      .withArgs()
      .withStdin(undefined);
    expect(container.build()).toStrictEqual({ name: 'a', image: '', tty: false, args: [] });
    expect(ApplyContainerPort(0).build()).toStrictEqual({ containerPort: 0 });
    expect(ApplyVolume('v').withEmptyDir({}).build()).toStrictEqual({ name: 'v', emptyDir: {} });
    expect(ApplyConfigMap('a').withLabels(undefined).build().metadata).toStrictEqual({ name: 'a' });
  });

  test('absent, empty and null differ', () => {
    const role = ApplyClusterRole('a');
    const rules = [role, role.withRules(), role.withRules({ verbs: ['get'] }).withRules(null)];
    expect(rules.map((builder) => builder.build().rules)).toEqual([undefined, [], null]);
  });

  test('wire names stay as they are', () => {
    expect(ApplyLimitRangeItem().withDefault({ cpu: 1 }).build()).toEqual({ default: { cpu: 1 } });
    const data = JSON.parse('{"__proto__":"a","constructor":"b"}');
    const built = ApplyConfigMap('a').withData({ c: 'c' }).withData(data).build();
    expect(JSON.stringify(built.data)).toBe('{"c":"c","__proto__":"a","constructor":"b"}');
  });
});

describe('setters follow the rules of apply', () => {
  test('keyed lists upsert, by all their keys', () => {
    const container = ApplyContainer('a')
      .withPorts({ containerPort: 53 }, { containerPort: 53, protocol: 'UDP' })
      .withPorts(ApplyContainerPort(53).withProtocol('TCP').withName('dns'), { containerPort: 80 });
    expect(container.build().ports).toEqual([
      { containerPort: 53, protocol: 'TCP', name: 'dns' },
      { containerPort: 53, protocol: 'UDP' },
      { containerPort: 80 },
    ]);
  });

  test('sets unite, maps merge and atomics are replaced', () => {
    const map = ApplyConfigMap('a').withFinalizers('a/x').withFinalizers('a/x', 'a/y');
    expect(map.withLabels({ a: '1' }).withLabels({ b: '2' }).build().metadata).toEqual({
      name: 'a',
      finalizers: ['a/x', 'a/y'],
      labels: { a: '1', b: '2' },
    });
    expect(ApplyContainer('a').withArgs('x').withArgs('y').build().args).toEqual(['y']);
    const pod = ApplyPodSpec().withNodeSelector({ a: '1' }).withNodeSelector({ b: '2' });
    expect(pod.build().nodeSelector).toEqual({ b: '2' });
  });

  test('literals, builders and callbacks all add to what is there', () => {
    const set = ApplyStatefulSet('db')
      .withSpec({ replicas: 1, template: { spec: { containers: [{ name: 'db' }] } } })
      .withSpec((spec) =>
        spec
          .withVolumeClaimTemplates(ApplyPersistentVolumeClaim('data'))
          .withTemplate((pod) =>
            pod
              .withLabels({ a: 'b' })
              .withSpec(ApplyPodSpec().withContainers({ name: 'db', image: 'x' })),
          ),
      )
      .with({ spec: { serviceName: 'db' } });
    expect(set.build().spec).toEqual({
      replicas: 1,
      serviceName: 'db',
      template: {
        metadata: { labels: { a: 'b' } },
        spec: { containers: [{ name: 'db', image: 'x' }] },
      },
      volumeClaimTemplates: [
        { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data' } },
      ],
    });
  });

  test('a callback that returns nothing is refused', () => {
    // @ts-expect-error: it must return its builder
    const build = () => ApplyStatefulSet('a').withSpec((spec) => void spec.withReplicas(1));
    expect(build).toThrow('spec: expected the callback to return its builder');
  });
});

describe('taking back', () => {
  const container = ApplyContainer('a')
    .withImage('x')
    .withEnv({ name: 'A' }, { name: 'B' })
    .withPorts({ containerPort: 53 }, { containerPort: 53, protocol: 'UDP' });

  test('a field', () => {
    expect(container.without('image', 'env', 'ports').build()).toStrictEqual({ name: 'a' });
  });

  test('a keyed item, and the field with its last item', () => {
    expect(container.withoutItem('env', 'A').build().env).toEqual([{ name: 'B' }]);
    expect(container.withoutItem('ports', 53).build().ports).toEqual([
      { containerPort: 53, protocol: 'UDP' },
    ]);
    const emptied = container.withoutItem('env', 'A').withoutItem('env', { name: 'B' });
    expect(emptied.build()).not.toHaveProperty('env');
    expect(() => container.withoutItem('env', { value: 'x' })).toThrow('an object with name');
  });

  test('a map entry and a member of a set', () => {
    const map = ApplyConfigMap('a').withLabels({ a: '1', b: '2' }).withFinalizers('a/x');
    const edited = map.withMetadata((meta) =>
      meta.withoutItem('labels', 'a').withoutItem('finalizers', 'a/x'),
    );
    expect(edited.build().metadata).toStrictEqual({ name: 'a', labels: { b: '2' } });
  });
});

describe('withController', () => {
  const owner = {
    apiVersion: 'a/v1',
    kind: 'A',
    metadata: { name: 'o', namespace: 'ns', uid: 'u' },
  };

  test('adds one reference', () => {
    const owned = ApplyConfigMap('a', 'ns').withController(owner).withController(owner);
    expect(owned.build().metadata?.ownerReferences).toEqual([
      {
        apiVersion: 'a/v1',
        kind: 'A',
        name: 'o',
        uid: 'u',
        controller: true,
        blockOwnerDeletion: true,
      },
    ]);
  });

  test("puts an object without a namespace in its owner's", () => {
    expect(ApplyConfigMap('a').withController(owner).build().metadata?.namespace).toBe('ns');
  });

  test('refuses an owner that has no uid or is in another namespace', () => {
    const unsaved = { ...owner, metadata: { name: 'o' } };
    expect(() => ApplyConfigMap('a').withController(unsaved)).toThrow('metadata.uid');
    expect(() => ApplyConfigMap('a', 'other').withController(owner)).toThrow('metadata.namespace');
  });

  test('refuses a namespaced owner of a cluster-scoped object', () => {
    expect(() => ApplyNamespace('a').withController(owner)).toThrow('must be cluster-scoped too');
    const wide = { ...owner, metadata: { name: 'o', uid: 'u' } };
    expect(ApplyNamespace('a').withController(wide).build().metadata?.ownerReferences).toHaveLength(
      1,
    );
  });
});

test('nothing changes a builder: no later call, no input and no output', () => {
  const variable = fc.record({ name: fc.constantFrom('A', 'B', 'C'), value: fc.string() });
  fc.assert(
    fc.property(fc.array(variable), (variables) => {
      const expected = new Map<string, string>();
      const history = [{ builder: ApplyContainer('a'), env: [] as object[] }];
      for (const { name, value } of variables) {
        const input = { name, value };
        const builder = history.at(-1)!.builder.withEnv(input);
        input.value = 'changed';
        builder.build().env![0]!.value = 'changed';
        history.push({
          builder,
          env: [...expected.set(name, value)].map(([n, v]) => ({ name: n, value: v })),
        });
      }
      for (const { builder, env } of history) expect(builder.build().env ?? []).toEqual(env);
    }),
    { seed: 1 },
  );
});

test('times have the precision that the server demands', () => {
  const date = new Date('2027-01-02T03:04:05.678Z');
  expect([toTime(date), toMicroTime(date)]).toEqual([
    '2027-01-02T03:04:05Z',
    '2027-01-02T03:04:05.678000Z',
  ]);
});

test('an origin passes to what is derived afterwards, and shows in no data', () => {
  const live = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } };
  const base = ApplyConfigMap('a');
  const earlier = base.withData({ a: '1' });
  setOrigin(base, live);
  const later = base.withLabels({ a: 'b' }).without('data');
  const literal = { ...later.build(), data: {} };
  for (const derived of [later, literal, ApplyConfigMap('a').with(literal)]) {
    expect(originOf(derived)).toBe(live);
  }
  expect(originOf(earlier)).toBeUndefined();
  expect(base.build()).toStrictEqual(live);
});

test('any chain of setters, read at any point, gives what a plain object would hold', () => {
  const step = fc.record({
    field: fc.constantFrom('image', 'workingDir', 'terminationMessagePath'),
    value: fc.option(fc.string(), { nil: undefined, freq: 3 }),
    from: fc.nat(2),
    isRead: fc.nat(20).map((roll) => roll === 0),
  });
  fc.assert(
    fc.property(fc.array(step, { size: 'large' }), (steps) => {
      const history = [{ builder: ApplyContainer('a'), data: { name: 'a' } as object }];
      for (const { field, value, from, isRead } of steps) {
        const { builder, data } = history.at(-1 - from) ?? history[0]!;
        if (isRead) builder.build();
        const next =
          value === undefined ? builder.without(field) : builder.with({ [field]: value });
        history.push({
          builder: next,
          data: JSON.parse(JSON.stringify({ ...data, [field]: value })),
        });
      }
      for (const { builder, data } of history.reverse()) {
        expect(JSON.stringify(builder)).toBe(JSON.stringify(data));
      }
    }),
    { seed: 2, numRuns: 20 },
  );
});

test('a chain of 100,000 setters needs no deep stack', () => {
  let builder = ApplyContainer('a');
  for (let count = 0; count < 100_000; count++) builder = builder.withImage(`${count}`);
  expect(builder.withEnv({ name: 'A' }).build()).toEqual({
    name: 'a',
    image: '99999',
    env: [{ name: 'A' }],
  });
});
