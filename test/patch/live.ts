import type { Client } from 'kube-apply';
import { afterAll, beforeAll, beforeEach } from 'vitest';
import { openSession } from '../../src/client/open-session.js';
import { createClient } from '../../src/connect.js';
import type { ApiRequest } from '../../src/transport/request.js';
import { createNamespace, installCrd, sharedServer, uniqueName } from '../support/cluster.js';
import { widgetCrd, widgetKind } from './samples.js';

export interface Live {
  client: Client;
  /** A second client, whose requests are not recorded. */
  other: Client;
  namespace: string;
  /** What `client` has sent during this test. */
  requests: ApiRequest[];
  /** Runs before each write of `client`. */
  beforeWrite?: (() => Promise<unknown>) | undefined;
}

/** Clients in a namespace of their own, for the tests of one file. */
export function useLive(): Live {
  const live = { requests: [] as ApiRequest[] } as Live;
  beforeAll(async () => {
    const namespace = (live.namespace = await createNamespace());
    const options = {
      ...sharedServer().access,
      fieldManager: 'test',
      onWarning() {},
      namespace,
    };
    live.other = createClient(await openSession(options));
    const session = await openSession(options);
    const send = session.rest.request.bind(session.rest);
    session.rest.request = async (request) => {
      live.requests.push(request);
      if (request.method !== 'GET') await live.beforeWrite?.();
      return send(request);
    };
    live.client = createClient(session);
  });
  beforeEach(() => {
    live.requests = [];
    live.beforeWrite = undefined;
  });
  afterAll(() => live.other.close());
  return live;
}

/** Installs the Widget CRD in a group of its own. */
export async function installWidgets() {
  const crd = widgetCrd(`${uniqueName('patch')}.example.com`);
  await installCrd(crd);
  return { crd, crdRef: { name: crd.metadata.name! }, Widget: widgetKind(crd) };
}
