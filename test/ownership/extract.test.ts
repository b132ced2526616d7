import { extract, OwnershipError } from 'kube-apply';
import { CustomResourceDefinition } from 'kube-apply/v1.34/apiextensions.k8s.io/v1';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { HorizontalPodAutoscaler as HpaV1 } from 'kube-apply/v1.34/autoscaling/v1';
import { HorizontalPodAutoscaler as HpaV2 } from 'kube-apply/v1.34/autoscaling/v2';
import {
  ApplyConfigMap,
  type ApplyPodSpec,
  ConfigMap,
  Pod,
  Secret,
} from 'kube-apply/v1.34/core/v1';
import { beforeAll, expect, it, vi } from 'vitest';
import { runInScope } from '../../src/internal/work-scope.js';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { describeCluster, installCrd, uniqueName } from '../support/cluster.js';
import { testCrd } from '../support/crd.js';
import { deployment, installWidget, rejection, type Spied, useCluster } from './support.js';

it("warns through the reconcile's logger", () => {
  const managedFields = [
    { manager: 'a', operation: 'Apply', apiVersion: 'v1', fieldsV1: { 'f:stringData': {} } },
  ];
  const live: Secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a', managedFields } };
  const logger = { ...console, warn: vi.fn() };
  runInScope({ logger }, () => extract(Secret, live, 'a'));
  expect(logger.warn.mock.calls).toEqual([[{}, expect.stringContaining('applied stringData')]]);
});

