// A replica that appends its name to a file for as long as it leads. SIGUSR2 makes it freeze.
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, runAsLeader } from 'kube-apply';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';

const { access, namespace, identity, journal } = JSON.parse(process.env.REPLICA!);
const client = await connect({ ...access, namespace, fieldManager: identity });
await runAsLeader(client, { name: 'lock', identity, leaseSeconds: 5 }, async (signal) => {
  let mustFreeze = false;
  process.on('SIGUSR2', () => (mustFreeze = true));
  while (!signal.aborted) {
    appendFileSync(journal, `${identity}\n`);
    if (mustFreeze) {
      // The worst moment: after the last look at the signal, and before a write that is given none.
      process.kill(process.pid, 'SIGSTOP');
      await client.apply(ConfigMap, { metadata: { name: 'late' } });
    }
    await sleep(10);
  }
});
