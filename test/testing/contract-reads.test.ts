import type { KubeObject, SelectorOptions } from 'kube-apply';
import { ConfigMap, Secret } from 'kube-apply/v1.34/core/v1';
import { expect, it } from 'vitest';
import { configMap, contract, failureOf, ref } from './contract.js';

const namesOf = ({ items }: { items: KubeObject[] }) =>
  items.map(({ metadata }) => metadata.name).join('');

async function take(events: AsyncIterable<{ type: string; object: KubeObject }>, count: number) {
  const seen: string[] = [];
  for await (const { type, object } of events) {
    if (seen.push(`${type} ${object.metadata.name}`) === count) break;
  }
  return seen;
}

contract((as) => {
  const createFour = async () => {
    const labels = {
      d: {},
      b: { tier: 'db', n: '2' },
      a: { tier: 'web', n: '1' },
      c: { tier: '' },
    };
    for (const [name, set] of Object.entries(labels))
      await as.alice.create(ConfigMap, configMap(name, {}, { labels: set }));
  };

  it('lists in the order of names, by label and by field', async () => {
    await createFour();
    const cases: [SelectorOptions, string][] = [
      [{}, 'abcd'],
      [{ labelSelector: 'tier=db' }, 'b'],
      [{ labelSelector: 'tier == web' }, 'a'],
      [{ labelSelector: 'tier=' }, 'c'],
      [{ labelSelector: 'tier!=db' }, 'acd'],
      [{ labelSelector: 'tier' }, 'abc'],
      [{ labelSelector: '!tier' }, 'd'],
      [{ labelSelector: 'tier in (db, web),n>1' }, 'b'],
      [{ labelSelector: 'tier notin (db,web)' }, 'cd'],
      [{ labelSelector: 'n<2' }, 'a'],
      [{ labelSelector: 'constructor' }, ''],
      [{ fieldSelector: 'metadata.name=c' }, 'c'],
      [{ fieldSelector: 'metadata.name!=c,metadata.name!=a', labelSelector: 'tier' }, 'b'],
      [{ fieldSelector: { 'metadata.name': 'a,b' } }, ''],
    ];
    for (const [options, names] of cases) {
      expect(namesOf(await as.alice.list(ConfigMap, options)), JSON.stringify(options)).toBe(names);
    }
    expect((await as.alice.list(ConfigMap)).items[0]).toEqual(await as.alice.get(ConfigMap, ref));
  });

  it('selects by the fields that a kind offers, and refuses other selectors', async () => {
    await as.alice.create(Secret, {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: ref,
      type: 'example.com/x',
    });
    expect(namesOf(await as.alice.list(Secret, { fieldSelector: 'type=example.com/x' }))).toBe('a');
    for (const options of [
      { fieldSelector: 'data.k=v' },
      { fieldSelector: 'metadata.uid=1' },
      { fieldSelector: 'name' },
      { labelSelector: 'a in b' },
      { labelSelector: '!a=b' },
    ]) {
      expect(await failureOf(as.alice.list(ConfigMap, options))).toMatchObject({ code: 400 });
    }
  });

  it('shows one moment on every page', async () => {
    await createFour();
    const pages = [];
    for await (const page of as.alice.listPages(ConfigMap, { pageSize: 3 })) {
      pages.push(namesOf(page));
      await as.bob.delete(ConfigMap, { name: 'd' }, { ignoreNotFound: true });
      await as.bob.apply(ConfigMap, { metadata: { name: 'e' } });
    }
    expect(pages).toEqual(['abc', 'd']);
  });

  it('sends only metadata to an informer that asks for that', async () => {
    const { alice, bob } = as;
    await bob.create(ConfigMap, configMap('listed', { k: 'v' }));
    const informer = alice.informer(ConfigMap, { metadataOnly: true });
    await informer.start();
    await bob.create(ConfigMap, configMap('watched', { k: 'v' }));
    await expect.poll(() => informer.list(), { timeout: 60_000 }).toHaveLength(2);
    for (const object of informer.list()) expect(object).not.toHaveProperty('data');

    const path = `/api/v1/namespaces/${alice.namespace}/configmaps`;
    const accept = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';
    expect((await alice.request({ path, accept })).body).toEqual({
      kind: 'PartialObjectMetadataList',
      apiVersion: 'meta.k8s.io/v1',
      metadata: { resourceVersion: expect.any(String) },
      items: informer.list().map(() => ({
        kind: 'PartialObjectMetadata',
        apiVersion: 'meta.k8s.io/v1',
        metadata: expect.objectContaining({ namespace: alice.namespace }),
      })),
    });
  });

  it('deletes a selection', async () => {
    await createFour();
    await as.alice.deleteCollection(ConfigMap, { labelSelector: 'n' });
    expect(namesOf(await as.alice.list(ConfigMap))).toBe('cd');
  });

  it('watches from a resource version, as objects enter and leave a selection', async () => {
    const label = (name: string, tier: string, n = '1') =>
      as.alice.apply(ConfigMap, { metadata: { name, labels: { tier, n } } });
    const { resourceVersion } = (await label('a', 'web')).metadata;
    await label('a', 'db');
    await label('a', 'db');
    await label('a', 'db', '2');
    const seen = take(as.bob.watch(ConfigMap, { resourceVersion, labelSelector: 'tier=db' }), 5);
    await label('a', 'web');
    await label('c', 'web');
    await label('b', 'db');
    await as.alice.delete(ConfigMap, { name: 'b' });
    expect(await seen).toEqual(['ADDED a', 'MODIFIED a', 'DELETED a', 'ADDED b', 'DELETED b']);
  });

  it('reports a finalized object as modified, then as deleted', async () => {
    const { resourceVersion } = (
      await as.alice.apply(ConfigMap, { metadata: { ...ref, finalizers: ['example.com/a'] } })
    ).metadata;
    await as.alice.delete(ConfigMap, ref);
    await as.alice.delete(ConfigMap, ref);
    await as.alice.apply(ConfigMap, { metadata: ref });
    expect(await take(as.bob.watch(ConfigMap, { resourceVersion }), 2)).toEqual([
      'MODIFIED a',
      'DELETED a',
    ]);
  });

  it('waits for a state', async () => {
    const ready = as.bob.waitFor(ConfigMap, ref, ({ data }) => data?.state === 'ready');
    for (const state of ['starting', 'ready'])
      await as.alice.apply(ConfigMap, { metadata: ref, data: { state } });
    expect((await ready).data).toEqual({ state: 'ready' });
  });
});
