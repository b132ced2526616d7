import { ConflictError } from 'kube-apply';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { HorizontalPodAutoscaler as HpaV1 } from 'kube-apply/v1.34/autoscaling/v1';
import { HorizontalPodAutoscaler as HpaV2 } from 'kube-apply/v1.34/autoscaling/v2';
import { ApplyConfigMap, type ApplyPodSpec, ConfigMap } from 'kube-apply/v1.34/core/v1';
import { beforeAll, expect, it } from 'vitest';
import { describeCluster } from '../support/cluster.js';
import { deployment, installWidget, type Spied, useCluster } from './support.js';

describeCluster('apply with { current }', () => {
  const cluster = useCluster();
  let client: Spied;
  let other: Spied;
  let Widget: Awaited<ReturnType<typeof installWidget>>;
  beforeAll(async () => {
    [client, other] = [await cluster.client('operator'), await cluster.client('other')];
    Widget = await installWidget();
  });
  const restart = () => cluster.client('operator');
  const withPod = (name: string, spec: ApplyPodSpec) =>
    deployment(name).withSpec({ template: { spec } });
  const value = (name: string, text: string) => ApplyConfigMap(name).withData({ text });
  /** Whether a call sent a request. */
  const sends = async (spied: Spied, call: (spied: Spied) => Promise<unknown>) => {
    const count = spied.sent.length;
    await call(spied);
    return spied.sent.length > count;
  };
  const rewritten: ApplyPodSpec = {
    hostNetwork: false,
    containers: [
      {
        name: 'app',
        args: [],
        ports: [{ containerPort: 80 }],
        resources: { limits: { cpu: 0.0001, memory: '1024Mi' } },
        env: [{ name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }],
      },
    ],
  };

  it('skips in a steady state, whatever the server rewrites and others change', async () => {
    const config = withPod('steady', rewritten).withLabels({});
    const first = await client.apply(config);
    expect(await client.apply(config, { current: first })).toBe(first);
    const metadata = { name: 'steady' };
    const containers = [
      { name: 'app', env: [{ name: 'THEIRS', value: '1' }] },
      { name: 'sidecar', image: 'x' },
    ];
    await other.apply(Deployment, {
      metadata,
      spec: { replicas: 4, template: { spec: { containers } } },
    });
    const current = await other.applyStatus(Deployment, { metadata, status: { replicas: 4 } });
    expect(await sends(client, () => client.apply(config, { current }))).toBe(false);
    expect(await client.apply(config)).toEqual(current);
  });

  it('does not skip an item whose key was sent as null, which the server stores as another', async () => {
    const ports = [{ containerPort: 80, protocol: null as never }];
    const config = withPod('null-key', { containers: [{ name: 'app', ports }] });
    const current = await client.apply(config);
    const again = () => client.apply(config, { current }).catch(() => undefined);
    expect(await sends(client, again)).toBe(true);
  });

  it('skips at once after a restart where the schema explains the stored form', async () => {
    const limits = { cpu: '0.5', memory: '1.5Gi', 'example.com/x': 1000 };
    const config = withPod('restart', {
      containers: [{ name: 'app', args: [], resources: { limits } }],
    });
    const current = await client.apply(config);
    expect(await sends(await restart(), (fresh) => fresh.apply(config, { current }))).toBe(false);

    const custom = { metadata: { name: 'restart', labels: {} }, spec: { steps: [{ run: 'x' }] } };
    const widget = await client.apply(Widget, custom);
    expect(widget.spec).toEqual({ steps: [{ run: 'x', shell: 'sh' }] });
    expect(
      await sends(await restart(), (fresh) => fresh.apply(Widget, custom, { current: widget })),
    ).toBe(false);
  });

  it('sends once after a restart where only the server can tell', async () => {
    const config = withPod('once', rewritten);
    const current = await client.apply(config);
    const fresh = await restart();
    expect(await sends(fresh, () => fresh.apply(config, { current }))).toBe(true);
    expect(await sends(fresh, () => fresh.apply(config, { current }))).toBe(false);
  });

  const env = (...names: string[]) => ({
    containers: [{ name: 'app', env: names.map((name) => ({ name })) }],
  });
  const memory = (amount: string) => ({
    containers: [{ name: 'app', resources: { limits: { memory: amount } } }],
  });
  const toleration = { key: 'a', operator: 'Exists' } as const;
  it.each<[string, ApplyPodSpec, ApplyPodSpec]>([
    ['a value', { hostname: 'a' }, { hostname: 'b' }],
    ['a dropped field', { hostname: 'a' }, {}],
    ['ownership of a default', {}, { dnsPolicy: 'ClusterFirst' }],
    ['ownership of a zero value', {}, { hostNetwork: false }],
    ['true to false', { hostPID: true }, { hostPID: false }],
    [
      'null to false in a pointer',
      { automountServiceAccountToken: null as never },
      { automountServiceAccountToken: false },
    ],
    [
      'a field dropped inside an atomic list',
      { tolerations: [{ ...toleration, effect: 'NoSchedule' }] },
      { tolerations: [toleration] },
    ],
    ['an emptied atomic list', { tolerations: [toleration] }, { tolerations: [] }],
    ['the order of items', env('A', 'B'), env('B', 'A')],
    ['the notation of a quantity', memory('1Gi'), memory('1073741824')],
  ])('never skips a change of %s', async (title, before, after) => {
    const name = title.replaceAll(' ', '-');
    for (const spied of [client, await restart()]) {
      const current = await client.apply(withPod(name, before));
      const live = await spied.apply(withPod(name, after), { current });
      expect(live.metadata.resourceVersion).not.toBe(current.metadata.resourceVersion);
    }
  });

  it('sends again while a pruned container may still come back', async () => {
    await client.apply(withPod('back', { affinity: { nodeAffinity: {} } }));
    const config = withPod('back', { affinity: {} });
    const pruned = await client.apply(config);
    expect(pruned.spec?.template.spec?.affinity).toBeUndefined();
    const current = await client.apply(config, { current: pruned });
    expect(current.spec?.template.spec?.affinity).toEqual({});
    expect(await client.apply(config, { current })).toBe(current);
  });

  it('takes back a field that someone else changed', async () => {
    await client.apply(value('drift', 'a'));
    const current = await other.apply(value('drift', 'b'), { force: true });
    expect((await client.apply(value('drift', 'a'), { current, force: true })).data).toEqual({
      text: 'a',
    });
  });

  it('does not hide the conflict that another spelling of a shared value causes', async () => {
    await client.apply(withPod('shared', memory('1024Mi')));
    const current = await other.apply(withPod('shared', memory('1Gi')));
    await expect(client.apply(withPod('shared', memory('1024Mi')), { current })).rejects.toThrow(
      ConflictError,
    );
  });

  it.each<[string, (name: string) => Promise<unknown>]>([
    ['apply', (name) => client.apply(value(name, 'b'))],
    [
      'forced-apply',
      (name) => client.apply(value(name, 'b'), { force: true, fieldManager: 'second' }),
    ],
    ['patch', (name) => client.patch(ConfigMap, { name }, { merge: { data: { text: 'b' } } })],
    ['delete', (name) => client.delete(ConfigMap, { name })],
  ])('is not fooled by a copy from before its own %s', async (name, write) => {
    const stale = await client.apply(value(name, 'a'));
    await write(name);
    await client.apply(value(name, 'a'), { current: stale, force: true });
    expect((await client.get(ConfigMap, { name })).data).toEqual({ text: 'a' });
  });

  it('sends after a write whose outcome is unknown', async () => {
    const current = await client.apply(value('lost', 'a'));
    client.before = () => Promise.reject(new Error('reset'));
    await expect(client.apply(value('lost', 'b'))).rejects.toThrow('reset');
    client.before = undefined;
    expect(await sends(client, () => client.apply(value('lost', 'a'), { current }))).toBe(true);
    expect(await sends(client, () => client.apply(value('lost', 'a'), { current }))).toBe(false);
  });

  it('is not fooled by a literal that changes while its apply is in flight', async () => {
    const config = { metadata: { name: 'mutated' }, data: { text: 'a' } };
    const pending = client.apply(ConfigMap, config);
    config.data.text = 'b';
    expect((await client.apply(ConfigMap, config, { current: await pending })).data).toEqual({
      text: 'b',
    });
  });

  it('sends when the object given cannot prove anything', async () => {
    const live = await client.apply(value('doubt', 'a'));
    const { managedFields, ...stripped } = live.metadata;
    const variants = [
      stripped,
      { ...live.metadata, name: 'x' },
      { ...live.metadata, namespace: 'x' },
    ];
    for (const metadata of variants) {
      expect(
        await sends(client, () =>
          client.apply(value('doubt', 'a'), { current: { ...live, metadata } }),
        ),
      ).toBe(true);
    }
    const guarded = value('doubt', 'a').withMetadata({ resourceVersion: '1' });
    await expect(client.apply(guarded, { current: live })).rejects.toMatchObject({ code: 409 });
  });

  it('sends when the manager last applied at another version', async () => {
    const config = {
      metadata: { name: 'hpa' },
      spec: { maxReplicas: 2, scaleTargetRef: { kind: 'X', name: 'x', apiVersion: 'x/v1' } },
    };
    await client.apply(HpaV1, config);
    const current = await client.get(HpaV2, { name: 'hpa' });
    expect(await sends(client, () => client.apply(HpaV2, config, { current }))).toBe(true);
  });

  it('skips a configuration that owns nothing', async () => {
    const current = await client.apply(ApplyConfigMap('bare'));
    expect(await client.apply(ApplyConfigMap('bare'), { current })).toBe(current);
  });

  it('skips applyStatus too', async () => {
    await client.apply(deployment('status'));
    const status = (replicas: number) => ({
      metadata: { name: 'status' },
      status: {
        replicas,
        readyReplicas: 0,
        conditions: [
          { type: 'Ready', status: 'True', lastTransitionTime: '2027-01-02T03:04:05.678+01:00' },
        ],
      },
    });
    const current = await client.applyStatus(Deployment, status(1));
    expect(await client.applyStatus(Deployment, status(1), { current })).toBe(current);
    expect(await client.apply(deployment('status'), { current })).toBe(current);
    expect((await client.applyStatus(Deployment, status(2), { current })).status?.replicas).toBe(2);
  });

  it('does not take the answer to a dry run for the stored object', async () => {
    await client.apply(value('tried', 'old'));
    const current = await client.apply(value('tried', 'new'), { dryRun: true });
    await client.apply(value('tried', 'new'), { current });
    expect((await client.get(ConfigMap, { name: 'tried' })).data).toEqual({ text: 'new' });
  });
});
