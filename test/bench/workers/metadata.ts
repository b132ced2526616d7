// Caches Secrets, whole or as metadata, and counts them by a label.
import { connect } from 'kube-apply';
import { Secret } from 'kube-apply/v1.34/core/v1';
import { readJob, report } from './report.js';

const { access, namespace, metadataOnly } = readJob();
const client = await connect({ ...access, namespace, fieldManager: 'bench' });
const secrets = metadataOnly
  ? client.informer(Secret, { metadataOnly: true })
  : client.informer(Secret);

/** Long strings may be held outside the heap. */
function usedMb() {
  gc!();
  const { heapUsed, external } = process.memoryUsage();
  return (heapUsed + external) / 2 ** 20;
}

const before = usedMb();
await secrets.start();
const result = secrets.list().filter(({ metadata }) => metadata.labels?.team === 'team-0').length;
await new Promise((resolve) => setTimeout(resolve, 100));
report({ 'cache MB': usedMb() - before, result });
await client.close();
