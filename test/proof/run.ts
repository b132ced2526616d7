// Compares the in-memory cluster with a real API server of its own:
//   tsx test/proof/run.ts [--sequences 2000] [--seed 0] [--release 1.33.4]
import { parseArgs } from 'node:util';
import { startApiServer } from '../support/api-server.js';
import { rawRequest } from '../support/raw-request.js';
import { runBatch } from './run-batch.js';

const { values } = parseArgs({
  options: {
    sequences: { type: 'string', default: '2000' },
    seed: { type: 'string', default: '0' },
    release: { type: 'string' },
  },
});
const seeds = Array.from(
  { length: Number(values.sequences) },
  (_, index) => Number(values.seed) + index,
);
if (seeds.length === 0 || !seeds.every(Number.isInteger))
  throw new Error('--sequences and --seed take whole numbers');

const { access, stop } = await startApiServer(values.release ? { release: values.release } : {});
try {
  const { gitVersion } = (await rawRequest(access, 'GET', '/version')).json;
  // Many at once, so that seconds pass within each sequence, and times in managedFields differ.
  const { tally, findings } = await runBatch(access, seeds, 24);
  for (const { check, kind, seed, report } of findings) {
    console.log(`=== ${check}: ${kind}, --seed ${seed} --sequences 1\n${report}\n`);
  }
  console.table(tally);
  console.log(`${seeds.length} sequences against ${gitVersion}: ${findings.length} differences`);
  process.exitCode = findings.length > 0 ? 1 : 0;
} finally {
  await stop();
}
