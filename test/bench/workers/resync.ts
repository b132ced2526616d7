// Changes the last object in line while every object is being reconciled, 2 ms each and 4 at a time.
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, runController, type Stored } from 'kube-apply';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { readJob, report } from './report.js';

const { access, namespace, queue } = readJob();
const operator = await connect({ ...access, namespace, fieldManager: 'operator' });
const user = await connect({ ...access, namespace, fieldManager: 'user' });
const configMaps = operator.informer(ConfigMap);
await configMaps.start();
const last = (await user.get(ConfigMap, configMaps.list().at(-1)!.metadata)).metadata;
const value = crypto.randomUUID();
let reconciles = 0;
let changed = { at: 0, reconciles };

async function reconcile({ metadata, data }: Stored<typeof ConfigMap>) {
  if (data?.value === value) {
    report({
      'wait ms': performance.now() - changed.at,
      'reconciles before it': reconciles - changed.reconciles,
      result: metadata.name,
    });
    process.exit();
  }
  if (++reconciles === 20) {
    changed = { at: performance.now(), reconciles };
    await user.patch(ConfigMap, last, { merge: { data: { value } } });
  }
  await sleep(2);
}

if (queue === 'kube-apply') await runController({ for: configMaps, reconcile });
else {
  const waiting = configMaps.list().values();
  configMaps.on('update', (object) => void drained.then(() => reconcile(object)));
  async function worker() {
    for (const { metadata } of waiting) await reconcile(configMaps.get(metadata)!);
  }
  const drained = Promise.all(Array.from({ length: 4 }, worker));
}
