import { ApplyDeployment, Deployment } from 'kube-apply/v1.34/apps/v1';
import {
  ApplyConfigMap,
  ApplyNamespace,
  ApplySecret,
  ApplyServiceAccount,
  ConfigMap,
  Namespace,
  PersistentVolumeClaim,
  Secret,
  ServiceAccount,
} from 'kube-apply/v1.34/core/v1';
import { describe, expect, expectTypeOf, onTestFinished, test } from 'vitest';
import {
  type ApplyChildren,
  type Client,
  DeletionRefusedError,
  type Informer,
  type Middleware,
  OwnershipError,
  runController,
  type Stored,
} from '../../src/index.js';
import { fakeCluster } from '../../src/testing/index.js';
import { describeCluster } from '../support/cluster.js';
import { claim, configMap, deployment } from './objects.js';
import { setUp } from './support.js';

type Owner = Stored<typeof ServiceAccount>;

/** Runs a controller of service accounts. `reconcile` has it run some work as the owner's next reconcile. */
async function control(client: Client, owns: Informer[], name?: string) {
  const owner = await client.apply(ApplyServiceAccount('shop'));
  const stop = new AbortController();
  const works: ((applyChildren: ApplyChildren) => Promise<unknown>)[] = [];
  const running = runController({
    name,
    for: client.informer(ServiceAccount, { fieldSelector: { 'metadata.name': 'shop' } }),
    owns,
    signal: stop.signal,
    reconcile: async (_, { applyChildren }) => {
      await works.shift()?.(applyChildren);
      return { requeueAfterMs: 5 };
    },
  });
  const end = () => (stop.abort(), running);
  onTestFinished(end);
  const reconcile = <Result>(work: (applyChildren: ApplyChildren) => Promise<Result>) =>
    new Promise<Result>((resolve, reject) =>
      works.push((given) => work(given).then(resolve, reject)),
    );
  return { owner: owner as Owner, reconcile, end };
}

describeCluster('applyChildren', () => {
  test('applies, skips and prunes while the watches lag without end', async () => {
    const { client, namespace, proxy, names } = await setUp();
    const { owner, reconcile } = await control(client, [
      client.informer(Deployment),
      client.informer(ConfigMap),
      client.informer(Secret),
    ]);
    await reconcile(async () => undefined);
    onTestFinished(proxy.hold(({ watch }) => watch));
    const apply = (pages: string[], isPrivate: boolean) =>
      reconcile((applyChildren) =>
        applyChildren([
          ApplyDeployment('web').withSpec(deployment('web').spec),
          isPrivate && ApplySecret('key').withStringData({ key: 'value' }),
          ...pages.map((page) => configMap(page)),
        ]),
      );

    const [web, secret, page] = await apply(['a', 'b'], true);
    expectTypeOf(web).toEqualTypeOf<Stored<typeof Deployment>>();
    expectTypeOf(secret).toEqualTypeOf<Stored<typeof Secret> | undefined>();
    expect(web.spec?.replicas).toBe(1);
    expect(page!.metadata).toMatchObject({
      namespace,
      annotations: { 'kube-apply/applied-by': 'shop' },
      ownerReferences: [{ uid: owner.metadata.uid, controller: true }],
    });

    const requestsOf = async (work: () => Promise<unknown>) => {
      proxy.requests.length = 0;
      await work();
      return proxy.requests
        .filter(({ watch }) => !watch)
        .map(({ method, url }) => `${method} ${url.pathname.split('/').at(-1)}`);
    };
    expect(await requestsOf(() => apply(['a', 'b'], true))).toEqual([]);
    expect((await requestsOf(() => apply(['a'], false))).sort()).toEqual([
      'DELETE b',
      'DELETE key',
    ]);
    expect(await requestsOf(() => apply(['a'], false))).toEqual([]);
    expect((await apply(['a', 'b'], false))[1]).toBeUndefined();
    expect([await names('configmaps'), await names('secrets')]).toEqual([['a', 'b'], []]);
  });

  test('refuses an object that another owner creates, or replaces, just before the apply', async () => {
    let act: (() => Promise<unknown>) | undefined;
    const first: Middleware = async (request, next) => {
      if (request.method === 'PATCH') await act?.().finally(() => (act = undefined));
      return next(request);
    };
    const { client, namespace, proxy, raw } = await setUp({ middleware: [first] });
    const { client: twin } = await setUp({ namespace });
    const rival = await twin.apply(ApplyServiceAccount('rival'));
    const { reconcile } = await control(client, [client.informer(ConfigMap)]);
    const apply = (name: string, value: string) =>
      reconcile((applyChildren) => applyChildren([configMap(name, { value })], { prune: false }));
    await apply('replaced', 'old');
    await apply('deleted', 'old');
    onTestFinished(proxy.hold(({ watch }) => watch));

    for (const name of ['created', 'replaced']) {
      act = async () => {
        await raw('DELETE', `configmaps/${name}`);
        await twin.apply(ApplyConfigMap(name).withData({ value: 'theirs' }).withController(rival));
      };
      await expect(apply(name, 'ours')).rejects.toThrow('controlled by ServiceAccount rival');
      expect((await raw('GET', `configmaps/${name}`)).json.data).toEqual({ value: 'theirs' });
    }
    await raw('DELETE', 'configmaps/deleted');
    expect(await apply('deleted', 'new')).toMatchObject([{ data: { value: 'new' } }]);
  });

  test('does not take back the children that the deletion of their owner orphans', async () => {
    const { client, proxy, raw } = await setUp();
    const { reconcile } = await control(client, [client.informer(ConfigMap)]);
    const adopt = () => reconcile((apply) => apply([configMap('data')], { adopt: true }));
    await reconcile(async () => undefined);
    const release = proxy.hold(({ watch }) => watch);
    await raw('POST', 'configmaps', configMap('data'));
    await raw('DELETE', 'serviceaccounts/shop', { propagationPolicy: 'Orphan' });
    await expect(adopt().finally(release)).rejects.toThrow('is being deleted');
    expect((await raw('GET', 'configmaps/data')).json.metadata.ownerReferences).toBeUndefined();
    const create = () =>
      reconcile((apply) => apply([configMap('new')])).catch((error: Error) => error.message);
    await expect.poll(create, { timeout: 30_000 }).toContain('is being deleted');
  });

  test('after a restart, it sends nothing for what is unchanged and prunes only its own children', async () => {
    const { client, namespace, raw, names } = await setUp();
    const first = await control(client, [client.informer(ConfigMap)], 'pages');
    const [kept] = await first.reconcile((apply) =>
      apply([configMap('kept'), configMap('dropped')]),
    );
    await first.end();
    const sibling = await control(client, [client.informer(ConfigMap)], 'other');
    await sibling.reconcile((apply) => apply([configMap('siblings')]));
    await sibling.end();
    await client.apply(ApplyConfigMap('once').withController(first.owner));
    const { annotations, ownerReferences } = kept.metadata;
    await raw('POST', 'configmaps', { metadata: { name: 'copy', annotations, ownerReferences } });

    const again = await setUp({ namespace });
    const second = await control(again.client, [again.client.informer(ConfigMap)], 'pages');
    again.proxy.requests.length = 0;
    await second.reconcile((apply) => apply([configMap('kept')]));
    expect(again.writes().map(({ method }) => method)).toEqual(['DELETE']);
    expect(await names('configmaps')).toEqual(['copy', 'kept', 'once', 'siblings']);
  });
});

