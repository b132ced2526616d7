import { ConflictError, conditionFor, owners, OwnershipError, ValidationError } from 'kube-apply';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { HorizontalPodAutoscaler } from 'kube-apply/v1.34/autoscaling/v2';
import { ApplyConfigMap, ConfigMap } from 'kube-apply/v1.34/core/v1';
import { beforeAll, describe, expect, it } from 'vitest';
import { describeCluster } from '../support/cluster.js';
import { hasKubectl, kubectlApply } from './kubectl.js';
import { deployment, installWidget, type Spied, useCluster } from './support.js';

const longAgo = '2020-01-01T00:00:00Z';

describe('conditionFor', () => {
  const live = {
    status: { conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: longAgo }] },
  };
  it.each([
    [live, 'Ready', 'True', longAgo],
    [live, 'Ready', 'False', '2027-01-02T03:04:05Z'],
    [live, 'Other', 'True', '2027-01-02T03:04:05Z'],
    [undefined, 'Ready', 'True', '2027-01-02T03:04:05Z'],
  ])('moves the time only with the status (%#)', (object, type, status, lastTransitionTime) => {
    const now = new Date('2027-01-02T03:04:05.678Z');
    expect(conditionFor(object, { type, status, reason: 'New' }, now)).toEqual({
      type,
      status,
      reason: 'New',
      lastTransitionTime,
    });
  });
});

