import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { readManifests } from 'kube-apply/manifest';
import { startApiServer } from 'kube-apply/testing';
import { StatefulSet } from 'kube-apply/v1.36/apps/v1';
import { Lease } from 'kube-apply/v1.36/coordination.k8s.io/v1';
import {
  ApplySecret,
  ConfigMap,
  Event,
  PersistentVolumeClaim,
  Service,
} from 'kube-apply/v1.36/core/v1';
import { NetworkPolicy } from 'kube-apply/v1.36/networking.k8s.io/v1';
import { expect, onTestFinished, test, vi } from 'vitest';
import { VerticalPodAutoscaler } from '../../examples/operator/src/generated/autoscaling.k8s.io/v1.js';
import { ApplyCache, Cache } from '../../examples/operator/src/generated/example.com/v1.js';
import { describeCluster } from '../support/cluster.js';
import { exampleFile, installExampleOperator } from '../support/example-operator.js';
import { tempFiles } from '../support/mock-server.js';

const patiently = { timeout: 120_000, interval: 100 };

/** A replica that is started again when it fails, as in a Deployment. */
function startReplica(folder: string) {
  const env = { KUBECONFIG: join(folder, 'kubeconfig'), PORT: '0', LISTEN_ADDRESS: '127.0.0.1' };
  const replica = { process: undefined as unknown as ChildProcess, log: '', port: '', get };
  function start() {
    replica.process = spawn(process.execPath, ['operator.mjs'], { cwd: folder, env });
    replica.process.stderr!.on('data', (text) => {
      replica.log += text;
      replica.port = /port=(\d+)/.exec(text)?.[1] ?? replica.port;
    });
    replica.process.on('exit', (code) => code && replica.log.includes('Lost the Lease') && start());
  }
  function get(path: string) {
    return fetch(`http://127.0.0.1:${replica.port}${path}`).then(
      (response) => response.text(),
      () => replica.log,
    );
  }
  start();
  onTestFinished(({ task }) => {
    replica.process.kill('SIGKILL');
    if (task.result?.state === 'fail') console.error(replica.log);
  });
  return replica;
}

describeCluster('the example operator', () => {
  test(
    'runs as a bundle under its own RBAC, through a restart and a killed leader',
    { timeout: 300_000 },
    async () => {
      const { folder } = tempFiles();
      const banner = /--banner:js="(.*)"/.exec(readFileSync(exampleFile('README.md'), 'utf8'))![1]!;
      await build({
        entryPoints: [exampleFile('src/main.ts')],
        outfile: join(folder, 'operator.mjs'),
        ...{ bundle: true, platform: 'node', format: 'esm', minify: true, banner: { js: banner } },
      });
      const server = await startApiServer();
      onTestFinished(server.stop);
      await installExampleOperator(server.access, join(folder, 'kubeconfig'));
      const user = await server.client({ fieldManager: 'user', onWarning() {} });
      const replicas = [startReplica(folder), startReplica(folder)];
      const allReady = () =>
        expect
          .poll(() => Promise.all(replicas.map(({ get }) => get('/readyz'))), patiently)
          .toEqual(['ok', 'ok']);
      await allReady();

      const ref = { name: 'pages' };
      const child = { name: 'pages-cache' };
      const pages = ApplyCache('pages').withSpec({
        image: 'valkey/valkey:8',
        passwordSecret: 'login',
      });
      const template = (until: (text: string) => boolean) =>
        user.waitFor(StatefulSet, child, ({ spec }) => until(JSON.stringify(spec?.template)));
      const { metadata } = await user.apply(pages.withSpec({ allowFrom: { app: 'web' } }));
      await user.waitFor(Cache, ref, ({ status }) => Boolean(status?.address));
      for (const kind of [ConfigMap, Service, StatefulSet, NetworkPolicy]) {
        const owners = (await user.get(kind, child)).metadata.ownerReferences;
        expect(owners).toMatchObject([{ uid: metadata.uid, controller: true }]);
      }
      const events = async () =>
        (await user.list(Event, { fieldSelector: 'involvedObject.name=pages' })).items;
      await expect.poll(events, patiently).toMatchObject([{ reason: 'SecretMissing' }]);
      await user.applyManifest((await readManifests(exampleFile('optional')))[0]);
      await user.resource(VerticalPodAutoscaler.apiVersion, VerticalPodAutoscaler.kind);

      await server.restart();
      const secret = await user.apply(ApplySecret('login').withStringData({ password: 'one' }));
      await template((text) =>
        text.includes(`secret-version":"${secret.metadata.resourceVersion}"`),
      );
      await user.waitFor(VerticalPodAutoscaler, child, () => true);
      await allReady();

      const leads = async ({ get }: (typeof replicas)[0]) =>
        /^leader_election_master_status.* 1$/m.test(await get('/metrics'));
      const leader = await vi.waitUntil(async () => {
        for (const replica of replicas) if (await leads(replica)) return replica;
        return undefined;
      }, patiently);
      const standby = replicas.find((replica) => replica !== leader)!;
      leader.process.kill('SIGKILL');
      await user.applyScale(StatefulSet, child, 3, { fieldManager: 'autoscaler', force: true });
      await user.apply(pages.withSpec({ image: 'valkey/valkey:9' }));
      const servers = await template((text) => text.includes('valkey:9'));
      await user.waitFor(NetworkPolicy, child, 'deleted');
      expect([servers.spec?.replicas, await leads(standby)]).toEqual([3, true]);

      const counts = {
        replicas: 3,
        readyReplicas: 3,
        currentReplicas: 3,
        updatedReplicas: 3,
        availableReplicas: 3,
      };
      await user.applyStatus(StatefulSet, {
        metadata: child,
        status: { ...counts, observedGeneration: servers.metadata.generation },
      });
      await user.waitFor(Cache, ref, ({ status }) => status?.conditions?.[0]?.status === 'True');

      const claim = await user.create(PersistentVolumeClaim, {
        metadata: { name: 'data-pages-cache-0', labels: { 'example.com/cache': 'pages' } },
        spec: servers.spec!.volumeClaimTemplates![0]!.spec!,
      });
      await user.delete(Cache, ref);
      await user.waitFor(Cache, ref, 'deleted');
      // No controller runs here to lift the claim's own finalizer.
      expect(
        (await user.get(PersistentVolumeClaim, claim.metadata)).metadata.deletionTimestamp,
      ).toBeDefined();

      standby.process.kill('SIGTERM');
      expect(await once(standby.process, 'exit')).toEqual([0, null]);
      const lease = await user.get(Lease, { name: 'cache-operator', namespace: 'cache-operator' });
      expect(lease.spec?.holderIdentity).toBe('');
    },
  );
});
