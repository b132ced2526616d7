// Runs the example operator on many custom resources, against an API server of its own, and checks
// that it converges, that a resync then writes nothing, and that its memory stays flat under churn.
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { connect } from 'kube-apply';
import { type ServerAccess, startApiServer } from '../support/api-server.js';
import { installExampleOperator } from '../support/example-operator.js';
import { rawRequest } from '../support/raw-request.js';
import { Caches } from './soak-caches.js';
import type { OperatorFigures } from './soak-operator.js';

const resyncMs = 30_000;
const sampleCount = 60;
const allowedGrowth = 0.1;
/** A change and the operator's answer to it take about five. */
const allowedWritesPerChange = 8;

const { values: flags } = parseArgs({
  options: {
    objects: { type: 'string', default: '1000' },
    minutes: { type: 'string', default: '10' },
    // Changes a second during the churn.
    rate: { type: 'string', default: '5' },
  },
});

function positive(flag: keyof typeof flags): number {
  if (Number(flags[flag]) > 0) return Number(flags[flag]);
  console.error(`--${flag} must be a number above 0.`);
  process.exit(2);
}

const [objects, minutes, rate] = [positive('objects'), positive('minutes'), positive('rate')];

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
  const kinds = 'caches|configmaps|services|statefulsets';
  const line = `^apiserver_request_total\\{.*resource="(?:${kinds})".*verb="(?!GET|LIST|WATCH).* (\\S+)$`;
  return [...text.matchAll(new RegExp(line, 'gm'))].reduce(
    (sum, [, count]) => sum + Number(count),
    0,
  );
}

async function proveSettles(
  when: string,
  caches: Caches,
  operator: ChildProcess,
  access: ServerAccess,
  writesAtStart: number,
) {
  const start = performance.now();
  let unsettled;
  while ((unsettled = await caches.countUnsettled()) > 0 && secondsSince(start) < 600)
    await sleep(5000);
  const seconds = secondsSince(start).toFixed(0);
  const written = (await countWrites(access)) - writesAtStart;
  claim(
    unsettled === 0 && written > 0,
    `${when}: ${objects - unsettled} of ${objects} converged within ${seconds} s, after ${written} writes by anyone`,
  );

  // The operator's last writes come back to it as events.
  await sleep(5000);
  const [writesBefore, before] = [await countWrites(access), await figuresOf(operator)];
  await sleep(resyncMs * 1.5);
  const [writes, after] = [(await countWrites(access)) - writesBefore, await figuresOf(operator)];
  const reconciles = after.reconciles - before.reconciles;
  claim(
    writes === 0 && reconciles >= objects,
    `${when}: a resync made ${writes} writes in ${reconciles} reconciles`,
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

const server = await startApiServer();
let operator: ChildProcess | undefined;
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, () => void server.stop().then(() => process.exit(1)));
}
try {
  const { access } = server;
  const kubeconfig = `${server.kubeconfig}-operator`;
  await installExampleOperator(access, kubeconfig);
  const client = await connect({ ...access, namespace: 'cache-operator', fieldManager: 'soak' });
  const caches = new Caches(client);
  for (let count = 0; count < objects; count++) await caches.add();

  let writes = await countWrites(access);
  operator = fork(new URL('soak-operator.ts', import.meta.url), [String(resyncMs)], {
    execArgv: ['--expose-gc', '--import', 'tsx'],
    env: { ...process.env, KUBECONFIG: kubeconfig },
  });
  await once(operator, 'message');
  await proveSettles('start', caches, operator, access, writes);
  writes = await countWrites(access);
  await proveChurn(caches, operator, access);
  await proveSettles('end', caches, operator, access, writes);
  const { reconciles, failures, cpuSeconds } = await figuresOf(operator);
  console.log(
    `       ${reconciles} reconciles and ${failures} failures in ${cpuSeconds.toFixed(0)} s of CPU`,
  );
} finally {
  operator?.kill();
  await server.stop();
}
