import type { Client } from 'kube-apply';
import { ApplyDeployment } from 'kube-apply/v1.34/apps/v1';
import { afterAll, beforeAll } from 'vitest';
import { openSession } from '../../src/client/open-session.js';
import type { Session } from '../../src/client/session.js';
import { createClient } from '../../src/connect.js';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import type { ApiRequest } from '../../src/transport/request.js';
import { createNamespace, installCrd, sharedServer, uniqueName } from '../support/cluster.js';
import { testCrd } from '../support/crd.js';
import { rawRequest } from '../support/raw-request.js';

export type Spied = Client & {
  session: Session;
  /** Every request so far. */
  sent: ApiRequest[];
  warnings: string[];
  /** Runs before each request goes out. */
  before?: ((request: ApiRequest) => unknown) | undefined;
};

/** A namespace on the real server, and clients of it that record their requests. */
export function useCluster() {
  const clients: Client[] = [];
  const cluster = {
    namespace: '',
    async client(fieldManager: string): Promise<Spied> {
      const warnings: string[] = [];
      const session = await openSession({
        ...sharedServer().access,
        fieldManager,
        namespace: cluster.namespace,
        onWarning: (message) => warnings.push(message),
      });
      const send = session.rest.request.bind(session.rest);
      session.rest.request = async (request) => {
        spied.sent.push(request);
        await spied.before?.(request);
        return send(request);
      };
      const spied: Spied = { ...createClient(session), session, sent: [], warnings };
      clients.push(spied);
      return spied;
    },
    /** A request past the library, to a path such as `configmaps/a` in the namespace. */
    raw(method: string, root: string, path: string, body?: unknown, contentType?: string) {
      const url = `/${root}/namespaces/${cluster.namespace}/${path}`;
      return rawRequest(sharedServer().access, method, url, body, contentType);
    },
    rawApply: (root: string, path: string, body: unknown) =>
      cluster.raw('PATCH', root, path, body, 'application/apply-patch+yaml'),
  };
  beforeAll(async () => void (cluster.namespace = await createNamespace()));
  afterAll(() => Promise.all(clients.map((client) => client.close())));
  return cluster;
}

/** What a promise rejects with. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests reach into any error
export function rejection(promise: Promise<unknown>): Promise<any> {
  return promise.then(
    () => Promise.reject(new Error('expected a rejection')),
    (error) => error,
  );
}

/** The smallest Deployment that the server takes. */
export function deployment(name: string) {
  return ApplyDeployment(name).withSpec({
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name } },
      spec: { containers: [{ name: 'app', image: 'app:1' }] },
    },
  });
}

const text = { type: 'string' };
const object = (properties: object, more = {}) => ({ type: 'object', properties, ...more });
const condition = object(
  { type: text, status: text, reason: text, lastTransitionTime: text },
  { required: ['type'] },
);
const keyed = (...keys: string[]) => ({
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': keys,
});

export function widgetCrd(conditions: object = keyed('type')) {
  const group = `${uniqueName('ownership')}.example.com`;
  const rule = object(
    { zone: text, host: text, weight: { type: 'integer' } },
    { required: ['zone', 'host'] },
  );
  const spec = object({
    size: { type: 'integer' },
    note: { ...text, nullable: true },
    tags: { type: 'array', items: text, 'x-kubernetes-list-type': 'set' },
    rules: { type: 'array', items: rule, ...keyed('zone', 'host') },
    steps: { type: 'array', items: object({ run: text, shell: { ...text, default: 'sh' } }) },
    tuning: object({ level: { type: 'integer' } }, { minProperties: 0 }),
    free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  });
  const status = object({
    phase: text,
    size: { type: 'integer' },
    conditions: { type: 'array', items: condition, ...conditions },
  });
  const scale = { specReplicasPath: '.spec.size', statusReplicasPath: '.status.size' };
  return testCrd({ group, schema: object({ spec, status }), subresources: { status: {}, scale } });
}

export async function installWidget(conditions?: object) {
  const crd = widgetCrd(conditions);
  await installCrd(crd);
  return readCrd(crd)[0]!;
}
