import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ServerAccess } from '../support/api-server.js';
import { rawRequest } from '../support/raw-request.js';
import { type Finding, runSequence, type Tally } from './run-sequence.js';
import { builtInSubjects, widgetSubject } from './subjects.js';
import { widgetCrd } from './widget-crd.js';

async function create(access: ServerAccess, path: string, object: object) {
  const { status, text } = await rawRequest(access, 'POST', path, object);
  if (status !== 201) throw new Error(text);
}

/** Runs the sequences of some seeds, in a namespace and a CRD group of their own. */
export async function runBatch(access: ServerAccess, seeds: readonly number[], concurrency = 4) {
  const namespace = `proof-${randomBytes(4).toString('hex')}`;
  const group = `${namespace}.example.com`;
  await create(access, '/api/v1/namespaces', { metadata: { name: namespace } });
  await create(access, '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', widgetCrd(group));
  while ((await rawRequest(access, 'GET', `/apis/${group}/v1/widgets`)).status !== 200)
    await sleep(50);

  const widget = widgetSubject(group);
  const [deployment, ...others] = builtInSubjects;
  const subjects = [deployment!, deployment!, ...others].flatMap((subject) => [widget, subject]);
  const tally: Tally = {};
  const findings: Finding[] = [];
  const queue = seeds.values();
  const work = async () => {
    for (const seed of queue) {
      findings.push(
        ...(await runSequence(access, subjects[seed % subjects.length]!, namespace, seed, tally)),
      );
    }
  };
  await Promise.all(Array.from({ length: concurrency }, work));
  return { tally, findings };
}
