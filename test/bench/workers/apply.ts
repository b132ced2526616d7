import { createHash } from 'node:crypto';
import { clients, type Manifest } from './clients.js';
import { cpuMs, readJob, report } from './report.js';

const { library, object, count, concurrency, ...connection } = readJob();
const apply = await clients[library]!(connection, object);

/** Applies `total` real changes, each worker to an object of its own. */
async function applyMany(total: number) {
  let last: Manifest | undefined;
  let sent = 0;
  const worker = async (_: unknown, index: number) => {
    while (sent < total) {
      const annotations = { change: `${process.pid}-${total}-${sent++}` };
      const metadata = {
        ...object.metadata,
        name: `${object.metadata.name}-${index}`,
        annotations,
      };
      last = await apply({ ...object, metadata });
      if (last.metadata.annotations?.change !== annotations.change)
        throw new Error(JSON.stringify(last));
    }
  };
  await Promise.all(Array.from({ length: concurrency }, worker));
  return last as unknown as { spec?: object; data?: object };
}

if (count > 1) await applyMany(count >> 1);
const [cpu, wall] = [cpuMs(), performance.now()];
const { spec, data } = await applyMany(count);
const figures = {
  'CPU ms per apply': (cpuMs() - cpu) / count,
  'applies/s': (count * 1000) / (performance.now() - wall),
};

const sorted = (_: string, value: unknown) =>
  value && typeof value === 'object' && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;
report({
  ...figures,
  result: createHash('sha256')
    .update(JSON.stringify(spec ?? data, sorted))
    .digest('hex'),
});
process.exit();
