import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { ConfigMap, Secret, ServiceAccount } from 'kube-apply/v1.34/core/v1';
import { expect, test } from 'vitest';
import {
  type ApplySetError,
  DeletionRefusedError,
  type Middleware,
  OwnershipError,
} from '../../src/index.js';
import { fakeCluster } from '../../src/testing/index.js';
import { createNamespace, describeCluster, uniqueName } from '../support/cluster.js';
import { testCrd } from '../support/crd.js';
import { kubectlProgram } from '../support/programs.js';
import { describeIf } from '../support/skip.js';
import {
  account,
  claim,
  configMap,
  deployment,
  namespaceNamed,
  service,
  workload,
} from './objects.js';
import { failureOf, kubectl, outcomes, setUp } from './support.js';

const shop = { name: 'shop', prune: true };
const partOf = 'applyset.kubernetes.io/part-of';

/** A hook that runs before each request that matches, as another writer or a crash would. */
function before(method: string, act: () => unknown): Middleware {
  return async (request, next) => {
    if (request.method === method) await act();
    return next(request);
  };
}

describeCluster('pruning', () => {
  test('deletes what is left out, of kinds and in namespaces that the input no longer has', async () => {
    const { client, raw, names } = await setUp();
    const other = await createNamespace();
    await client.applySet(
      [configMap('a'), configMap('b'), account('c', other), deployment('web')],
      shop,
    );
    expect((await raw('GET', 'secrets/shop')).json.metadata.annotations).toEqual({
      'applyset.kubernetes.io/tooling': 'kube-apply/v0.2.0',
      'applyset.kubernetes.io/contains-group-kinds': 'ConfigMap,Deployment.apps,ServiceAccount',
      'applyset.kubernetes.io/additional-namespaces': other,
      'kube-apply/input': expect.stringMatching(/^[\w-]{43}$/),
    });
    // Without `prune`, nothing is deleted or forgotten.
    expect(outcomes(await client.applySet([configMap('a')], { name: 'shop' }))).toEqual([
      'ConfigMap/a unchanged',
    ]);
    expect(
      outcomes(await client.applySet([configMap('a')], { ...shop, fieldManager: 'renamed' })),
    ).toEqual([
      'ConfigMap/a configured',
      'Deployment/web deleted',
      'ConfigMap/b deleted',
      'ServiceAccount/c deleted',
    ]);
    expect(await names(`/api/v1/namespaces/${other}/serviceaccounts`)).toEqual([]);
    expect((await raw('GET', 'secrets/shop')).json.metadata.annotations).toMatchObject({
      'applyset.kubernetes.io/contains-group-kinds': 'ConfigMap',
      'applyset.kubernetes.io/additional-namespaces': '',
    });
  });

  test('deletes nothing after a failed apply', async () => {
    const { client, names } = await setUp();
    await client.applySet([configMap('a')], shop);
    const error = await failureOf(
      client.applySet([configMap('b'), service('web', { clusterIP: 'no address' })], shop),
    );
    expect([error.reason, error.pruned]).toEqual(['ApplyFailed', []]);
    expect(await names('configmaps')).toEqual(['a', 'b']);
  });

  test('leaves copies of a member, and objects of other sets', async () => {
    const { client, raw, names, warnings } = await setUp();
    const { results } = await client.applySet([configMap('a'), configMap('b')], shop);
    const { labels } = results[0]!.object!.metadata;
    await raw('POST', 'configmaps', { metadata: { name: 'backup', labels } });
    await client.applySet([configMap('other')], { name: 'configmaps/blog' });
    expect(outcomes(await client.applySet([configMap('a')], shop))).toEqual([
      'ConfigMap/a unchanged',
      'ConfigMap/b deleted',
    ]);
    expect(await names('configmaps')).toEqual(['a', 'backup', 'blog', 'other']);
    expect(warnings).toEqual([expect.stringMatching(/backup has the set's label/)]);

    await expect(client.applySet([configMap('other')], shop)).rejects.toThrow(OwnershipError);
    await client.applySet([configMap('a'), configMap('other')], { ...shop, adopt: true });
    expect((await client.deleteSet('configmaps/blog')).pruned).toEqual([]);
    expect(await names('configmaps')).toEqual(['a', 'backup', 'other']);
  });

  test('leaves an object that is replaced, or leaves the set, just before its deletion', async () => {
    let act = async (): Promise<void> => undefined;
    let acted: Promise<void> | undefined;
    const { client, raw, names } = await setUp({
      middleware: [before('DELETE', () => (acted ??= act()))],
    });
    await client.applySet(
      ['a', 'replaced', 'released', 'touched'].map((name) => configMap(name)),
      shop,
    );
    act = async () => {
      await raw('DELETE', 'configmaps/replaced');
      await raw('POST', 'configmaps', configMap('replaced'));
      await raw('PATCH', 'configmaps/released', { metadata: { labels: { [partOf]: null } } });
      await raw('PATCH', 'configmaps/touched', { data: { a: 'b' } });
    };
    expect(outcomes(await client.applySet([configMap('a')], shop))).toEqual([
      'ConfigMap/a unchanged',
      'ConfigMap/touched deleted',
    ]);
    expect(await names('configmaps')).toEqual(['a', 'released', 'replaced']);
  });

  test('is left to the later of two runs that overlap', async () => {
    const later = await setUp();
    const input = (name: string) => [configMap('both'), configMap(name)];
    let overtaking: Promise<unknown> | undefined;
    const overtake: Middleware = async (request, next) => {
      const isListing = request.path.includes('labelSelector');
      if (isListing) await (overtaking ??= later.client.applySet(input('new'), shop));
      return next(request);
    };
    const { client } = await setUp({ namespace: later.namespace, middleware: [overtake] });
    const { reason, message, pruned } = await failureOf(client.applySet(input('old'), shop));
    expect([reason, pruned]).toEqual(['Superseded', []]);
    expect(message).toContain('nothing was pruned');
    expect(await later.names('configmaps')).toEqual(['both', 'new']);
  });

  test('keeps an object that has only changed its API version or group', async () => {
    const { client, namespace } = await setUp();
    const scaler = (apiVersion: string) => ({
      apiVersion,
      kind: 'HorizontalPodAutoscaler',
      metadata: { name: 'web' },
      spec: {
        maxReplicas: 3,
        scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
      },
    });
    const event = { kind: 'Event', metadata: { name: 'note' } };
    await client.applySet(
      [scaler('autoscaling/v1'), { ...event, apiVersion: 'v1', involvedObject: { namespace } }],
      shop,
    );
    const moved = [
      scaler('autoscaling/v2'),
      { ...event, apiVersion: 'events.k8s.io/v1', regarding: { namespace } },
    ];
    expect((await client.applySet(moved, { ...shop, validate: false })).pruned).toEqual([]);
  });

  test('needs consent for a namespace, a CRD or a claim, and remembers them meanwhile', async () => {
    const { client, namespace, raw } = await setUp();
    const [group, other] = [`${namespace}.example.com`, uniqueName('other')];
    await client.applySet(
      [configMap('a'), configMap('b'), claim('data'), testCrd({ group }), namespaceNamed(other)],
      shop,
    );
    const error = await failureOf(client.applySet([configMap('a')], shop));
    expect(outcomes(error).slice(1)).toEqual([
      'ConfigMap/b deleted',
      'PersistentVolumeClaim/data failed',
      `CustomResourceDefinition/widgets.${group} failed`,
      `Namespace/${other} failed`,
    ]);
    expect(error.message).toContain("allowDelete: ['Namespace']");
    expect(
      (await raw('GET', 'persistentvolumeclaims/data')).json.metadata.deletionTimestamp,
    ).toBeUndefined();

    const allowDelete = ['Namespace', 'CustomResourceDefinition', 'PersistentVolumeClaim'] as const;
    const widget = {
      apiVersion: `${group}/v1`,
      kind: 'Widget',
      metadata: { name: 'one', namespace: other },
    };
    const needed = await failureOf(
      client.applySet([configMap('a'), widget], { ...shop, allowDelete }),
    );
    expect(needed.message.match(/the set still needs Widget/g)).toHaveLength(2);
    const { pruned } = await client.applySet([configMap('a')], { ...shop, allowDelete });
    expect(pruned.map(({ kind }) => kind)).toEqual([
      'Widget',
      'PersistentVolumeClaim',
      'CustomResourceDefinition',
      'Namespace',
    ]);
  });

  test('needs that consent too for a StatefulSet whose claims would go with it', async () => {
    const { client } = await setUp();
    const db = (name: string, whenDeleted: string, serviceName = 'a') =>
      workload('StatefulSet', name, {
        serviceName,
        persistentVolumeClaimRetentionPolicy: { whenDeleted },
      });
    await client.applySet([db('keeps', 'Retain'), db('drops', 'Delete')], shop);
    const recreating = client.applySet([db('drops', 'Delete', 'b')], { ...shop, recreate: true });
    expect((await failureOf(recreating)).cause).toBeInstanceOf(DeletionRefusedError);
    const { pruned } = await failureOf(client.applySet([configMap('a')], shop));
    expect(outcomes({ results: [], pruned })).toEqual([
      'StatefulSet/drops failed',
      'StatefulSet/keeps deleted',
    ]);
    await client.applySet([configMap('a')], { ...shop, allowDelete: ['PersistentVolumeClaim'] });
  });

  test('forgets a kind whose CRD has gone, but not one that could not be listed', async () => {
    const { client, namespace, raw, proxy } = await setUp({ maxRetries: 0 });
    const group = `${namespace}.example.com`;
    const crd = testCrd({ group });
    await client.applySet([crd], { wait: true });
    await client.applySet(
      [configMap('a'), { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'one' } }],
      shop,
    );
    const recorded = async () =>
      (await raw('GET', 'secrets/shop')).json.metadata.annotations[
        'applyset.kubernetes.io/contains-group-kinds'
      ];
    proxy.intercept = ({ url }) =>
      url.pathname.endsWith('/widgets') ? { status: 503 } : undefined;
    await expect(client.applySet([configMap('a')], shop)).rejects.toMatchObject({ code: 503 });
    expect(await recorded()).toContain('Widget');

    proxy.intercept = () => undefined;
    const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${crd.metadata.name}`;
    await raw('DELETE', path);
    await expect
      .poll(async () => (await raw('GET', `/apis/${group}/v1`)).status, { timeout: 30_000 })
      .toBe(404);
    await client.applySet([configMap('a')], shop);
    expect(await recorded()).toBe('ConfigMap');
  });

  test('never takes a Secret of the same name for its record', async () => {
    const { client, raw, writes } = await setUp();
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'shop' } };
    await expect(client.applySet([secret], shop)).rejects.toThrow('configmaps/shop');
    await raw('POST', 'secrets', secret);
    await expect(client.applySet([configMap('a')], shop)).rejects.toThrow('configmaps/shop');
    await expect(client.deleteSet('shop')).rejects.toThrow(OwnershipError);
    expect(writes()).toEqual([]);
  });

  test('deleteSet deletes all or nothing, and its own namespace last', async () => {
    const { client, raw, writes } = await setUp();
    const namespace = uniqueName('home');
    const role = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: namespace },
    };
    await client.applySet([namespaceNamed(namespace), role, configMap('a'), deployment('web')], {
      ...shop,
      namespace,
    });
    await expect(client.deleteSet('shop', { namespace })).rejects.toThrow(DeletionRefusedError);
    expect(writes().filter(({ method }) => method === 'DELETE')).toEqual([]);
    const options = { namespace, allowDelete: ['Namespace'] } as const;
    const all = [
      'Deployment/web',
      'ConfigMap/a',
      `ClusterRole/${namespace}`,
      `Namespace/${namespace}`,
    ].map((name) => `${name} deleted`);
    expect(outcomes(await client.deleteSet('shop', { ...options, dryRun: true }))).toEqual(all);
    expect(outcomes(await client.deleteSet('shop', options))).toEqual(all);
    expect((await raw('GET', `/api/v1/namespaces/${namespace}/secrets/shop`)).status).toBe(404);
    await expect(client.deleteSet('shop', options)).rejects.toThrow('there is no set "shop"');
    expect(outcomes(await client.deleteSet('shop', { namespace, ignoreNotFound: true }))).toEqual(
      [],
    );
  });

  describeIf(kubectlProgram(), 'kubectl')('beside kubectl', () => {
    test("kubectl lists the members, and neither tool prunes the other's set", async () => {
      const { client, namespace, raw, names } = await setUp();
      const kubectlApply = (set: string, ...objects: object[]) =>
        kubectl(
          ['apply', '--server-side', '-n', namespace, '-f', '-', '--prune', `--applyset=${set}`],
          ...objects,
        );
      await client.applySet([configMap('ours'), account('ours')], shop);
      expect(await kubectlApply('blog', configMap('theirs'))).toMatchObject({ ok: true });

      const { labels, annotations } = (await raw('GET', 'secrets/shop')).json.metadata;
      const kinds = annotations['applyset.kubernetes.io/contains-group-kinds'];
      const selector = `${partOf}=${labels['applyset.kubernetes.io/id']}`;
      expect(
        (await kubectl(['get', kinds, '-n', namespace, '-l', selector, '-o', 'name'])).stdout,
      ).toBe('configmap/ours\nserviceaccount/ours\n');

      expect((await kubectlApply('shop', configMap('x'))).stderr).toContain(
        'managed by tooling "kube-apply"',
      );
      // With its id worked out as kubectl does, the refusal gets as far as the tooling.
      await expect(
        client.applySet([configMap('x')], { name: 'blog', prune: true }),
      ).rejects.toThrow(/kubectl\/v1.* manages/);
      await expect(client.deleteSet('blog')).rejects.toThrow(OwnershipError);
      await expect(client.applySet([configMap('theirs')], shop)).rejects.toThrow(
        'Another apply set',
      );
      await client.applySet([configMap('ours')], shop);
      expect(await names('configmaps')).toEqual(['ours', 'theirs']);

      // Only the name of the tool keeps kubectl from working with our record.
      await raw('PATCH', 'secrets/shop', {
        metadata: { annotations: { 'applyset.kubernetes.io/tooling': 'kubectl/v1' } },
      });
      const args = [
        'apply',
        '--server-side',
        '--dry-run=server',
        '-n',
        namespace,
        '-f',
        '-',
        '--prune',
        '--applyset=shop',
      ];
      expect((await kubectl(args, configMap('x'))).stdout).toContain('configmap/ours pruned');
    });
  });
});

test('after runs that crash at any request, the next one leaves exactly its input', async () => {
  const pool = ['one', 'two'].flatMap((namespace) => [
    configMap('a', {}, namespace),
    configMap('b', {}, namespace),
    account('a', namespace),
  ]);
  const input = fc.subarray(pool, { minLength: 1 });
  const crash = fc.record({ objects: fc.option(input), at: fc.nat(22), isSent: fc.boolean() });
  const key = ({
    kind,
    metadata,
  }: {
    kind: string;
    metadata: { name: string; namespace: string | undefined };
  }) => `${kind}/${metadata.namespace}/${metadata.name}`;
  const property = fc.asyncProperty(
    input,
    fc.array(crash, { maxLength: 3 }),
    input,
    async (first, crashes, last) => {
      const cluster = fakeCluster([ConfigMap, Secret, ServiceAccount]);
      const stored = () => [...cluster.objects(ConfigMap), ...cluster.objects(ServiceAccount)];
      const options = { ...shop, concurrency: 2 };
      const steady = cluster.client({ fieldManager: 'shop' });
      await steady.applySet(first, options);
      for (const { objects, at, isSent } of crashes) {
        let count = 0;
        const die: Middleware = async (request, next) => {
          const turn = count++;
          if (turn < at) return next(request);
          if (turn === at && isSent) await next(request);
          throw new Error('crashed');
        };
        const client = cluster.client({ fieldManager: 'shop', middleware: [die], maxRetries: 0 });
        const kept = stored().filter((one) => objects?.some((wanted) => key(wanted) === key(one)));
        const run = objects
          ? client.applySet(objects, options)
          : client.deleteSet('shop', { ignoreNotFound: true });
        await run.catch((error: Error) => expect(error.message).toContain('crashed'));
        const uids = stored().map(({ metadata }) => metadata.uid);
        expect(uids).toEqual(expect.arrayContaining(kept.map(({ metadata }) => metadata.uid)));
      }
      await steady.applySet(last, options);
      expect(stored().map(key).sort()).toEqual(last.map(key).sort());
    },
  );
  await fc.assert(property, { seed: 3659, numRuns: 80 });
});

test('two runs at once lose objects only if one says that it was pruning meanwhile', async () => {
  const names = ['a', 'b', 'c', 'd'];
  const input = fc.subarray(names, { minLength: 1 });
  /** Whose request goes next, in bursts. */
  const order = fc
    .array(fc.tuple(fc.nat(1), fc.integer({ min: 1, max: 9 })), { maxLength: 8 })
    .map((bursts) => bursts.flatMap(([run, length]) => Array<number>(length).fill(run)));
  const property = fc.asyncProperty(input, input, input, order, async (first, x, y, turns) => {
    const cluster = fakeCluster([ConfigMap, Secret]);
    const apply = (wanted: string[], ...middleware: Middleware[]) =>
      cluster.client({ fieldManager: 'shop', middleware }).applySet(
        wanted.map((name) => configMap(name)),
        shop,
      );
    await apply(first);
    const waiting: (() => void)[][] = [[], []];
    const ends = new Map<string[], unknown>();
    for (const [run, wanted] of [x, y].entries()) {
      const inTurn: Middleware = async (request, next) => {
        await new Promise<void>((resolve) => waiting[run]!.push(resolve));
        return next(request);
      };
      const end = (outcome: unknown) => ends.set(wanted, outcome);
      void apply(wanted, inTurn).then(end, end);
    }
    for (let step = 0; ends.size < 2; step++) {
      waiting[turns[step] ?? step % 2]!.shift()?.();
      await setImmediate();
    }
    const failures = [...ends.values()].filter((end) => end instanceof Error) as ApplySetError[];
    for (const failure of failures) expect(failure.reason).toBe('Superseded');
    if (failures.some(({ pruned }) => pruned.length > 0)) return;
    const stored = cluster.objects(ConfigMap).map(({ metadata }) => metadata.name);
    const succeeded = [x, y].filter((wanted) => !(ends.get(wanted) instanceof Error));
    expect(succeeded.some((wanted) => wanted.every((name) => stored.includes(name)))).toBe(true);
  });
  await fc.assert(property, { seed: 3659, numRuns: 120 });
});
