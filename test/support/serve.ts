// Keeps one API server running, so that repeated test runs need not start their own.
import { writeFileSync } from 'node:fs';
import { startApiServer } from './api-server.js';

const server = await startApiServer();
const file = `${server.kubeconfig}.access.json`;
writeFileSync(file, JSON.stringify({ access: server.access, kubeconfig: server.kubeconfig }));
console.log(`export KUBE_APPLY_TEST_SERVER=${file}`);
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void server.stop());
