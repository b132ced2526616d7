// Keeps one API server running until it is interrupted, so that test runs need not start their own.
import { writeFileSync } from 'node:fs';
import { startApiServer } from './api-server.js';

const { access, kubeconfig } = await startApiServer();
const file = `${kubeconfig}.access.json`;
writeFileSync(file, JSON.stringify({ access, kubeconfig }));
console.log(`export KUBE_APPLY_TEST_SERVER=${file}`);
setInterval(() => undefined, 60_000);
