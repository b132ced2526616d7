import { OwnershipError, owners } from 'kube-apply';
import { ApplyStatefulSet, Deployment } from 'kube-apply/v1.34/apps/v1';
import { ApplyJob } from 'kube-apply/v1.34/batch/v1';
import { ApplyConfigMap, ConfigMap } from 'kube-apply/v1.34/core/v1';
import { ApplyClusterRole, ClusterRole } from 'kube-apply/v1.34/rbac.authorization.k8s.io/v1';
import { expect, test } from 'vitest';
import { deployment, useCluster } from '../ownership/support.js';
import { describeCluster, installCrd, uniqueName } from '../support/cluster.js';
import { testCrd } from '../support/crd.js';

describeCluster("the server's traps", () => {
  const cluster = useCluster();
  const recreate = { strategy: { type: 'Recreate' } } as const;

  test('a Deployment goes from the default strategy to Recreate in one step', async () => {
    const client = await cluster.client('m');
    await client.apply(deployment('recreate'));
    const config = deployment('recreate').withSpec(recreate);
    const { text } = await client.diff(config);
    expect(text).toContain('~ spec.strategy.type: "RollingUpdate" -> "Recreate"');
    expect(text).toContain('- spec.strategy.rollingUpdate');
    expect((await client.apply(config, { dryRun: true })).spec?.strategy).toEqual(
      recreate.strategy,
    );

    const live = await client.apply(config);
    expect([live.spec?.strategy, live.metadata.generation]).toEqual([recreate.strategy, 2]);
    expect(live.metadata.managedFields).toMatchObject([{ manager: 'm', operation: 'Apply' }]);
    expect((await client.apply(deployment('recreate'))).spec?.strategy?.type).toBe('RollingUpdate');
  });

  test("another manager's rollingUpdate goes only by force", async () => {
    const [client, other] = await Promise.all(['m', 'other'].map(cluster.client));
    await client!.apply(deployment('contested'));
    const spec = { strategy: { rollingUpdate: { maxSurge: 3 } } };
    await other!.apply(Deployment, { metadata: { name: 'contested' }, spec });
    const config = deployment('contested').withSpec(recreate);
    await expect(client!.apply(config)).rejects.toMatchObject({ code: 422 });
    expect((await client!.apply(config, { force: true })).spec?.strategy).toEqual(
      recreate.strategy,
    );
  });

  test('a StatefulSet goes to OnDelete', async () => {
    const client = await cluster.client('m');
    const { selector, template } = deployment('db').build().spec!;
    const config = ApplyStatefulSet('db').withSpec({ selector, template });
    await client.apply(config);
    const updateStrategy = { type: 'OnDelete' } as const;
    const manifest = config.withSpec({ updateStrategy }).build();
    expect(await client.applyManifest(manifest)).toHaveProperty(
      'spec.updateStrategy',
      updateStrategy,
    );
  });

  test('an aggregated ClusterRole with empty rules keeps those of its controller', async () => {
    const [client, controller] = await Promise.all(['m', 'aggregator'].map(cluster.client));
    const name = uniqueName('aggregated');
    const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { to: name } }] };
    const config = ApplyClusterRole(name).with({ aggregationRule, rules: [] });
    await client!.apply(config);
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
    const live = await controller!.apply(
      ClusterRole,
      { metadata: { name }, rules },
      { force: true },
    );
    expect((await client!.diffManifest(config.build())).text).toBe('');
    expect(await client!.apply(config, { force: true })).toEqual(live);
  });

  test('entries of a CRD version that was removed are mended', async () => {
    const client = await cluster.client('m');
    const group = `${uniqueName('removed')}.example.com`;
    const spec = { size: { type: 'integer' }, note: { type: 'string' }, tag: { type: 'string' } };
    const before = testCrd({ group, spec, versions: ['v1', 'v1beta1', 'v1alpha1'] });
    await installCrd(before);
    const widget = (version: string, spec: object) => ({
      apiVersion: `${group}/${version}`,
      kind: 'Widget',
      metadata: { name: 'w' },
      spec,
    });
    await client.applyManifest(widget('v1alpha1', { size: 1, note: 'old' }));
    await client.applyManifest(widget('v1beta1', { tag: 'kept' }), { fieldManager: 'other' });
    await client.applyManifest(testCrd({ group, spec }), { force: true });
    await expect.poll(() => client.serves(widget('v1alpha1', {})), { timeout: 30_000 }).toBe(false);
    const raw = () =>
      cluster.rawApply(`apis/${group}/v1`, 'widgets/w?fieldManager=m&dryRun=All', widget('v1', {}));
    await expect.poll(async () => (await raw()).status, { timeout: 30_000 }).toBe(500);

    expect((await client.diffManifest(widget('v1', { size: 2 }))).text).toContain('- spec.note');
    expect((await client.applyManifest(widget('v1', { size: 2 }))).spec).toEqual({
      size: 2,
      tag: 'kept',
    });
  });

  test('generateName is named as the cause', async () => {
    const client = await cluster.client('m');
    const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { generateName: 'run-' } };
    const issues = [{ path: 'metadata.generateName' }];
    await expect(client.applyManifest(job)).rejects.toMatchObject({ issues });
    const builder = ApplyJob('').withMetadata({ generateName: 'run-' });
    await expect(client.apply(builder)).rejects.toMatchObject({ issues });
  });

  test('an apply says that its object is being deleted', async () => {
    const client = await cluster.client('m');
    const config = ApplyConfigMap('going').withFinalizers('example.com/hold');
    await client.delete(ConfigMap, (await client.apply(config)).metadata);
    await client.apply(config.withData({ a: '1' }));
    expect(client.warnings).toEqual([`ConfigMap ${cluster.namespace}/going is being deleted`]);
  });

  test.each(['create', 'apply'] as const)('takes over what a manager wrote by %s', async (verb) => {
    const [client, old] = await Promise.all(['m', 'old'].map(cluster.client));
    const withEnv = (name: string, image: string, ...names: string[]) =>
      deployment(name).withSpec({
        template: {
          spec: { containers: [{ name: 'app', image, env: names.map((name) => ({ name })) }] },
        },
      });
    // Without a conflict, and with one.
    for (const image of ['app:1', 'app:2']) {
      const name = uniqueName('taken');
      const current = await old![verb as 'apply'](
        Deployment,
        withEnv(name, 'app:1', 'KEEP', 'DEBUG').build(),
      );
      const config = withEnv(name, image, 'KEEP');
      const { changes } = await client!.diff(config, { takeOver: ['old'] });
      expect(
        changes
          .filter(({ type }) => type === 'remove')
          .map(({ path }) => path)
          .join(),
      ).toMatch(/^[^,]*env\[name=DEBUG\][^,]*$/);

      const live = await client!.apply(config, { takeOver: ['old'], current });
      expect(live.spec?.template.spec?.containers).toMatchObject([
        { image, env: [{ name: 'KEEP' }] },
      ]);
      const managers = owners(Deployment, live).flatMap((field) =>
        field.owners.map(({ manager }) => manager),
      );
      expect(new Set(managers)).toEqual(new Set(['m']));
    }
  });

  test('a conflict with kubectl names takeOver, and one with another manager does not', async () => {
    const client = await cluster.client('m');
    const conflictWith = async (fieldManager: string) => {
      const map = ApplyConfigMap(uniqueName('map'));
      await client.apply(map.withData({ a: '1' }), { fieldManager });
      return client.apply(map.withData({ a: '2' })).catch((error: Error) => error.message);
    };
    for (const manager of ['kubectl', 'kubectl-client-side-apply']) {
      expect(await conflictWith(manager)).toContain(`takeOver: ['${manager}']`);
    }
    expect(await conflictWith('autoscaler')).toMatch(/owned by "autoscaler"$/);
  });

  test('a conflict names only the managers that are not taken over', async () => {
    const client = await cluster.client('m');
    const map = ApplyConfigMap('mixed');
    await client.apply(map.withData({ a: '1' }), { fieldManager: 'old' });
    await client.apply(map.withData({ b: '1' }), { fieldManager: 'other' });
    await expect(
      client.apply(map.withData({ a: '2', b: '2' }), { takeOver: ['old'] }),
    ).rejects.toMatchObject({ conflicts: [{ manager: 'other' }] });
  });

  test("a child of another owner is refused, and one of its owner's predecessor is not", async () => {
    const client = await cluster.client('m');
    const [a, b] = await Promise.all(['a', 'b'].map((name) => client.apply(ApplyConfigMap(name))));
    const child = ApplyConfigMap('child');
    const current = await client.apply(child.withController(a!));
    const stealing = client.apply(child.withController(b!), { current, force: true });
    await expect(stealing).rejects.toThrow(OwnershipError);
    await expect(stealing).rejects.toThrow('is controlled by ConfigMap a');

    await client.delete(ConfigMap, a!.metadata);
    const successor = await client.apply(ApplyConfigMap('a'));
    const { metadata } = await client.apply(child.withController(successor), { current });
    expect(metadata.ownerReferences).toMatchObject([{ uid: successor.metadata.uid }]);
  });
});
