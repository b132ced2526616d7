import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { expect, onTestFinished, test } from 'vitest';
import { openSession } from '../../src/client/open-session.js';
import { createClient } from '../../src/connect.js';
import { requestPath } from '../../src/transport/request.js';
import { startApiServer } from '../support/api-server.js';
import { createNamespace, describeCluster } from '../support/cluster.js';
import { rawRequest } from '../support/raw-request.js';

describeCluster('an expired continue token', () => {
  test('makes list read again as of one moment, and listPages reject', async () => {
    const flags = ['--watch-cache=false', '--etcd-compaction-interval=200ms'];
    const { access, stop } = await startApiServer({ flags });
    onTestFinished(stop);
    const namespace = await createNamespace(access);
    const path = `/api/v1/namespaces/${namespace}/configmaps`;
    for (const name of ['a', 'b', 'c'])
      await rawRequest(access, 'POST', path, { metadata: { name } });

    const session = await openSession({ ...access, namespace, fieldManager: 'test' });
    onTestFinished(() => session.close());
    const doomed = ['a', 'b'];
    const send = session.rest.request.bind(session.rest);
    session.rest.request = async (request) => {
      // Before a second page, an object of the first goes, and etcd forgets that moment.
      if (request.query?.continue) {
        await rawRequest(access, 'DELETE', `${path}/${doomed.shift()}`);
        while ((await rawRequest(access, 'GET', requestPath(request))).status !== 410)
          await sleep(50);
      }
      return send(request);
    };
    const client = createClient(session);

    const { items } = await client.list(ConfigMap, { pageSize: 1 });
    expect(items.map(({ metadata }) => metadata.name)).toEqual(['b', 'c']);
    const pages = client.listPages(ConfigMap, { pageSize: 1 })[Symbol.asyncIterator]();
    await pages.next();
    await expect(pages.next()).rejects.toMatchObject({ code: 410, reason: 'Expired' });
  });
});
