// The example operator in a process of its own, which answers each message with its figures.
import { connect, runController } from 'kube-apply';
import { cacheController } from '../../examples/operator/src/operator.js';

export interface OperatorFigures {
  /** After a full collection. */
  heapMb: number;
  rssMb: number;
  cpuSeconds: number;
  reconciles: number;
  failures: number;
}

const client = await connect({ fieldManager: 'cache-operator' });
const controller = cacheController(client);
let reconciles = 0;
let failures = 0;

process.on('message', () => {
  globalThis.gc!();
  const { heapUsed, rss } = process.memoryUsage();
  const { user, system } = process.cpuUsage();
  const usage = { heapMb: heapUsed / 1e6, rssMb: rss / 1e6, cpuSeconds: (user + system) / 1e6 };
  process.send!({ ...usage, reconciles, failures } satisfies OperatorFigures);
});
process.on('disconnect', () => process.exit());
process.send!('ready');

await runController({
  ...controller,
  resyncMs: Number(process.argv[2]),
  async reconcile(cache, context) {
    await controller.reconcile(cache, context);
    reconciles++;
  },
  onError(error) {
    if (failures++ < 5) console.error(`A reconcile failed: ${error.message}`);
  },
});