describe('applyChildren on the fake cluster', () => {
  async function start(owns = (client: Client): Informer[] => [client.informer(ConfigMap)]) {
    const cluster = fakeCluster([ServiceAccount, ConfigMap, Secret, PersistentVolumeClaim]);
    const client = cluster.client({ fieldManager: 'shop' });
    const names = () =>
      cluster
        .objects(ConfigMap)
        .map(({ metadata }) => metadata.name)
        .sort();
    return { cluster, client, names, ...(await control(client, owns(client))) };
  }

  test('refuses an object that is not its own, even where a selector hides it, and writes nothing', async () => {
    const labels = { app: 'shop' };
    const { client, reconcile, names } = await start((own) => [
      own.informer(ConfigMap, { labelSelector: labels }),
    ]);
    const rival = await client.apply(ApplyServiceAccount('rival'));
    await client.apply(ApplyConfigMap('theirs').withController(rival));
    await client.apply(ApplyConfigMap('loose'));
    const apply = (name: string, options = {}) =>
      reconcile((applyChildren) =>
        applyChildren(
          ['new', name].map((one) => ApplyConfigMap(one).withLabels(labels)),
          options,
        ),
      );

    await expect(apply('theirs', { adopt: true })).rejects.toThrow(
      'controlled by ServiceAccount rival',
    );
    await expect(apply('loose')).rejects.toThrow(OwnershipError);
    expect(names()).toEqual(['loose', 'theirs']);
    expect((await apply('loose', { adopt: true }))[1]!.metadata.ownerReferences).toMatchObject([
      { name: 'shop' },
    ]);
  });

  test("the child of a cluster-scoped owner does not fall into the client's namespace", async () => {
    const client = fakeCluster([Namespace, ConfigMap]).client({ fieldManager: 'shop' });
    await client.apply(ApplyNamespace('tenant'));
    const stop = new AbortController();
    const ends: unknown[] = [];
    await runController({
      for: client.informer(Namespace, { fieldSelector: { 'metadata.name': 'tenant' } }),
      owns: [client.informer(ConfigMap, { allNamespaces: true })],
      signal: stop.signal,
      async reconcile(_, { applyChildren }) {
        for (const child of [ApplyConfigMap('a'), configMap('a'), configMap('a', {}, 'tenant')]) {
          ends.push(await applyChildren([child], { prune: false }).catch(String));
        }
        stop.abort();
      },
    });
    const refusal = expect.stringContaining('metadata.namespace: is required');
    expect(ends).toMatchObject([refusal, refusal, [{ metadata: { namespace: 'tenant' } }]]);
  });

  test('warns when a child passes from one controller to another', async () => {
    const warnings: string[] = [];
    const client = fakeCluster([ServiceAccount, ConfigMap]).client({
      fieldManager: 'shop',
      onWarning: (message) => void warnings.push(message),
    });
    for (const name of ['a', 'a', 'b']) {
      const { reconcile, end } = await control(client, [client.informer(ConfigMap)], name);
      await reconcile((apply) => apply([configMap('shared')]));
      await end();
    }
    expect(warnings).toEqual([expect.stringContaining('passes from "shop/a" to "shop/b"')]);
  });

  test('refuses a child that no informer would see', async () => {
    const { reconcile } = await start((own) => [own.informer(ConfigMap, { labelSelector: 'app' })]);
    await expect(reconcile((apply) => apply([ApplySecret('a')]))).rejects.toThrow(
      'add client.informer(Secret) to owns',
    );
    await expect(reconcile((apply) => apply([configMap('a')]))).rejects.toThrow(
      'outside the namespaces or selectors',
    );
    await expect(reconcile((apply) => apply([configMap('a', {}, 'other')]))).rejects.toThrow(
      "in its object's namespace",
    );
  });

  test('prunes after the last call of a reconcile, and refuses calls that would prune each other', async () => {
    const { reconcile, names, cluster } = await start();
    await reconcile((apply) => apply([configMap('a'), configMap('old')]));
    await reconcile(async (apply) => {
      await apply([configMap('a')], { prune: false });
      await apply([configMap('b')]);
      await expect(apply([configMap('c')])).rejects.toThrow('must be the last');
    });
    await reconcile(async (apply) => {
      await expect(apply([configMap('a', { a: 1 })], { prune: false })).rejects.toThrow(
        'expected a string',
      );
      await expect(apply([configMap('b')])).rejects.toThrow('nothing is pruned');
    });
    cluster.fail({ verb: 'apply', kind: 'ConfigMap' }, { code: 403 });
    await expect(reconcile((apply) => apply([configMap('c')]))).rejects.toMatchObject({
      code: 403,
    });
    await expect(reconcile((apply) => apply([false]))).rejects.toThrow('allowEmpty');
    expect(names()).toEqual(['a', 'b']);
    await reconcile((apply) => apply([], { allowEmpty: true }));
    expect(names()).toEqual([]);
  });

  test('a reconcile may try again after a failure, but prunes only once all is applied', async () => {
    const { client, reconcile, names } = await start();
    await reconcile((apply) => apply([configMap('old')]));
    await client.apply(ApplyConfigMap('loose'));
    await reconcile(async (apply) => {
      await expect(apply([configMap('loose')])).rejects.toThrow(OwnershipError);
      await expect(apply([configMap('new')])).rejects.toThrow('nothing is pruned');
      expect(names()).toEqual(['loose', 'new', 'old']);
      await apply([configMap('loose'), configMap('new')], { adopt: true });
    });
    expect(names()).toEqual(['loose', 'new']);
  });

  test('takes back a field that someone has changed', async () => {
    const { reconcile, cluster } = await start();
    await reconcile((apply) => apply([configMap('a', { a: 'ours' })]));
    await cluster
      .client({ fieldManager: 'user' })
      .patch(ConfigMap, { name: 'a' }, { merge: { data: { a: 'theirs' } } });
    const [stored] = await reconcile((apply) => apply([configMap('a', { a: 'ours' })]));
    expect(stored.data).toEqual({ a: 'ours' });
  });

  test('deletes a claim only with consent', async () => {
    const { reconcile, cluster } = await start((own) => [
      own.informer(ConfigMap),
      own.informer(PersistentVolumeClaim),
    ]);
    await reconcile((apply) => apply([configMap('a'), claim('data')]));
    await expect(reconcile((apply) => apply([configMap('a')]))).rejects.toThrow(
      DeletionRefusedError,
    );
    const deletions = () =>
      cluster.requests.filter(({ verb }) => verb === 'delete').map(({ name }) => name);
    expect(deletions()).toEqual([]);
    await reconcile((apply) => apply([configMap('a')], { allowDelete: ['PersistentVolumeClaim'] }));
    expect(deletions()).toEqual(['data']);
  });

  test('works with an informer that holds only metadata', async () => {
    const { reconcile, cluster } = await start((own) => [
      own.informer(Secret, { metadataOnly: true }),
    ]);
    const secret = (name: string, key: string) => ApplySecret(name).withData({ key: btoa(key) });
    await reconcile((apply) => apply([secret('a', '1'), secret('b', '1')]));
    const [stored] = await reconcile((apply) => apply([secret('a', '2')]));
    expect(stored.data).toEqual({ key: btoa('2') });
    expect(cluster.objects(Secret)).toEqual([stored]);
  });
});
