// Runs an operator on many objects, against an API server of its own, and checks that it converges,
// that a resync then writes nothing, what memory it needs, and that this stays flat under churn.
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { type ApiServer, type ServerAccess, startApiServer } from 'kube-apply/testing';
import { Namespace } from 'kube-apply/v1.34/core/v1';
import { rawRequest } from '../support/raw-request.js';
import { Caches } from './soak-caches.js';
import type { OperatorFigures } from './soak-operator.js';

/** Each Cache has three children. */
const objectsPerCache = 4;
/** The Caches that are in before memory is first measured, so that loading code does not count. */
const warmUpCaches = 50;
const sampleCount = 60;
const allowedGrowth = 0.1;
/** A change and the operator's answer to it take about five. */
const allowedWritesPerChange = 8;

const { values: flags } = parseArgs({
  options: {
    children: { type: 'string', default: '30000' },
    minutes: { type: 'string', default: '10' },
    // Changes a second during the churn.
    rate: { type: 'string', default: '5' },
    'resync-seconds': { type: 'string', default: '30' },
    // A checkout of another release, with its dependencies installed, to compare memory with.
    baseline: { type: 'string' },
  },
});

function positive(flag: keyof typeof flags): number {
  if (Number(flags[flag]) > 0) return Number(flags[flag]);
  console.error(`--${flag} must be a number above 0.`);
  process.exit(2);
}

const objects = Math.max(2 * warmUpCaches, Math.ceil(positive('children') / 3));
const [minutes, rate] = [positive('minutes'), positive('rate')];
const resyncMs = positive('resync-seconds') * 1000;

