// The rows on informers.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import type { ApiServer } from 'kube-apply/testing';
import { Namespace, Pod, Secret } from 'kube-apply/v1.34/core/v1';
import { compare, save, work } from '../harness.js';
import { pods } from '../inputs.js';

const libraries = ['kube-apply', 'client-node', 'kubernetes-fluent-client', 'bare node:https'];
const scale = Number(process.env.KUBE_APPLY_BENCH_SCALE ?? 1);

async function inParallel<Item>(items: Item[], handle: (item: Item) => Promise<unknown>) {
  const queue = items.values();
  async function drain() {
    for (const item of queue) await handle(item);
  }
  await Promise.all(Array.from({ length: 16 }, drain));
}

async function listen(onConnection: (socket: Socket) => void) {
  const server = createServer((socket) => onConnection(socket.on('error', () => undefined)));
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return (server.address() as AddressInfo).port;
}

/** A TCP relay to the server that can keep what the server sends, and then pass it on at once. */
async function startGate({ access, kubeconfig }: ApiServer) {
  const sockets = new Set<Socket>();
  const port = await listen((socket) => {
    const upstream = connect(Number(new URL(access.server).port), '127.0.0.1');
    socket.pipe(upstream.on('error', () => undefined)).on('data', (bytes) => socket.write(bytes));
    sockets.add(socket.on('close', () => (sockets.delete(socket), upstream.destroy())));
  });
  const server = `https://127.0.0.1:${port}`;
  const config = readFileSync(kubeconfig, 'utf8').replace(access.server, server);
  return {
    route: { access: { ...access, server }, kubeconfig: save('gate.kubeconfig', config) },
    async holdDuring(changes: () => Promise<void>) {
      for (const socket of sockets) socket.cork();
      await changes();
      for (const socket of sockets) socket.uncork();
    },
  };
}

type Input = ReturnType<typeof pods>[number];

/** Gives each Pod labels, images and variables of its own, so that little is the same in any two. */
function unalike(pod: Input): Input {
  const word = () => randomBytes(6).toString('hex');
  const entries = () => Object.fromEntries([1, 2, 3].map(() => [word(), word()]));
  const containers = pod.spec.containers.map((container) => ({
    ...container,
    image: `registry.example.com/${word()}:1`,
    args: [`--id=${word()}`],
    env: container.env.map(() => ({ name: `V${word()}`, value: word() })),
  }));
  const metadata = {
    ...pod.metadata,
    labels: { ...entries(), app: word() },
    annotations: entries(),
  };
  return { ...pod, metadata, spec: { ...pod.spec, containers } };
}

async function comparePods(server: ApiServer, title: string, all: Input[], events: number) {
  const { namespace } = all[0]!.metadata;
  const client = await server.client({ namespace, fieldManager: 'controller' });
  const kubelet = { subresource: 'status', fieldManager: 'kubelet' } as const;
  const setStatus = ({ metadata: { name } }: Input, status: object) =>
    client.patch(Pod, { name }, { merge: { status } }, kubelet);
  await client.apply(Namespace, { metadata: { name: namespace } });
  await inParallel(all, async (input) => {
    const { status, ...pod } = input;
    await client.create(Pod, pod as Pod);
    await setStatus(input, status);
  });

  const gate = await startGate(server);
  const change = () =>
    inParallel(all.slice(0, events), (pod) => setStatus(pod, { message: crypto.randomUUID() }));
  async function contenders(route: typeof gate.route, makeChanges: () => Promise<void>) {
    const trigger = await listen(() => void makeChanges());
    const job = { access: route.access, namespace, pods: all.length, events, trigger };
    const run = (library: string) => () =>
      work('cache', { library, ...job }, { KUBECONFIG: route.kubeconfig });
    return Object.fromEntries(libraries.map((library) => [library, run(library)]));
  }
  const figures = ['list CPU ms', 'peak MB', 'heap MB', 'cache MB', 'events per CPU-second'];
  await compare(`Cache ${title}`, figures, await contenders(server, change));
  await compare(
    `${events.toLocaleString('en')} changes to them in one burst`,
    ['events per CPU-second'],
    await contenders(gate.route, () => gate.holdDuring(change)),
  );
}

export async function cache(server: ApiServer) {
  const all = pods('pods', 5000 * scale);
  const title = `${all.length.toLocaleString('en')} Pods of 50 workloads`;
  await comparePods(server, title, all, 3000 * scale);
}

export async function cacheUnalike(server: ApiServer) {
  const all = pods('pods', 2000 * scale).map(unalike);
  const title = `${all.length.toLocaleString('en')} Pods that share little`;
  await comparePods(server, title, all, 1000 * scale);
}

export async function metadata(server: ApiServer) {
  const [namespace, count] = ['secrets', 1000 * scale];
  const client = await server.client({ namespace, fieldManager: 'bench' });
  await client.apply(Namespace, { metadata: { name: namespace } });
  await inParallel([...Array(count).keys()], (index) =>
    client.create(Secret, {
      metadata: { name: `secret-${index}`, labels: { team: `team-${index % 7}` } },
      data: { blob: randomBytes(75_000).toString('base64') },
    }),
  );
  const run = (metadataOnly: boolean) => () =>
    work('metadata', { access: server.access, namespace, metadataOnly });
  await compare(
    `Cache ${count.toLocaleString('en')} Secrets of 100 kB, for their labels`,
    ['CPU ms', 'peak MB', 'cache MB'],
    { metadataOnly: run(true), 'whole objects': run(false) },
  );
}
