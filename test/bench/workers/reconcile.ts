// Applies one unchanged object again and again, and counts the requests that reach the network.
import { subscribe } from 'node:diagnostics_channel';
import { clients } from './clients.js';
import { readJob, report } from './report.js';

const { library, object, ...connection } = readJob();

async function withCurrent() {
  const { connect } = await import('kube-apply');
  const { Deployment } = await import('kube-apply/v1.34/apps/v1');
  const client = await connect({ fieldManager: 'bench', ...connection.access });
  let current;
  return async () => (current = await client.apply(Deployment, object, { current, force: true }));
}

const apply = await (library === 'kube-apply'
  ? withCurrent()
  : clients[library]!(connection, object));
let last = await apply(object);
let requests = 0;
for (const channel of ['http.client.request.start', 'undici:request:create'])
  subscribe(channel, () => requests++);
const rounds = 50;
for (let round = 0; round < rounds; round++) last = await apply(object);
report({ 'writes per reconcile': requests / rounds, result: last.metadata.name });
process.exit();
