import { type JsonPatchOperation } from 'kube-apply';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { beforeAll, expect, test } from 'vitest';
import { installWidgets, useLive } from '../patch/live.js';
import { deployment, inPod } from '../patch/samples.js';
import { describeCluster } from '../support/cluster.js';

describeCluster('client.patch with a JSON Patch', () => {
  const live = useLive();
  const settings = { name: 'settings' };
  const awkward = 'a&b<c>\u0085\u2028\u007f"\\\n\b\f\u0001é😀';
  const images = ({ spec }: Deployment) =>
    spec!.template.spec!.containers.map(({ image }) => image);

  beforeAll(async () => {
    await live.other.create(ConfigMap, {
      metadata: { ...settings, labels: { a: '1' } },
      data: { a: '1', awkward },
    });
  });

  test('escapes keys', async () => {
    const { metadata } = await live.client.patch(ConfigMap, settings, {
      json: (p) => [p.add((c) => c.metadata.labels['app.kubernetes.io/name'], 'db')],
    });
    expect(metadata.labels).toEqual({ a: '1', 'app.kubernetes.io/name': 'db' });
    expect(live.requests).toMatchObject([{ contentType: 'application/json-patch+json' }]);
  });

  test('finds an item by key, even if it moves between the read and the write', async () => {
    const ref = { name: 'moving' };
    await live.other.create(Deployment, deployment(ref.name));
    const strategic = inPod({ containers: [{ name: 'first', image: 'first:1' }] });
    live.beforeWrite = () => live.other.patch(Deployment, ref, { strategic });
    const patched = await live.client.patch(Deployment, ref, {
      json: (p) => [
        p.replace((d) => d.spec.template.spec.containers.byKey({ name: 'proxy' }).image, 'proxy:2'),
      ],
    });
    expect(images(patched)).toEqual(['first:1', 'app:1', 'proxy:2']);
    expect(live.requests.map(({ method }) => method)).toEqual(['GET', 'PATCH', 'GET', 'PATCH']);
    expect(live.requests[3]!.body).toContainEqual({
      op: 'test',
      path: '/spec/template/spec/containers/2/name',
      value: 'proxy',
    });
  });

  test('moves an item to before another', async () => {
    await live.other.create(Deployment, deployment('order'));
    const patched = await live.client.patch(
      Deployment,
      { name: 'order' },
      {
        json: (p) => [
          p.move(
            (d) => d.spec.template.spec.containers.byKey({ name: 'proxy' }),
            (d) => d.spec.template.spec.containers.byKey({ name: 'app' }),
          ),
        ],
      },
    );
    expect(images(patched)).toEqual(['proxy:1', 'app:1']);
  });

  test('sends keyed changes that would take more operations than the server allows', async () => {
    const env = (value: string) =>
      Array.from({ length: 3400 }, (_, n) => ({ name: `V${n}`, value }));
    await live.other.create(
      Deployment,
      deployment('big', [{ name: 'app', image: 'app', env: env('old') }]),
    );
    const { spec } = await live.client.patch(
      Deployment,
      { name: 'big' },
      {
        json: (p) =>
          env('new').map(({ name, value }) =>
            p.replace(
              (d) => d.spec.template.spec.containers.at(0).env.byKey({ name }).value,
              value,
            ),
          ),
      },
      { dryRun: true },
    );
    expect(spec!.template.spec!.containers[0]!.env).toEqual(env('new'));
  });

  test('tests text that has several spellings in JSON', async () => {
    const { data } = await live.client.patch(ConfigMap, settings, {
      json: (p) => [p.test((c) => c.data.awkward, awkward), p.add((c) => c.data.b, '2')],
    });
    expect(data!.b).toBe('2');
  });

  test.each<[JsonPatchOperation, string]>([
    [
      { op: 'replace', path: '/data/typo', value: 'x' },
      'data.typo: operation 2 (replace): does not exist',
    ],
    [
      { op: 'test', path: '/data/typo', value: null },
      'data.typo: operation 2 (test): does not exist',
    ],
    [
      { op: 'copy', from: '/data/typo', path: '/data/a' },
      'data.typo: operation 2 (copy): does not exist',
    ],
    [{ op: 'remove', path: '/data/typo' }, 'data.typo: operation 2 (remove): does not exist'],
    [
      { op: 'test', path: '/data/a', value: '2' },
      'data.a: operation 2 (test): has a different value',
    ],
    [
      { op: 'add', path: '/binaryData/a', value: 'eA==' },
      'binaryData: operation 2 (add): does not exist',
    ],
  ])('follows RFC 6902 and names the operation that fails: %j', async (operation, message) => {
    const json: JsonPatchOperation[] = [{ op: 'add', path: '/data/never', value: 'x' }, operation];
    await expect(live.client.patch(ConfigMap, settings, { json })).rejects.toMatchObject({
      code: 422,
      message: expect.stringContaining(message),
    });
    expect((await live.other.get(ConfigMap, settings)).data).not.toHaveProperty('never');
  });

  test('refuses index -1 in a list that has no schema, but not the key -1', async () => {
    const { Widget } = await installWidgets();
    await live.other.apply(Widget, {
      metadata: settings,
      spec: { config: { list: [1], map: { '-1': 1 } } },
    });
    const remove = (path: string) =>
      live.client.patch(Widget, settings, { json: [{ op: 'remove', path }] });
    await expect(remove('/spec/config/list/-1')).rejects.toThrow(/is not a list index/);
    expect((await remove('/spec/config/map/-1')).spec).toEqual({ config: { list: [1], map: {} } });
  });
});
