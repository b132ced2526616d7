// A replica that appends its name to a file for as long as it leads.
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, runAsLeader } from 'kube-apply';

const { access, namespace, identity, journal } = JSON.parse(process.env.REPLICA!);
const client = await connect({ ...access, namespace, fieldManager: identity });
await runAsLeader(client, { name: 'lock', identity, leaseSeconds: 5 }, async (signal) => {
  while (!signal.aborted) {
    appendFileSync(journal, `${identity}\n`);
    await sleep(10);
  }
});
