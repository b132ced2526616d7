import { extract } from 'kube-apply';
import { ApplyDeployment, Deployment } from 'kube-apply/v1.34/apps/v1';
import { ApplyConfigMap, ConfigMap } from 'kube-apply/v1.34/core/v1';
import { expect, test } from 'vitest';
import { deployment, useCluster } from '../ownership/support.js';
import { describeCluster, uniqueName } from '../support/cluster.js';

describeCluster('an apply made from an extraction', () => {
  const cluster = useCluster();

  /** Two processes of one manager, and an extraction of `{ a: 1, b: 1 }`. */
  async function start() {
    const [first, second, other] = await Promise.all(['m', 'm', 'other'].map(cluster.client));
    const ref = { name: uniqueName('map') };
    const map = ApplyConfigMap(ref.name);
    const live = await first!.apply(map.withData({ a: '1', b: '1' }));
    const data = async () => (await other!.get(ConfigMap, ref)).data;
    const extraction = extract(ConfigMap, live, 'm');
    return { first: first!, second: second!, other: other!, ref, map, extraction, data };
  }

  test.each([
    ['added', { a: '1', b: '1', c: '1' }, 'data.c'],
    ['changed', { a: '1', b: '2' }, 'data.b'],
    ['removed', { a: '1' }, 'data.b'],
  ])('does not undo a key that the same manager has %s since', async (_, later, path) => {
    const { first, second, map, extraction, data } = await start();
    await second.apply(map.withData(later));
    const edited = extraction.withData({ z: '1' });
    const refusal = { code: 409, message: expect.stringContaining(`would undo that (${path})`) };
    await expect(first.apply(edited, { force: true })).rejects.toMatchObject(refusal);
    await expect(first.apply(ConfigMap, { ...edited.build() })).rejects.toMatchObject(refusal);
    expect(await data()).toEqual(later);
  });

  test("goes through others' changes, also between its attempts", async () => {
    const { first, other, map, ref, extraction, data } = await start();
    let writes = 0;
    first.before = async ({ method }) => {
      if (method !== 'PATCH' || writes >= 12) return;
      await other.patch(ConfigMap, ref, { merge: { data: { count: String(++writes) } } });
    };
    await other.apply(map.withData({ a: '1', o: '1' }));
    await first.apply(extraction.withData({ z: '1' }));
    expect(await data()).toEqual({ a: '1', b: '1', o: '1', z: '1', count: '12' });
  });

  test('leaves a field that another manager took to the conflict check', async () => {
    const { first, other, map, extraction, data } = await start();
    await other.apply(map.withData({ b: '2' }), { force: true });
    await expect(first.apply(extraction)).rejects.toMatchObject({
      conflicts: [{ manager: 'other' }],
    });
    await first.apply(extraction, { force: true });
    expect(await data()).toEqual({ a: '1', b: '1' });
  });

  test('may be built on after it was applied, but not from before', async () => {
    const { first, extraction, data } = await start();
    const sibling = extraction.withData({ sibling: '1' });
    let config = extraction;
    for (const count of ['1', '2', '3']) await first.apply((config = config.withData({ count })));
    await first.apply(config);
    await expect(first.apply(sibling)).rejects.toThrow('data.count');
    expect(await data()).toEqual({ a: '1', b: '1', count: '3' });
  });

  test('survives a later apply that it repeats', async () => {
    const { first, second, map, extraction } = await start();
    await second.apply(map.withData({ a: '1', b: '1', c: '1' }));
    expect((await first.apply(extraction.withData({ c: '1', d: '1' }))).data).toHaveProperty('d');
  });

  test('does not undo a new order, or a later status', async () => {
    const client = await cluster.client('m');
    const withEnv = (...names: string[]) =>
      deployment('ordered').withSpec({
        template: { spec: { containers: [{ name: 'app', env: names.map((name) => ({ name })) }] } },
      });
    const extraction = extract(Deployment, await client.apply(withEnv('A', 'B')), 'm');
    await client.apply(withEnv('B', 'A'));
    await expect(client.apply(extraction)).rejects.toThrow('the order of a list');

    const status = (replicas: number) => ApplyDeployment('ordered').withStatus({ replicas });
    const live = await client.applyStatus(status(1));
    await client.applyStatus(status(2));
    const stale = extract(Deployment, live, 'm', { subresource: 'status' });
    await expect(client.applyStatus(stale)).rejects.toThrow('status.replicas');
  });

  test('loses no key among concurrent writers that retry', async () => {
    const { first, second, ref, data } = await start();
    const add = async (client: typeof first, key: string): Promise<unknown> => {
      const live = await client.get(ConfigMap, ref);
      return client
        .apply(extract(ConfigMap, live, 'm').withData({ [key]: '1' }))
        .catch((error) => (error.code === 409 ? add(client, key) : Promise.reject(error)));
    };
    await Promise.all([...'cdefghij'].map((key, index) => add(index % 2 ? first : second, key)));
    expect(Object.keys((await data())!).join('')).toBe('abcdefghij');
  });
});