function claim(holds: boolean, text: string): void {
  console.log(`${holds ? 'ok    ' : 'FAILED'} ${text}`);
  if (!holds) process.exitCode = 1;
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;
const secondsSince = (start: number) => (performance.now() - start) / 1000;

async function figuresOf(operator: ChildProcess): Promise<OperatorFigures> {
  operator.send('figures');
  return (await once(operator, 'message', { signal: AbortSignal.timeout(60_000) }))[0];
}

/** The server's own count of write requests to the operator's kinds, no-ops included. */
async function countWrites(access: ServerAccess): Promise<number> {
  const { text } = await rawRequest(access, 'GET', '/metrics');
  const kinds = 'configmaps|services|statefulsets';
  const line = `^apiserver_request_total\\{.*resource="(?:${kinds})".*verb="(?!GET|LIST|WATCH).* (\\S+)$`;
  return [...text.matchAll(new RegExp(line, 'gm'))].reduce(
    (sum, [, count]) => sum + Number(count),
    0,
  );
}

/** Waits until the writes have stopped with every Cache right, and gives how many are not. */
async function settle(caches: Caches, access: ServerAccess): Promise<number> {
  let [writes, quietSince] = [-1, 0];
  while (true) {
    const before = writes;
    await sleep(2000);
    writes = await countWrites(access);
    if (writes !== before) quietSince = performance.now();
    else {
      const unsettled = await caches.countUnsettled();
      if (unsettled === 0 || secondsSince(quietSince) > 60) return unsettled;
    }
  }
}

async function proveSettles(
  when: string,
  caches: Caches,
  operator: ChildProcess,
  access: ServerAccess,
) {
  const unsettled = await settle(caches, access);
  claim(unsettled === 0, `${when}: ${objects - unsettled} of ${objects} Caches converged`);

  // Twice their number, since a resync may be under way.
  const [writesBefore, before] = [await countWrites(access), await figuresOf(operator)];
  const start = performance.now();
  let reconciles = 0;
  while (reconciles < 2 * objects && secondsSince(start) < 600 + resyncMs / 250) {
    await sleep(resyncMs / 2);
    reconciles = (await figuresOf(operator)).reconciles - before.reconciles;
  }
  const writes = (await countWrites(access)) - writesBefore;
  claim(
    writes === 0 && reconciles >= 2 * objects,
    `${when}: resyncs of ${objects * 3} children made ${writes} writes in ${reconciles} reconciles`,
  );
}

async function proveChurn(caches: Caches, operator: ChildProcess, access: ServerAccess) {
  const writesBefore = await countWrites(access);
  const samples: OperatorFigures[] = [];
  const start = performance.now();
  let changes = 0;
  while (samples.length < sampleCount) {
    await sleep(Math.max(0, (changes / rate - secondsSince(start)) * 1000));
    await caches.churn();
    changes++;
    if (secondsSince(start) < ((samples.length + 1) * minutes * 60) / sampleCount) continue;
    const { heapMb, rssMb } = (samples[samples.length] = await figuresOf(operator));
    if (samples.length % 6 > 0) continue;
    console.error(
      `${secondsSince(start).toFixed(0)} s: heap ${heapMb.toFixed(1)} MB, RSS ${rssMb.toFixed(0)} MB`,
    );
  }
  const writes = (await countWrites(access)) - writesBefore;
  claim(
    writes <= changes * allowedWritesPerChange,
    `churn: ${changes} changes in ${secondsSince(start).toFixed(0)} s made ${writes} writes`,
  );
  // The first fifth warms up; the second is compared with the last.
  const fifth = sampleCount / 5;
  for (const [measure, label] of [
    ['heapMb', 'heap'],
    ['rssMb', 'RSS'],
  ] as const) {
    const values = samples.map((sample) => sample[measure]);
    const [early, late] = [median(values.slice(fifth, 2 * fifth)), median(values.slice(-fifth))];
    claim(
      late <= early * (1 + allowedGrowth),
      `churn: ${label} went from ${early.toFixed(1)} MB to ${late.toFixed(1)} MB`,
    );
  }
}

/** Starts the operator on a checkout's library, and has it make every child in a new namespace. */
async function fill(server: ApiServer, namespace: string, checkout: string, resyncMs?: number) {
  const client = await server.client({ namespace, fieldManager: 'soak' });
  await client.apply(Namespace, { metadata: { name: namespace } });
  const job = JSON.stringify({ access: server.access, namespace, resyncMs });
  const operator = fork(new URL('soak-operator.ts', import.meta.url), {
    execArgv: ['--expose-gc', '--import', 'tsx'],
    // Its `paths` say what `kube-apply` is.
    env: { ...process.env, TSX_TSCONFIG_PATH: join(checkout, 'tsconfig.json'), SOAK_JOB: job },
  });
  const [library] = await once(operator, 'message');
  if (!library.startsWith(checkout)) throw new Error(`The operator loaded ${library}.`);

  const caches = new Caches(client);
  async function heapWith(count: number) {
    await caches.growTo(count);
    const unsettled = await settle(caches, server.access);
    if (unsettled > 0) throw new Error(`${unsettled} Caches in ${namespace} did not converge.`);
    return (await figuresOf(operator)).heapMb * 1e6;
  }
  const [few, all] = [await heapWith(warmUpCaches), await heapWith(objects)];
  const bytesEach = Math.round((all - few) / (objects - warmUpCaches) / objectsPerCache);
  return { caches, operator, bytesEach };
}

// The server ends with this process, and each operator with its channel.
const server = await startApiServer();
const { access } = server;
const baseline = flags.baseline && (await fill(server, 'baseline', resolve(flags.baseline)));
if (baseline) baseline.operator.disconnect();

const root = join(import.meta.dirname, '../..');
const { caches, operator, bytesEach } = await fill(server, 'soak', root, resyncMs);
const memory = `memory: ${bytesEach} bytes of heap for each cached object`;
if (baseline) {
  const holds = bytesEach <= baseline.bytesEach * (1 + allowedGrowth);
  claim(holds, `${memory}, against the baseline's ${baseline.bytesEach}`);
} else console.log(`       ${memory}; give --baseline to compare`);
await proveSettles('start', caches, operator, access);
await proveChurn(caches, operator, access);
await proveSettles('end', caches, operator, access);
const { reconciles, failures, cpuSeconds } = await figuresOf(operator);
console.log(
  `       ${reconciles} reconciles and ${failures} failures in ${cpuSeconds.toFixed(0)} s of CPU`,
);
operator.disconnect();
await server.stop();
