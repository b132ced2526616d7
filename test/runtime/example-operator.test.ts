import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { connect } from 'kube-apply';
import { StatefulSet } from 'kube-apply/v1.34/apps/v1';
import { Lease } from 'kube-apply/v1.34/coordination.k8s.io/v1';
import { ConfigMap, PersistentVolumeClaim, Service } from 'kube-apply/v1.34/core/v1';
import { expect, onTestFinished, test } from 'vitest';
import { ApplyCache, Cache } from '../../examples/operator/src/generated/example.com/v1.js';
import { createNamespace, describeCluster, sharedServer } from '../support/cluster.js';
import { exampleFile, installExampleOperator } from '../support/example-operator.js';

describeCluster('the example operator', () => {
  test('runs under its own RBAC, from the first Cache to a clean exit', async () => {
    const { access } = sharedServer();
    const folder = mkdtempSync(join(tmpdir(), 'kube-apply-operator-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const kubeconfig = join(folder, 'kubeconfig');
    await installExampleOperator(access, kubeconfig);
    const user = await connect({
      ...access,
      namespace: await createNamespace(),
      fieldManager: 'user',
    });
    onTestFinished(() => user.close());

    const operator = spawn(process.execPath, ['--import', 'tsx', exampleFile('src/main.ts')], {
      env: { ...process.env, KUBECONFIG: kubeconfig },
    });
    onTestFinished(() => void operator.kill('SIGKILL'));
    const complaints = text(operator.stderr);
    const exit = once(operator, 'exit');
    const exited = new AbortController();
    void complaints.then((message) => exited.abort(new Error(`The operator exited: ${message}`)));
    const wait = { signal: exited.signal, timeoutMs: 90_000 };

    const ref = { name: 'pages' };
    const child = { name: 'pages-cache' };
    const pages = ApplyCache('pages').withSpec({ image: 'valkey/valkey:8' });
    const reports = (message: string) =>
      user.waitFor(Cache, ref, ({ status }) => status?.conditions?.[0]?.message === message, wait);
    await user.apply(pages);
    const { metadata } = await reports('0 of 1 servers are ready');
    for (const kind of [ConfigMap, Service, StatefulSet]) {
      const owners = (await user.get(kind, child)).metadata.ownerReferences;
      expect(owners).toMatchObject([{ uid: metadata.uid, controller: true }]);
    }

    await user.applyScale(StatefulSet, child, 3, { fieldManager: 'autoscaler', force: true });
    await reports('0 of 3 servers are ready');
    await user.apply(pages.withSpec({ image: 'valkey/valkey:9' }));
    const isUpgraded = ({ spec }: StatefulSet) =>
      spec?.template.spec?.containers[0]?.image?.endsWith(':9');
    const servers = await user.waitFor(StatefulSet, child, isUpgraded, wait);
    expect(servers.spec?.replicas).toBe(3);

    const observedGeneration = servers.metadata.generation;
    const status = { replicas: 3, readyReplicas: 3, updatedReplicas: 3, observedGeneration };
    await user.applyStatus(StatefulSet, { metadata: child, status });
    expect((await reports('3 of 3 servers are ready')).status?.conditions?.[0]?.status).toBe(
      'True',
    );

    const claim = await user.create(PersistentVolumeClaim, {
      metadata: { name: 'data-pages-cache-0', labels: { 'example.com/cache': 'pages' } },
      spec: servers.spec!.volumeClaimTemplates![0]!.spec!,
    });
    await user.delete(Cache, ref);
    await user.waitFor(Cache, ref, 'deleted', wait);
    // No controller runs here to lift the claim's own finalizer.
    const { deletionTimestamp } = (await user.get(PersistentVolumeClaim, claim.metadata)).metadata;
    expect(deletionTimestamp).toBeDefined();

    operator.kill('SIGTERM');
    expect([await exit, await complaints]).toEqual([[0, null], '']);
    const lease = await user.get(Lease, { name: 'cache-operator', namespace: 'cache-operator' });
    expect(lease.spec?.holderIdentity).toBe('');
  });
});
