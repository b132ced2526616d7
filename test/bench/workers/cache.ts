// Lists Pods into each library's cache, then follows `events` changes to them.
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createConnection } from 'node:net';
import { text } from 'node:stream/consumers';
import { clientNodeConfig } from './clients.js';
import { cpuMs, readJob, report } from './report.js';

interface Pod {
  metadata: { uid: string; managedFields: unknown[] };
}

const { library, namespace, pods, events, ...connection } = readJob();

/** Each starts its cache and passes on every added or changed Pod. */
const caches: Record<string, (seen: (pod: Pod) => void) => Promise<() => unknown>> = {
  async 'kube-apply'(seen) {
    const { connect } = await import('kube-apply');
    const { Pod } = await import('kube-apply/v1.34/core/v1');
    const client = await connect({ fieldManager: 'bench', ...connection.access });
    const informer = client.informer(Pod, { namespace });
    informer.on('add', seen);
    informer.on('update', seen);
    return () => informer.start();
  },
  async 'client-node'(seen) {
    const { CoreV1Api, makeInformer } = await import('@kubernetes/client-node');
    const config = await clientNodeConfig(connection);
    const api = config.makeApiClient(CoreV1Api);
    const informer = makeInformer(config, `/api/v1/namespaces/${namespace}/pods`, () =>
      api.listNamespacedPod({ namespace }),
    );
    informer.on('add', seen);
    informer.on('update', seen);
    return () => informer.start();
  },
  async 'kubernetes-fluent-client'(seen) {
    const { K8s, kind } = await import('kubernetes-fluent-client');
    const watcher = K8s(kind.Pod).InNamespace(namespace).Watch(seen);
    return () => watcher.start();
  },
  async 'bare node:https'(seen) {
    const { get } = await import('node:https');
    const { server, ca, token } = connection.access;
    const url = `${server}/api/v1/namespaces/${namespace}/pods`;
    const open = (query: string) =>
      new Promise<IncomingMessage>((resolve) =>
        get(`${url}?${query}`, { ca, headers: { authorization: `Bearer ${token}` } }, resolve),
      );
    const byUid = new Map<string, Pod>();
    const keep = (pod: Pod) => (byUid.set(pod.metadata.uid, pod), seen(pod));
    return async () => {
      let page = { continue: '', resourceVersion: '' };
      do {
        const { items, metadata } = JSON.parse(
          await text(await open(`limit=500&continue=${page.continue}`)),
        );
        items.forEach(keep);
        page = metadata;
      } while (page.continue);
      let unfinished = '';
      const events = await open(`watch=true&resourceVersion=${page.resourceVersion}`);
      events.setEncoding('utf8').on('data', (piece) => {
        const lines = (unfinished + piece).split('\n');
        unfinished = lines.pop()!;
        for (const line of lines) keep(JSON.parse(line).object);
      });
    };
  },
};

let [count, entries, wanted] = [0, 0, pods];
let reached = () => {};
const until = (total: number) =>
  new Promise<void>((resolve) => ([wanted, reached] = [total, resolve]));
const start = await caches[library]!((pod) => {
  entries += pod.metadata.managedFields.length;
  if (++count === wanted) reached();
});
const heapMb = () => (gc!(), process.memoryUsage().heapUsed / 2 ** 20);

const [emptyHeap, beforeList] = [heapMb(), cpuMs()];
await Promise.all([until(pods), start()]);
const listed = {
  'list CPU ms': cpuMs() - beforeList,
  'peak MB': process.resourceUsage().maxRSS / 1024,
};
const heap = heapMb();
report({
  ...listed,
  'heap MB': heap,
  'cache MB': heap - emptyHeap,
  result: { pods: count, entries },
});

// The harness makes the changes once this connects to it.
const changed = until(pods + events);
await once(createConnection(connection.trigger, '127.0.0.1'), 'connect');
const beforeWatch = cpuMs();
await changed;
report({ 'events per CPU-second': (events * 1000) / (cpuMs() - beforeWatch) });
process.exit();