describeCluster('extract', () => {
  const cluster = useCluster();
  let client: Spied;
  let other: Spied;
  beforeAll(async () => {
    [client, other] = [await cluster.client('operator'), await cluster.client('other')];
  });
  const identity = ({
    metadata: { name, namespace, uid },
  }: {
    metadata: Record<string, unknown> | Pod['metadata'];
  }) => ({ name, namespace, uid });
  const containers = [{ name: 'app', image: 'app:1' }];

  it("holds one manager's fields, with list keys and without defaults", async () => {
    await client.apply(deployment('web').withSpec({ replicas: 2 }));
    const spec = {
      template: {
        spec: {
          containers: [
            { name: 'app', env: [{ name: 'A', value: '1' }], ports: [{ containerPort: 80 }] },
          ],
        },
      },
    };
    const live = await other.apply(Deployment, {
      metadata: { name: 'web', labels: { 'a.b/c': 'd' } },
      spec,
    });
    const builder = extract(Deployment, live, 'other');
    expect(builder.build()).toEqual({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { ...identity(live), labels: { 'a.b/c': 'd' } },
      spec,
    });
    expect(await other.apply(builder)).toEqual(live);
    expect((await other.apply(builder.withSpec({ paused: true }))).spec).toEqual({
      ...live.spec,
      paused: true,
    });
  });

  it.each<[string, ApplyPodSpec]>([
    ['empty-affinity', { affinity: {} }],
    ['empty-dir', { volumes: [{ name: 'tmp', emptyDir: {} }] }],
    [
      'empty-lists',
      {
        containers: [{ ...containers[0]!, args: [], env: [], resources: { limits: {} } }],
        nodeSelector: {},
      },
    ],
    ['zero-values', { hostNetwork: false, hostname: '', automountServiceAccountToken: false }],
    ['nulls', { automountServiceAccountToken: null, affinity: null, volumes: null } as never],
    [
      'atomic-defaults',
      {
        containers: [
          {
            ...containers[0]!,
            env: [{ name: 'A', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }],
          },
        ],
      },
    ],
  ])('changes nothing when applied again: %s', async (name, spec) => {
    const live = await client.apply(Pod, {
      metadata: { name, annotations: {} },
      spec: { containers, ...spec },
    });
    const builder = extract(Pod, live, 'operator');
    expect(await client.apply(builder)).toEqual(live);
    if (name.startsWith('empty-') && !spec.containers)
      expect(builder.build().spec).toEqual({ containers, ...spec });
  });

  it('round-trips a custom resource, and its status apart', async () => {
    const Widget = await installWidget();
    const metadata = { name: 'widget' };
    const free = JSON.parse('{"a":{"__proto__":{"x":[1]},".":{}},"":null}');
    const spec = {
      note: null,
      tags: ['<a>'],
      rules: [{ zone: 'z', host: 'h&' }],
      tuning: {},
      free,
    };
    await client.apply(Widget, { metadata, spec });
    await other.apply(Widget, {
      metadata,
      spec: { tags: ['b'], tuning: { level: 1 }, free: { b: 1 } },
    });
    const live = await client.applyStatus(Widget, { metadata, status: { phase: 'Up' } });
    const main = extract(Widget, live, 'operator');
    const status = extract(Widget, live, 'operator', { subresource: 'status' });
    expect(main.build().spec).toEqual(spec);
    expect(status.build()).toEqual({
      apiVersion: Widget.apiVersion,
      kind: 'Widget',
      metadata: identity(live),
      status: { phase: 'Up' },
    });
    expect(await client.apply(main)).toEqual(live);
    expect(await client.applyStatus(status)).toEqual(live);
  });

  it('leaves out an empty value that others own too, since sending it would conflict', async () => {
    const config = ApplyConfigMap('shared').withData({ a: 'b' }).withLabels({});
    await client.apply(config.withLabels({ x: 'y' }).without('data'));
    await other.apply(config);
    await client.apply(config);
    const live = await client.patch(ConfigMap, { name: 'shared' }, { merge: { data: { c: 'd' } } });
    const owning = live.metadata.managedFields?.filter(({ fieldsV1 }) => fieldsV1?.['f:metadata']);
    expect([live.metadata.labels, owning?.length]).toEqual([undefined, 2]);
    expect((await client.apply(extract(ConfigMap, live, 'operator'))).data).toEqual(live.data);
  });

  it('refuses where no configuration can keep what the manager owns', async () => {
    const Widget = await installWidget();
    const metadata = { name: 'emptied' };
    await client.apply(Widget, { metadata, spec: {} });
    // Neither of these leaves an owner behind.
    await other.applyScale(Widget, metadata, 2);
    const live = await other.apply(Widget, { metadata, spec: { tags: [] } });
    expect(() => extract(Widget, live, 'operator')).toThrow(/would delete spec/);
    expect((await client.apply(Widget, { metadata, spec: {} }, { dryRun: true })).spec).not.toEqual(
      live.spec,
    );
  });

  it('cannot revive a deleted object', async () => {
    const live = await client.apply(ApplyConfigMap('gone').withData({ a: 'b' }));
    await client.delete(ConfigMap, { name: 'gone' });
    await expect(client.apply(extract(ConfigMap, live, 'operator'))).rejects.toMatchObject({
      code: 409,
    });
  });

  it('gives the identity, and a warning, for a manager that owns only stringData', async () => {
    const body = {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 's' },
      stringData: { a: 'hunter2' },
    };
    const { json: live } = await cluster.rawApply('api/v1', 'secrets/s?fieldManager=old', body);
    const warnings: string[] = [];
    const config = extract(Secret, live, 'old', { onWarning: (text) => warnings.push(text) });
    expect(config.build()).toEqual({ apiVersion: 'v1', kind: 'Secret', metadata: identity(live) });
    expect(warnings).toEqual([expect.stringContaining('stringData')]);
  });

  it('refuses rather than give a configuration that would prune', async () => {
    const spec = {
      maxReplicas: 2,
      targetCPUUtilizationPercentage: 50,
      scaleTargetRef: { kind: 'X', name: 'x', apiVersion: 'x/v1' },
    };
    const v1 = await client.apply(HpaV1, { metadata: { name: 'hpa' }, spec });
    const v2 = await client.get(HpaV2, { name: 'hpa' });
    expect(() => extract(HpaV2, v2, 'operator')).toThrow(/as autoscaling\/v1/);
    expect(() => extract(HpaV1, v2 as never, 'operator')).toThrow(OwnershipError);
    const { managedFields, ...metadata } = v1.metadata;
    expect(() => extract(HpaV1, { ...v1, metadata }, 'operator')).toThrow(/no managedFields/);
    expect(extract(HpaV1, v1, 'stranger').build().spec).toBeUndefined();
  });

  it('shares nothing with the object', async () => {
    const live = await client.apply(deployment('copy'));
    const builder = extract(Deployment, live, 'operator');
    live.spec!.selector.matchLabels!.app = 'changed';
    expect(builder.build().spec?.selector).toEqual({ matchLabels: { app: 'copy' } });
  });

  it('gives advice that works when the entries name a version that is gone', async () => {
    const crd = testCrd({ group: `${uniqueName('gone')}.example.com`, versions: ['v2', 'v1'] });
    await installCrd(crd);
    const kindAt = (version: string) =>
      readCrd(crd).find((one) => one.apiVersion.endsWith(version))!;
    const [Old, New] = [kindAt('v1'), kindAt('v2')];
    for (const name of ['patched', 'applied']) {
      await client.apply(Old, { metadata: { name }, spec: { size: 1 } });
      await other.apply(Old, { metadata: { name, labels: { a: 'b' } } });
    }
    await client.patch(CustomResourceDefinition, crd.metadata, {
      json: [{ op: 'remove', path: '/spec/versions/1' }],
    });
    await expect
      .poll(
        () =>
          client.list(Old).then(
            () => 200,
            ({ code }) => code,
          ),
        { timeout: 20_000 },
      )
      .toBe(404);

    const live = await client.get(New, { name: 'patched' });
    const { message } = await rejection((async () => extract(New, live, 'operator'))());
    const json = JSON.parse(message.split('send this JSON Patch: ')[1]);
    const repaired = [
      await client.patch(New, { name: 'patched' }, { json }),
      await client.apply(New, { metadata: { name: 'applied' }, spec: { size: 1 } }),
    ];
    for (const object of repaired) {
      const config = extract(New, object, 'operator');
      expect(config.build().spec).toEqual({ size: 1 });
      expect((await client.apply(config)).metadata.labels).toEqual({ a: 'b' });
    }
  });

  it('refuses a copy that lacks what the manager owns', async () => {
    const { data, ...cut } = await client.apply(ApplyConfigMap('cut').withData({ a: 'b' }));
    expect(() => extract(ConfigMap, cut, 'operator')).toThrow(/lacks some of its fields/);
  });
});
