import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { connect, runAsLeader } from 'kube-apply';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { expect, test, type TestContext } from 'vitest';
import { createNamespace, describeCluster, sharedServer } from '../support/cluster.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { eventually } from './eventually.js';

const program = fileURLToPath(new URL('replica.ts', import.meta.url));

/** Two processes, of which `first` leads. Each reaches the server through a proxy of its own. */
async function twoReplicas({ onTestFinished }: TestContext) {
  const namespace = await createNamespace();
  const folder = mkdtempSync(join(tmpdir(), 'kube-apply-replicas-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const journal = join(folder, 'journal');
  writeFileSync(journal, '');

  async function start(identity: string) {
    const proxy = await startFaultProxy(sharedServer().access);
    const REPLICA = JSON.stringify({
      access: { server: proxy.server },
      namespace,
      identity,
      journal,
    });
    const child = spawn(process.execPath, ['--import', 'tsx', program], {
      env: { ...process.env, REPLICA },
    });
    const exit = once(child, 'exit');
    onTestFinished(async () => {
      child.kill('SIGKILL');
      await Promise.all([exit, proxy.close()]);
    });
    return { identity, proxy, child, exit, stderr: text(child.stderr) };
  }
  /** Who led, in order. Two that led together would show up in turns. */
  const terms = () =>
    readFileSync(journal, 'utf8')
      .split('\n')
      .filter((name, index, names) => name && name !== names[index - 1]);

  const replicas = await Promise.all([start('a'), start('b')]);
  // Long enough for a Lease that was not renewed to expire.
  await Promise.race([
    eventually(() => expect(replicas.every(({ proxy }) => proxy.requests.length > 7)).toBe(true)),
    ...replicas.map(async ({ stderr }) => expect.unreachable(await stderr)),
  ]);
  expect(terms()).toHaveLength(1);
  const [first, second] = terms()[0] === 'a' ? replicas : replicas.reverse();
  async function expectHandover() {
    await eventually(() => expect(terms()).toContain(second!.identity));
    first!.child.kill('SIGCONT');
    await first!.exit;
    expect(terms()).toEqual([first!.identity, second!.identity]);
  }
  return { leader: first!, expectHandover };
}

describeCluster('two replicas never lead together', () => {
  test.concurrent('when the leader is killed', async (context) => {
    const { leader, expectHandover } = await twoReplicas(context);
    leader.child.kill('SIGKILL');
    await expectHandover();
  });

  test.concurrent('when the leader is cut off from the server', async (context) => {
    const { leader, expectHandover } = await twoReplicas(context);
    leader.proxy.intercept = () => 'stall';
    await expectHandover();
    expect(await leader.stderr).toContain('LeadershipLostError');
  });

  test.concurrent(
    'when the leader is frozen past its Lease, just before a write',
    async (context) => {
      const { leader, expectHandover } = await twoReplicas(context);
      leader.child.kill('SIGUSR2');
      await expectHandover();
      expect(await leader.stderr).toContain('LeadershipLostError');
      expect(leader.proxy.requests.filter(({ url }) => url.pathname.endsWith('/late'))).toEqual([]);
    },
  );
});

describeCluster('a busy leader', () => {
  test('renews its Lease while its other calls fill every connection', async (context) => {
    const proxy = await startFaultProxy(sharedServer().access);
    const namespace = await createNamespace();
    const client = await connect({ server: proxy.server, namespace, fieldManager: 'busy' });
    context.onTestFinished(() => client.close().then(() => proxy.close()));
    proxy.intercept = ({ url }) => (url.pathname.includes('/configmaps/') ? 'stall' : undefined);
    await runAsLeader(client, { name: 'lock', leaseSeconds: 8 }, async (signal) => {
      for (let index = 0; index < 2000; index++) {
        client.get(ConfigMap, { name: `c${index}` }, { signal }).catch(() => undefined);
      }
      const renewals = () => proxy.requests.filter(({ method }) => method === 'PUT').length;
      await eventually(() => expect(signal.aborted || renewals() >= 2).toBe(true));
      expect(proxy.requests.length).toBeLessThan(2000);
    });
  });
});
