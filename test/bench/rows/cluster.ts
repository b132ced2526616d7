// The rows that talk to the API server.
import { buildSync } from 'esbuild';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ApiServer } from '../../support/api-server.js';
import { rawRequest } from '../../support/raw-request.js';
import { cli, compare, measure, save, scratch, work } from '../harness.js';
import { configMap, deployment, rulebook, rulebookCrd } from '../inputs.js';

const peers = ['kube-apply', 'client-node', 'kubernetes-fluent-client'];

function each(libraries: string[], server: ApiServer, worker: string, job: object) {
  const run = (library: string) =>
    work(worker, { library, access: server.access, ...job }, { KUBECONFIG: server.kubeconfig });
  return Object.fromEntries(libraries.map((library) => [library, () => run(library)]));
}

async function send(
  { access }: ApiServer,
  method: string,
  path: string,
  body: unknown,
  type?: string,
) {
  const { status, text } = await rawRequest(access, method, path, body, type);
  if (status >= 300) throw new Error(text);
}

export async function apply(server: ApiServer) {
  await send(
    server,
    'POST',
    '/apis/apiextensions.k8s.io/v1/customresourcedefinitions',
    rulebookCrd,
  );
  await measure([cli, 'generate', save('rulebook.json', rulebookCrd), '--out', 'custom']);
  buildSync({
    entryPoints: [join(scratch, 'custom/**/*.ts')],
    outdir: join(scratch, 'custom'),
    tsconfigRaw: {},
  });
  await sleep(2000);
  const cases = [
    ['Deployment', deployment('default'), 400, 1],
    ['Deployment', deployment('default'), 600, 32],
    ['small ConfigMap', configMap('default', 3, 60), 600, 1],
    ['1 MB ConfigMap', configMap('default', 100, 10_000), 12, 1],
    ['80 kB custom resource', rulebook('default', 500), 16, 1],
  ] as const;
  for (const [name, object, count, concurrency] of cases) {
    const libraries = [...peers, 'openapi-fetch', 'bare node:https'];
    const contenders = each(libraries, server, 'apply', { object, count, concurrency });
    await compare(
      `Apply a ${name}, ${concurrency} at a time`,
      ['CPU ms per apply', 'applies/s'],
      contenders,
    );
  }
}

export async function start(server: ApiServer) {
  const job = { object: deployment('default', 'start'), count: 1, concurrency: 1 };
  const figures = ['CPU ms', 'peak MB'];
  await compare(
    'Start and apply once, with a token',
    figures,
    each([...peers, 'bare node:https'], server, 'apply', job),
  );
  await compare(
    'The same with a kubeconfig',
    figures,
    each(peers, server, 'apply', { ...job, useKubeconfig: true }),
  );
}

export async function reconcile(server: ApiServer) {
  const contenders = each(peers, server, 'reconcile', { object: deployment('default', 'steady') });
  await compare('Reconcile an unchanged Deployment', ['writes per reconcile'], contenders);
}

/** Every command, on a usual input and on ten times that. */
export async function commands(server: ApiServer) {
  const run = async (...args: string[]) => {
    const sample = await measure([cli, ...args], { KUBECONFIG: server.kubeconfig });
    return { ...sample, result: sample.stdout };
  };
  const manifests = (count: number) =>
    save(
      `${count}.yaml`,
      Array.from({ length: count }, (_, index) =>
        JSON.stringify(deployment('default', `cli-${index}`), null, 2).replace(/^\{/, '--- {'),
      ).join('\n'),
    );
  const large = async (keys: number) => {
    const object = configMap('default', keys, 50);
    await run(
      'apply',
      '-f',
      save('large.json', object),
      '--field-manager',
      'bench',
      '--force-conflicts',
    );
    return `configmap/${object.metadata.name}`;
  };
  const patch = () => [
    '--type',
    'merge',
    '-p',
    JSON.stringify({ data: { a: crypto.randomUUID() } }),
  ];
  const sized: Record<string, (size: number) => Promise<() => string[]>> = {
    'validate, Deployments': async (size) => () => ['validate', manifests(size)],
    'apply, Deployments': async (size) => () => [
      'apply',
      '-f',
      manifests(size),
      '--field-manager',
      'bench',
    ],
    'owners, keys': async (size) => large(size).then((name) => () => ['owners', name]),
    'patch, keys': async (size) => large(size).then((name) => () => ['patch', name, ...patch()]),
    'patch --local, keys': async (size) => () => [
      'patch',
      '--local',
      '-f',
      save('local.json', configMap('default', size, 50)),
      ...patch(),
    ],
  };
  const figures = ['CPU ms', 'peak MB'];
  const bare = async () => ({
    ...(await measure([save('empty.js', '')])),
    result: readFileSync(join(scratch, 'empty.js')),
  });
  await compare(
    'Start',
    figures,
    { 'kube-apply --help': () => run('--help'), 'bare Node': bare },
    { sameResult: false },
  );
  for (const [name, prepare] of Object.entries(sized)) {
    const usual = name.includes('keys') ? 500 : 20;
    const [small, big] = [await prepare(usual), await prepare(usual * 10)];
    const contenders = {
      [`${usual}`]: () => run(...small()),
      [`${usual * 10}`]: () => run(...big()),
    };
    await compare(`kube-apply ${name}`, figures, contenders, { sameResult: false });
  }
}