describeCluster('edits of ownership', () => {
  const cluster = useCluster();
  let client: Spied;
  let other: Spied;
  beforeAll(async () => {
    [client, other] = [await cluster.client('operator'), await cluster.client('other')];
  });
  const config = (name: string, data: Record<string, string> = { a: '1' }) =>
    ApplyConfigMap(name).withData(data);

  describe('migrateOwnership', () => {
    it.skipIf(!hasKubectl)('makes the fields of client-side apply prunable', async () => {
      expect((await kubectlApply(config('csa', { a: '1', b: '2' }), cluster.namespace)).ok).toBe(
        true,
      );
      expect((await client.apply(config('csa'))).data).toEqual({ a: '1', b: '2' });
      const { moved } = await client.migrateOwnership(ConfigMap, { name: 'csa' });
      expect(moved).toContain('data.b');
      const live = await client.apply(config('csa', { a: 'changed' }));
      expect(live.data).toEqual({ a: 'changed' });
      expect(live.metadata.annotations).toBeUndefined();
      expect(await client.migrateOwnership(ConfigMap, { name: 'csa' })).toEqual({
        object: live,
        moved: [],
      });
    });

    it('takes only the named updaters, and loses no write that comes between', async () => {
      await cluster.raw(
        'POST',
        'api/v1',
        'configmaps?fieldManager=legacy',
        config('race', { a: '1', b: '2' }),
      );
      client.before = ({ method }) => {
        if (method !== 'PATCH') return;
        client.before = undefined;
        return other.apply(config('race', { c: '3' }));
      };
      const { object } = await client.migrateOwnership(
        ConfigMap,
        { name: 'race' },
        { from: ['legacy', 'other'] },
      );
      expect(
        owners(ConfigMap, object)
          .map(({ path, owners }) => `${path} ${owners.map((one) => one.manager)}`)
          .sort(),
      ).toEqual(['data operator', 'data.a operator', 'data.b operator', 'data.c other']);
      expect((await client.apply(config('race'))).data).toEqual({ a: '1', c: '3' });
    });

    it('refuses to join entries of different versions', async () => {
      const hpa = {
        metadata: { name: 'hpa' },
        spec: { maxReplicas: 2, scaleTargetRef: { kind: 'X', name: 'x', apiVersion: 'x/v1' } },
      };
      await cluster.raw(
        'POST',
        'apis/autoscaling/v1',
        'horizontalpodautoscalers?fieldManager=legacy',
        hpa,
      );
      await client.apply(HorizontalPodAutoscaler, hpa);
      await expect(
        client.migrateOwnership(HorizontalPodAutoscaler, { name: 'hpa' }, { from: 'legacy' }),
      ).rejects.toThrow(OwnershipError);
    });
  });

  describe('finalizers', () => {
    it("disturb neither fields nor owners, and survive the manager's next apply", async () => {
      const before = await other.apply(config('keep').withFinalizers('a.example/theirs'));
      const added = await client.addFinalizer(ConfigMap, before, 'a.example/mine');
      expect(
        owners(ConfigMap, added)
          .filter((field) => field.owners.some(({ manager }) => manager === 'operator'))
          .map(({ path }) => path),
      ).toEqual(['metadata.finalizers[=a.example/mine]']);
      expect(await client.addFinalizer(ConfigMap, added, 'a.example/mine')).toBe(added);
      await other.apply(config('keep', { a: '2' }).withFinalizers('a.example/theirs'));
      const applied = await client.apply(config('keep', { b: '1' }));
      expect(applied.metadata.finalizers).toEqual(['a.example/theirs', 'a.example/mine']);
      const removed = await client.removeFinalizer(ConfigMap, before, 'a.example/mine');
      expect(removed).toMatchObject({
        data: { a: '2', b: '1' },
        metadata: { finalizers: ['a.example/theirs'] },
      });
    });

    it('are all kept when several are added at once, and the last removal deletes', async () => {
      const live = await client.apply(config('many'));
      const names = ['a', 'b', 'c', 'd'].map((name) => `a.example/${name}`);
      await Promise.all(names.map((name) => other.addFinalizer(ConfigMap, live, name)));
      await client.delete(ConfigMap, { name: 'many' });
      const terminating = await client.get(ConfigMap, { name: 'many' });
      expect(terminating.metadata.finalizers?.toSorted()).toEqual(names);
      for (const name of names) await client.removeFinalizer(ConfigMap, terminating, name);
      expect(await client.removeFinalizer(ConfigMap, terminating, names[0]!)).toBeUndefined();
    });

    it('are removed although the given copy is older than they are', async () => {
      const stale = await client.apply(config('late'));
      await other.addFinalizer(ConfigMap, stale, 'a.example/x');
      await client.removeFinalizer(ConfigMap, stale, 'a.example/x');
      expect((await client.get(ConfigMap, { name: 'late' })).metadata.finalizers).toBeUndefined();
    });

    it('never touch another object of the same name', async () => {
      const old = await client.apply(config('reborn').withFinalizers('a.example/x'));
      await other.removeFinalizer(ConfigMap, old, 'a.example/x');
      await other.delete(ConfigMap, { name: 'reborn' });
      const reborn = await other.apply(config('reborn').withFinalizers('a.example/x'));
      expect(await client.removeFinalizer(ConfigMap, old, 'a.example/x')).toBeUndefined();
      await expect(client.addFinalizer(ConfigMap, old, 'a.example/y')).rejects.toMatchObject({
        code: 404,
      });
      expect(await client.get(ConfigMap, { name: 'reborn' })).toEqual(reborn);
      const { uid, ...metadata } = old.metadata;
      await expect(
        client.addFinalizer(ConfigMap, { ...old, metadata }, 'a.example/y'),
      ).rejects.toThrow(ValidationError);
    });
  });

  describe('setCondition', () => {
    it('keeps the rest of the status, and the time while the status is unchanged', async () => {
      const metadata = { name: 'web' };
      const stale = await client.apply(deployment('web'));
      const ready = { type: 'Ready', status: 'True' };
      await client.applyStatus(Deployment, {
        metadata,
        status: { replicas: 2, conditions: [{ ...ready, lastTransitionTime: longAgo }] },
      });
      await other.setCondition(Deployment, stale, { type: 'Scaled', status: 'True' });
      const live = await client.setCondition(Deployment, stale, { ...ready, reason: 'Up' });
      expect(live.status).toMatchObject({
        replicas: 2,
        conditions: [{ ...ready, reason: 'Up', lastTransitionTime: longAgo }, { type: 'Scaled' }],
      });
      expect(
        owners(Deployment, live).find(({ path }) => path === 'status.conditions[type=Scaled]')
          ?.owners,
      ).toMatchObject([{ manager: 'other' }]);
      expect(await client.setCondition(Deployment, live, { ...ready, reason: 'Up' })).toBe(live);
      const down = await client.setCondition(Deployment, live, { ...ready, status: 'False' });
      expect(down.status?.conditions?.[0]).toEqual({
        ...ready,
        status: 'False',
        lastUpdateTime: null,
        lastTransitionTime: expect.not.stringContaining('2020'),
      });
    });

    it.each([
      ['keyed', undefined],
      ['atomic', {}],
    ])('comes to rest beside applyStatus, in a list that is %s', async (_, list) => {
      const Widget = await installWidget(list);
      const metadata = { name: 'w' };
      let current = await client.apply(Widget, { metadata, spec: { size: 1 } });
      const reconcile = async () => {
        current = await client.applyStatus(
          Widget,
          { metadata, status: { phase: 'Up' } },
          { current },
        );
        current = await client.setCondition(Widget, current, { type: 'Ready', status: 'True' });
      };
      await reconcile();
      client.sent.length = 0;
      await reconcile();
      expect(client.sent).toEqual([]);
      expect(current.status).toMatchObject({ phase: 'Up', conditions: [{ type: 'Ready' }] });
    });

    it('adds no time where the schema has none', async () => {
      const text = { type: 'string' };
      const Widget = await installWidget({
        items: { type: 'object', properties: { type: text, status: text } },
      });
      const created = await client.apply(Widget, { metadata: { name: 'w' } });
      const ready = { type: 'Ready', status: 'True' };
      expect((await client.setCondition(Widget, created, ready)).status).toEqual({
        conditions: [ready],
      });
      await expect(
        client.setCondition(Widget, created, { ...ready, reason: 'Up' }),
      ).rejects.toThrow('reason: unknown field');
    });

    it("changes another manager's condition only by force", async () => {
      const ready = { type: 'Ready', status: 'True', message: '' };
      const live = await other.setCondition(
        Deployment,
        await client.apply(deployment('theirs')),
        ready,
      );
      expect(await other.setCondition(Deployment, live, ready)).toBe(live);
      const down = { ...ready, status: 'False' };
      await expect(client.setCondition(Deployment, live, down)).rejects.toMatchObject({
        conflicts: expect.arrayContaining([
          { manager: 'other', path: 'status.conditions[type=Ready].status' },
        ]),
      });
      const forced = await client.setCondition(Deployment, live, down, { force: true });
      expect(forced.status?.conditions).toMatchObject([{ status: 'False' }]);
    });

    it("never erases another controller's condition from an atomic list", async () => {
      const Widget = await installWidget({});
      const created = await client.apply(Widget, { metadata: { name: 'w' }, spec: { size: 1 } });
      const live = await other.setCondition(Widget, created, { type: 'Theirs', status: 'True' });
      const mine = { type: 'Mine', status: 'True' };
      await expect(client.setCondition(Widget, live, mine)).rejects.toThrow(ConflictError);
      const forced = await client.setCondition(Widget, live, mine, { force: true });
      expect(forced.status).toMatchObject({ conditions: [{ type: 'Theirs' }, mine] });
    });
  });
});
