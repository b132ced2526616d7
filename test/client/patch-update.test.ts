import { patchObject } from 'kube-apply';
import { CustomResourceDefinition } from 'kube-apply/v1.34/apiextensions.k8s.io/v1';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { beforeAll, expect, test } from 'vitest';
import { installWidgets, useLive } from '../patch/live.js';
import { addProperty, deployment, specProperties } from '../patch/samples.js';
import { describeCluster } from '../support/cluster.js';

describeCluster('client.update', () => {
  const live = useLive();
  const web = { name: 'web' };
  const methods = () => live.requests.map(({ method }) => method);
  const count = (map: ConfigMap) => ({ ...map, data: { n: String(Number(map.data?.n ?? 0) + 1) } });

  beforeAll(async () => {
    await live.other.create(Deployment, deployment());
    await live.other.create(ConfigMap, { metadata: web });
  });

  test('edits one version of a CRD and loses no concurrent write', async () => {
    const { crd, crdRef } = await installWidgets();
    const mergeKeys = { 'spec.versions': 'name' };
    const add = (version: string, name: string) =>
      live.client.update(CustomResourceDefinition, crdRef, (current) =>
        patchObject(
          CustomResourceDefinition,
          current,
          { strategic: addProperty(version, name) },
          { mergeKeys },
        ),
      );
    await Promise.all([add('v1', 'a1'), add('v2', 'a2'), add('v1', 'a3'), add('v2', 'a4')]);
    const { v1, v2 } = specProperties(crd);
    expect(specProperties(await live.other.get(CustomResourceDefinition, crdRef))).toEqual({
      v1: ['a1', 'a3', ...v1!],
      v2: ['a2', 'a4', ...v2!],
    });
    expect(methods().length).toBeGreaterThan(8);
  });

  test('gives up after its attempts, even if the function drops the resourceVersion', async () => {
    live.beforeWrite = () => live.other.update(ConfigMap, web, count);
    const fresh = (map: ConfigMap) => ({ ...map, metadata: web, data: { lost: 'yes' } });
    await expect(live.client.update(ConfigMap, web, fresh, { attempts: 3 })).rejects.toMatchObject({
      code: 409,
    });
    expect((await live.other.get(ConfigMap, web)).data).toEqual({ n: '3' });
  });

  test('stops waiting when it is cancelled', async () => {
    const controller = new AbortController();
    live.beforeWrite = () => live.other.update(ConfigMap, web, count);
    const change = (map: ConfigMap) => {
      if (live.requests.length > 1) controller.abort(new Error('stop'));
      return count(map);
    };
    await expect(
      live.client.update(ConfigMap, web, change, { signal: controller.signal }),
    ).rejects.toThrow('stop');
  });

  test('writes nothing if nothing changed, and sees a change made in place', async () => {
    await live.client.update(Deployment, web, (current) => current);
    expect(methods()).toEqual(['GET']);
    const updated = await live.client.update(Deployment, web, async (current) => {
      current.spec!.replicas = 7;
      return current;
    });
    expect(updated.spec!.replicas).toBe(7);
  });

  test('writes status only to its subresource', async () => {
    const change = (current: Deployment) => ({ ...current, status: { replicas: 3 } });
    await expect(live.client.update(Deployment, web, change)).rejects.toThrow(
      /status\.replicas: the server ignores/,
    );
    const updated = await live.client.update(Deployment, web, change, { subresource: 'status' });
    expect(updated.status).toEqual({ replicas: 3 });
  });

  test('keeps the metadata that a status update leaves out, and stores what it can', async () => {
    const ref = { name: 'kept' };
    const metadata = { annotations: { a: 'b' }, finalizers: ['example.com/a'] };
    await live.other.create(Deployment, { ...deployment(), metadata: { ...ref, ...metadata } });
    const status = { subresource: 'status' } as const;
    const change = (current: Deployment) => ({
      ...current,
      metadata: ref,
      status: { replicas: 1 },
    });
    expect(await live.client.update(Deployment, ref, change, status)).toMatchObject({
      metadata,
      status: { replicas: 1 },
    });
    const merge = { metadata: { annotations: { a: 'c' } } };
    expect(await live.client.patch(Deployment, ref, { merge }, status)).toMatchObject(merge);
  });

  test('keeps fields that are newer than the schema, but refuses a new misspelling', async () => {
    const fields = new Map(ConfigMap.schema.fields!());
    fields.delete('binaryData');
    const older = { ...ConfigMap, schema: { ...ConfigMap.schema, fields: () => fields } };
    const ref = { name: 'newer' };
    await live.other.create(ConfigMap, { metadata: ref, binaryData: { a: 'eA==' } });
    expect((await live.client.update(older, ref, count)).binaryData).toEqual({ a: 'eA==' });
    await expect(live.client.update(older, ref, (map) => ({ ...map, dta: {} }))).rejects.toThrow(
      /did you mean "data"/,
    );
  });

  test('refuses a function that returns nothing, or an object from an earlier read', async () => {
    const stale = await live.other.get(ConfigMap, web);
    await live.other.update(ConfigMap, web, count);
    await expect(live.client.update(ConfigMap, web, (() => {}) as never)).rejects.toThrow(
      /must return/,
    );
    await expect(live.client.update(ConfigMap, web, () => stale)).rejects.toThrow(
      /metadata\.resourceVersion: differs/,
    );
    expect(methods()).toEqual(['GET', 'GET']);
  });
});
