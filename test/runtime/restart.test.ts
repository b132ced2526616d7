import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { connect, type ConnectOptions } from 'kube-apply';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { expect, onTestFinished, test } from 'vitest';
import { internalsOf } from '../../src/runtime/informer-types.js';
import { startApiServer } from '../support/api-server.js';
import { createNamespace, describeCluster } from '../support/cluster.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { rawRequest } from '../support/raw-request.js';
import { eventually } from './eventually.js';

/** A new self-signed client certificate, which the server is to trust in place of any other. */
function issueCertificate(folder: string) {
  const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1
    -subj /O=system:masters/CN=operator -keyout client.key -out client.crt`;
  execFileSync('openssl', args.split(/\s+/), { cwd: folder, stdio: 'ignore' });
  copyFileSync(join(folder, 'client.crt'), join(folder, 'trusted.crt'));
}

describeCluster('informers', () => {
  test('outlive a killed server that comes back with new tokens and certificates', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'kube-apply-restart-'));
    const file = (name: string) => join(folder, name);
    onTestFinished(() => rmSync(folder, { recursive: true }));
    issueCertificate(folder);
    const server = await startApiServer({ flags: [`--client-ca-file=${file('trusted.crt')}`] });
    onTestFinished(() => server.stop());
    const { access } = server;
    const proxy = await startFaultProxy(access);
    onTestFinished(() => proxy.close());

    writeFileSync(file('token'), access.token);
    writeFileSync(file('ca.crt'), access.ca);
    const user = { 'client-certificate': file('client.crt'), 'client-key': file('client.key') };
    const cluster = { server: access.server, 'certificate-authority': file('ca.crt') };
    const kubeconfig = {
      clusters: [{ name: 'test', cluster }],
      users: [{ name: 'test', user }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
      'current-context': 'test',
    };
    writeFileSync(file('kubeconfig'), JSON.stringify(kubeconfig));

    const namespace = await createNamespace(access);
    const path = `/api/v1/namespaces/${namespace}/configmaps`;
    const create = (name: string) => rawRequest(access, 'POST', path, { metadata: { name } });
    await Promise.all([create('kept'), create('deleted')]);

    const watchers = await Promise.all(
      [
        { server: proxy.server },
        { server: access.server, ca: access.ca, tokenFile: file('token') },
        { kubeconfigPath: file('kubeconfig') },
      ].map(async (route) => {
        const client = await connect({ ...route, namespace, fieldManager: 'test' });
        onTestFinished(() => client.close());
        const informer = client.informer(ConfigMap);
        const changes: string[] = [];
        const errors: Error[] = [];
        await informer.start();
        informer.on('change', ({ type, object }) =>
          changes.push(`${type} ${object.metadata.name}`),
        );
        informer.on('error', (error) => errors.push(error));
        return { informer, changes, errors };
      }),
    );

    await server.kill();
    const oldToken = access.token;
    Object.assign(access, { token: 'rotated' });
    writeFileSync(
      join(dirname(server.kubeconfig), 'tokens.csv'),
      'rotated,admin,admin,system:masters\n',
    );
    writeFileSync(file('token'), access.token);
    issueCertificate(folder);
    await server.restart();
    expect((await rawRequest({ ...access, token: oldToken }, 'GET', path)).status).toBe(401);
    await rawRequest(access, 'DELETE', `${path}/deleted`);
    await create('added');

    const { items } = (await rawRequest(access, 'GET', path)).json;
    for (const { informer, changes, errors } of watchers) {
      await eventually(() =>
        expect(changes.toSorted()).toEqual(['ADDED added', 'DELETED deleted']),
      );
      expect(informer.list().reverse()).toMatchObject(items);
      expect(errors.length).toBeGreaterThan(0);
      expect(errors.length).toBeLessThan(12);
    }
    expect(proxy.requests.length).toBeLessThan(18);
  });

  test('match a server whose etcd was restored, even if they never saw it go down', async () => {
    const server = await startApiServer();
    onTestFinished(() => server.stop());
    const admin = await server.client({ fieldManager: 'test' });
    const config = (name: string, value: string) => ({ metadata: { name }, data: { value } });
    const put = (name: string, value = 'old') => admin.apply(ConfigMap, config(name, value));
    await Promise.all([put('changed'), put('deleted')]);
    const restore = await server.backup();
    await eventually(() => put('changed', 'new'));
    await admin.delete(ConfigMap, { name: 'deleted' });
    // More than the server writes as it starts, so that its versions stay behind the informers'.
    for (let count = 0; count < 40; count++) await put('ghost', String(count));

    async function follow(route: Partial<ConnectOptions>) {
      const client = await connect({ ...route, fieldManager: 'test', onWarning: () => undefined });
      onTestFinished(() => client.close());
      const informer = client.informer(ConfigMap, { timeoutSeconds: 600 });
      await informer.start();
      await eventually(() => expect(internalsOf(informer).watching).toBe(true));
      return { client, informer };
    }
    const proxies = await Promise.all([
      startFaultProxy(server.access),
      startFaultProxy(server.access),
    ]);
    for (const proxy of proxies) onTestFinished(() => proxy.close());
    const direct = await follow(server.access);
    const behind = await follow({ server: proxies[0].server });
    const overtaken = await follow({ server: proxies[1].server });
    const expectMatch = ({ informer }: typeof direct) =>
      eventually(async () => {
        expect(new Set(informer.list())).toEqual(new Set((await admin.list(ConfigMap)).items));
      });

    for (const proxy of proxies) proxy.stallOpen();
    await restore();
    await put('missed');
    proxies[0].resetOpen();
    await Promise.all([expectMatch(direct), expectMatch(behind)]);
    for (let count = 0; count < 50; count++) await put('missed', String(count));
    proxies[1].resetOpen();
    await expectMatch(overtaken);

    const current = behind.informer.get({ name: 'changed' });
    const applied = await behind.client.apply(ConfigMap, config('changed', 'new'), { current });
    expect([current?.data, applied.data]).toEqual([{ value: 'old' }, { value: 'new' }]);
  }, 240_000);
});
