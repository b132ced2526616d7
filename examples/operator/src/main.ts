import { connect, runAsLeader, runController } from 'kube-apply';
import { cacheController } from './operator.js';

const shutdown = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => shutdown.abort());

const client = await connect({ fieldManager: 'cache-operator' });
try {
  // Losing the lease rejects, so that the process exits and comes back as a standby.
  await runAsLeader(client, { name: 'cache-operator', signal: shutdown.signal }, (signal) => {
    console.log('Leading.');
    return runController({ ...cacheController(client), signal });
  });
} finally {
  await client.close();
}
