import { type Client, connect } from 'kube-apply';
import { fakeCluster } from 'kube-apply/testing';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { ConfigMap, Secret } from 'kube-apply/v1.34/core/v1';
import { afterEach, beforeAll, beforeEach, describe } from 'vitest';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { widgetCrd } from '../proof/widget-crd.js';
import {
  createNamespace,
  describeCluster,
  installCrd,
  sharedServer,
  uniqueName,
} from '../support/cluster.js';

const crd = widgetCrd(`${uniqueName('contract')}.example.com`);

export const Widget = readCrd(crd)[0]!;

/** The clients of two managers, in a namespace that is empty when a test starts. */
export interface Clients {
  alice: Client;
  bob: Client;
}

/** Runs the same tests against the in-memory cluster and against a real server. */
export function contract(tests: (clients: Clients) => void) {
  const run = (open: () => Promise<(fieldManager: string) => Client | Promise<Client>>) => {
    const clients = {} as Clients;
    beforeEach(async () => {
      const clientOf = await open();
      Object.assign(clients, { alice: await clientOf('alice'), bob: await clientOf('bob') });
    });
    afterEach(() => Promise.all([clients.alice.close(), clients.bob.close()]));
    tests(clients);
  };

  describe('in memory', () => {
    run(async () => {
      const cluster = fakeCluster([ConfigMap, Secret, Deployment, Widget]);
      return (fieldManager) => cluster.client({ fieldManager, namespace: 'test' });
    });
  });

  describeCluster('on a real server', () => {
    beforeAll(() => installCrd(crd));
    run(async () => {
      const namespace = await createNamespace();
      return (fieldManager) => connect({ ...sharedServer().access, fieldManager, namespace });
    });
  });
}

export const ref = { name: 'a' };

export const configMap = (
  name: string,
  data?: Record<string, string>,
  metadata: object = {},
): ConfigMap => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  ...(data && { data }),
});

export const deployment = (replicas: number) => ({
  metadata: ref,
  spec: {
    replicas,
    selector: { matchLabels: { app: 'a' } },
    template: {
      metadata: { labels: { app: 'a' } },
      spec: { containers: [{ name: 'a', image: 'a:1' }] },
    },
  },
});

/** What a call rejects with. */
export const failureOf = (call: Promise<unknown>) =>
  call.then(
    () => Promise.reject(new Error('The call succeeded.')),
    (error) => error,
  );
