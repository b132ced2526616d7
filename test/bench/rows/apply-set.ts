// `kube-apply apply` beside `kubectl apply --server-side`, on a network with latency.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { formatYaml } from '../../../src/manifest/format-yaml.js';
import { type ApiServer, startApiServer } from '../../support/api-server.js';
import { kubectlProgram } from '../../support/programs.js';
import { rawRequest } from '../../support/raw-request.js';
import { cli, compare, node, type Sample, save, scratch } from '../harness.js';
import { configMap, deployment } from '../inputs.js';

const roundTripMs = 20;

function forward(from: Socket, to: Socket) {
  const later = (act: () => void) => setTimeout(act, roundTripMs / 2);
  from.setNoDelay();
  from.on('data', (piece) => later(() => to.write(piece)));
  from.on('close', () => later(() => to.end()));
  from.on('error', () => undefined);
}

/** Runs some work with a kubeconfig that leads through a TCP relay, so TLS and HTTP are the tool's own. */
export async function throughRelay<Result>(
  server: ApiServer,
  work: (kubeconfig: string) => Promise<Result>,
) {
  const relay = createServer((client) => {
    const upstream = connect(Number(new URL(server.access.server).port), '127.0.0.1');
    forward(client, upstream);
    forward(upstream, client);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const url = `https://127.0.0.1:${(relay.address() as AddressInfo).port}`;
  const config = readFileSync(server.kubeconfig, 'utf8').replace(server.access.server, url);
  return work(save('relay.kubeconfig', config)).finally(() => relay.close());
}

type Tool = (kubeconfig: string, args: string[]) => Promise<Sample>;

/** The result is the objects that a command says it has applied. */
async function timed(program: string, args: string[]): Promise<Sample> {
  const started = performance.now();
  const { stdout } = await promisify(execFile)(program, args, {
    env: { HOME: scratch },
    maxBuffer: 2 ** 26,
  });
  const result = stdout
    .split('\n')
    .map((line) => line.split(' ')[0])
    .sort();
  return { 'wall ms': performance.now() - started, result };
}

const tools: Record<string, Tool> = {
  'kube-apply': (kubeconfig, args) =>
    timed(node, [cli, 'apply', '--kubeconfig', kubeconfig, ...args]),
  kubectl: async (kubeconfig, args) => {
    const kubectl = kubectlProgram()!;
    // As on a developer's machine, its discovery cache is warm.
    await timed(kubectl, ['api-resources', '--cached', '--kubeconfig', kubeconfig]);
    return timed(kubectl, ['apply', '--server-side', '--kubeconfig', kubeconfig, ...args]);
  },
};

/** Applies an input twice with each tool. `run` gives each turn a place where the objects are new. */
async function newThenUnchanged(
  title: string,
  run: (turn: (kubeconfig: string, args: string[]) => Promise<Sample>) => Promise<Sample>,
  options?: { runs: number },
) {
  if (!kubectlProgram()) return console.log(`SKIPPED: ${title}, since there is no kubectl.\n`);
  const twice = (tool: Tool) => () =>
    run(async (kubeconfig, args) => {
      const [first, second] = [await tool(kubeconfig, args), await tool(kubeconfig, args)];
      const result = [first.result, second.result];
      return { 'new ms': first['wall ms'], 'unchanged ms': second['wall ms'], result };
    });
  const contenders = Object.fromEntries(
    Object.entries(tools).map(([name, tool]) => [name, twice(tool)]),
  );
  await compare(`${title}, at ${roundTripMs} ms`, ['new ms', 'unchanged ms'], contenders, options);
}

function inNewNamespace(
  server: ApiServer,
  title: string,
  objects: object[],
  options?: { runs: number },
) {
  const file = save('set.yaml', objects.map(formatYaml).join('---\n'));
  return throughRelay(server, (kubeconfig) =>
    newThenUnchanged(
      title,
      async (turn) => {
        const body = { metadata: { generateName: 'set-' } };
        const { json } = await rawRequest(server.access, 'POST', '/api/v1/namespaces', body);
        return turn(kubeconfig, ['-f', file, '-n', json.metadata.name]);
      },
      options,
    ),
  );
}

const named = (object: object, name: string) => ({ ...object, metadata: { name } });
const names = (count: number) => Array.from({ length: count }, (_, index) => `app-${index}`);

export function applySet(server: ApiServer) {
  return inNewNamespace(
    server,
    'Apply 300 Deployments',
    names(300).map((name) => named(deployment('', name), name)),
  );
}

/** Once only, since kubectl takes minutes. */
export function applySetMixed(server: ApiServer) {
  const rbac = 'rbac.authorization.k8s.io';
  const objects = names(500).flatMap((name) =>
    [
      deployment('', name),
      configMap('', 3, 200),
      { apiVersion: 'v1', kind: 'Secret', stringData: { password: name } },
      { apiVersion: 'v1', kind: 'ServiceAccount' },
      {
        apiVersion: 'v1',
        kind: 'Service',
        spec: { selector: { app: name }, ports: [{ port: 80 }] },
      },
      {
        apiVersion: `${rbac}/v1`,
        kind: 'RoleBinding',
        roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'view' },
        subjects: [{ kind: 'ServiceAccount', name }],
      },
    ].map((object) => named(object, name)),
  );
  return inNewNamespace(server, 'Apply 3,000 objects of six kinds', objects, { runs: 1 });
}

/** Once only, since each turn needs a server of its own. */
export async function applySetCrds() {
  const corpus = process.env.KUBE_APPLY_CORPUS;
  if (!corpus) return console.log('SKIPPED: applying CRDs, since KUBE_APPLY_CORPUS is not set.\n');
  await newThenUnchanged(
    'Apply the CRD corpus',
    async (turn) => {
      const server = await startApiServer();
      const args = ['-R', '-f', join(corpus, 'crds')];
      return throughRelay(server, (kubeconfig) => turn(kubeconfig, args)).finally(server.stop);
    },
    { runs: 1 },
  );
}
