import { inspect } from 'node:util';
import { createPatch, extract, patchObject } from 'kube-apply';
import { ApplyDeployment, Deployment } from 'kube-apply/v1.34/apps/v1';
import { ApplyConfigMap, ConfigMap, Namespace, Secret } from 'kube-apply/v1.34/core/v1';
import { expect, test } from 'vitest';
import { installWidget } from '../ownership/support.js';
import { useLive } from '../patch/live.js';
import { describeCluster } from '../support/cluster.js';

describeCluster('a call that would not do what it says', () => {
  const live = useLive();
  const ref = { name: 'a' };
  const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { ...ref, uid: 'u' } };
  const call = (method: string, ...args: unknown[]) =>
    (live.client as unknown as Record<string, (...args: unknown[]) => Promise<unknown>>)[method]!(
      ...args,
    );

  test.each([
    ['get', ConfigMap, ref],
    ['find', ConfigMap, ref],
    ['list', ConfigMap],
    ['create', ConfigMap, object],
    ['replace', ConfigMap, object],
    ['delete', ConfigMap, ref],
    ['deleteCollection', ConfigMap],
    ['apply', ApplyConfigMap('a')],
    ['applyStatus', ApplyDeployment('a').withStatus({})],
    ['applyScale', Deployment, ref, 1],
    ['applyManifest', object],
    ['diff', ConfigMap, object],
    ['patch', ConfigMap, ref, { merge: {} }],
    ['update', ConfigMap, ref, structuredClone],
    ['migrateOwnership', ConfigMap, ref],
    ['addFinalizer', ConfigMap, object, 'a/b'],
    ['removeFinalizer', ConfigMap, object, 'a/b'],
    ['setCondition', Deployment, object, {}],
  ] as [string, ...unknown[]][])('%s refuses a misspelt option', async (method, ...args) => {
    await expect(call(method, ...args, { singal: 1 })).rejects.toThrow(
      'singal: unknown option; did you mean "signal"?',
    );
    expect(live.requests).toEqual([]);
  });

  test('so do the offline functions', () => {
    const [map, options] = [object as ConfigMap, { mergekeys: {} } as never];
    expect(() => patchObject(ConfigMap, map, { merge: {} }, options)).toThrow('"mergeKeys"');
    expect(() => createPatch(ConfigMap, map, map, 'merge', options)).toThrow('"mergeKeys"');
    expect(() => extract(ConfigMap, map, 'm', options)).toThrow('unknown option');
  });

  test('one object of write options serves every call', async () => {
    const options = { force: true, dryRun: true, fieldManager: 'other' };
    await live.client.create(ConfigMap, { metadata: { name: 'shared' } });
    await live.client.delete(ConfigMap, { name: 'shared' }, options);
    expect(await live.client.find(ConfigMap, { name: 'shared' })).toBeDefined();
  });

  test.each([
    ['not its builder', 'get', ApplyConfigMap, ref],
    ['pass object.metadata', 'get', ConfigMap, object],
    ['options: expected an object', 'get', ConfigMap, ref, AbortSignal.abort()],
    ['is an await missing', 'apply', ConfigMap, object, { current: Promise.resolve(object) }],
    ['must return a list', 'patch', ConfigMap, ref, { json() {} }],
    ['status: is missing', 'applyStatus', ApplyDeployment('a')],
    [
      'deletionTimestamp: the server sets',
      'patch',
      ConfigMap,
      ref,
      { merge: { metadata: { deletionTimestamp: null } } },
    ],
  ] as [string, string, ...unknown[]][])('is told "%s"', async (message, method, ...args) => {
    await expect(call(method, ...args)).rejects.toThrow(message);
    expect(live.requests).toEqual([]);
  });

  test("replace refuses a change to a Namespace's finalizers", async () => {
    const namespace = await live.client.get(Namespace, { name: live.namespace });
    await expect(
      live.client.replace(Namespace, { ...namespace, spec: { finalizers: [] } }),
    ).rejects.toThrow('spec: the server ignores');
    expect((await live.client.replace(Namespace, namespace)).spec).toEqual(namespace.spec);
  });

  test('a custom resource whose kind ends in List is not taken for an empty list', async () => {
    const manifest = {
      apiVersion: 'absent.example.com/v1',
      kind: 'AllowList',
      metadata: ref,
      items: [],
    };
    await expect(live.client.applyManifest(manifest)).rejects.toThrow('no kind "AllowList"');
  });

  test("a value that ran into a Secret's key stays out of the error", async () => {
    const secret = { metadata: ref, stringData: { 'p:hunter2': '' } };
    const error = await live.client.apply(Secret, secret).catch((error) => error);
    expect(error.code).toBe(422);
    expect(inspect(error, { depth: null })).not.toContain('hunter2');
  });

  test('so does a stored value that a JSON Patch copies elsewhere', async () => {
    const metadata = { name: 'copied', labels: { a: 'b' } };
    await live.client.create(Secret, { metadata, stringData: { k: 'hunter2' } });
    const json = [{ op: 'copy', from: '/data/k', path: '/metadata/labels/a' }] as const;
    const error = await live.client.patch(Secret, metadata, { json }).catch((error) => error);
    expect(error.code).toBe(422);
    expect(inspect(error, { depth: null })).not.toContain(btoa('hunter2'));
  });

  test('a status is cleared by an apply that gives the uid instead', async () => {
    const Widget = await installWidget();
    const { uid } = (await live.client.apply(Widget, { metadata: ref })).metadata;
    await live.client.applyStatus(Widget, { metadata: ref, status: { phase: 'Up' } });
    expect(
      (await live.client.applyStatus(Widget, { metadata: { ...ref, uid } })).status,
    ).toBeUndefined();
  });
});
