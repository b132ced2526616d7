import { ConflictError } from 'kube-apply';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { ConfigMap, Secret } from 'kube-apply/v1.34/core/v1';
import { expect, it } from 'vitest';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { testCrd } from '../support/crd.js';
import { configMap, contract, deployment, failureOf, ref, Widget } from './contract.js';

contract((as) => {
  it('creates, and refuses a second of the same name', async () => {
    const created = await as.alice.create(ConfigMap, configMap('a', { k: 'v' }));
    expect(created.metadata).toMatchObject({
      uid: expect.stringMatching(/^[\da-f-]{36}$/),
      creationTimestamp: expect.stringMatching(/^[\d-]+T[\d:]+Z$/),
      managedFields: [
        { manager: 'alice', operation: 'Update', fieldsV1: { 'f:data': { '.': {}, 'f:k': {} } } },
      ],
    });
    expect(created.metadata.generation).toBeUndefined();
    expect(await as.bob.get(ConfigMap, ref)).toEqual(created);
    expect((await failureOf(as.bob.create(ConfigMap, configMap('a')))).status).toMatchObject({
      code: 409,
      reason: 'AlreadyExists',
      message: 'configmaps "a" already exists',
    });
  });

  it('makes a name from generateName', async () => {
    const { metadata } = await as.alice.create(ConfigMap, {
      ...configMap(''),
      metadata: { generateName: 'job-' },
    });
    expect(metadata.name).toMatch(/^job-[a-z\d]{5}$/);
  });

  it('says what is missing', async () => {
    expect((await failureOf(as.alice.get(Deployment, ref))).status).toMatchObject({
      code: 404,
      message: 'deployments.apps "a" not found',
      details: { name: 'a', group: 'apps', kind: 'deployments' },
    });
    expect(await as.alice.find(Deployment, ref)).toBeUndefined();
    expect(
      await failureOf(as.alice.applyStatus(Widget, { metadata: ref, status: { phase: 'x' } })),
    ).toMatchObject({ code: 404 });
  });

  it('replaces, and moves the resource version only for a change', async () => {
    const first = await as.alice.create(ConfigMap, configMap('a', { k: '1' }));
    expect(await as.bob.replace(ConfigMap, first)).toEqual(first);
    const second = await as.bob.replace(ConfigMap, { ...first, data: { k: '2' } });
    expect(second.metadata.resourceVersion).not.toBe(first.metadata.resourceVersion);
    expect(await failureOf(as.alice.replace(ConfigMap, first))).toMatchObject({
      code: 409,
      reason: 'Conflict',
    });
    const other = { ...second, metadata: { ...second.metadata, uid: 'other' } };
    expect(await failureOf(as.alice.replace(ConfigMap, other))).toMatchObject({ code: 409 });
  });

  it('reports a conflict, and gives way to force', async () => {
    await as.alice.apply(ConfigMap, { metadata: ref, data: { 'x.y': '1', z: '1' } });
    const config = { metadata: ref, data: { 'x.y': '2' } };
    const error = await failureOf(as.bob.apply(ConfigMap, config));
    expect(error).toBeInstanceOf(ConflictError);
    expect(error.conflicts).toMatchObject([{ manager: 'alice', path: 'data["x.y"]' }]);
    expect(error.status.message).toBe(
      'Apply failed with 1 conflict: conflict with "alice": .data.x.y',
    );
    await as.bob.apply(ConfigMap, config, { force: true });
    expect((await as.alice.apply(ConfigMap, { metadata: ref })).data).toEqual({ 'x.y': '2' });
  });

  it('guards an apply by uid and by resource version', async () => {
    const applyWith = (metadata: object) =>
      failureOf(as.alice.apply(ConfigMap, { metadata: { ...ref, ...metadata } }, { force: true }));
    expect(await applyWith({ uid: 'other' })).toMatchObject({ code: 409 });
    await as.alice.apply(ConfigMap, { metadata: ref });
    expect(await applyWith({ uid: 'other' })).toMatchObject({ code: 422 });
    expect(await applyWith({ resourceVersion: '1' })).toMatchObject({ code: 409 });
  });

  it('stores nothing in a dry run', async () => {
    const dryRun = true;
    expect(
      (await as.alice.create(ConfigMap, configMap('a'), { dryRun })).metadata.resourceVersion,
    ).toBeUndefined();
    const live = await as.alice.create(ConfigMap, configMap('a', { k: '1' }));
    expect(
      (await as.alice.apply(ConfigMap, { metadata: ref, data: { l: '2' } }, { dryRun })).data,
    ).toEqual({ k: '1', l: '2' });
    await as.alice.patch(ConfigMap, ref, { merge: { data: { k: '3' } } }, { dryRun });
    await as.alice.replace(ConfigMap, { ...live, data: {} }, { dryRun });
    await as.alice.delete(ConfigMap, ref, { dryRun });
    await as.alice.deleteCollection(ConfigMap, { all: true, dryRun });
    expect(await as.alice.get(ConfigMap, ref)).toEqual(live);
  });

  it('patches in all three forms', async () => {
    await as.alice.apply(Deployment, deployment(1));
    await as.bob.patch(Deployment, ref, { merge: { spec: { replicas: 2 } } });
    await as.bob.patch(Deployment, ref, {
      strategic: { spec: { template: { spec: { containers: [{ name: 'b', image: 'b:1' }] } } } },
    });
    const { spec, metadata } = await as.bob.patch(Deployment, ref, {
      json: [{ op: 'replace', path: '/spec/template/spec/containers/1/image', value: 'a:2' }],
    });
    expect(spec).toMatchObject({
      replicas: 2,
      template: { spec: { containers: [{ image: 'b:1' }, { image: 'a:2' }] } },
    });
    expect(metadata.generation).toBe(4);
  });

  it('keeps status apart from the rest, and counts generations by the spec', async () => {
    const { apiVersion, kind } = Widget;
    await as.alice.create(Widget, { apiVersion, kind, metadata: ref, spec: { note: 'x' } });
    await as.bob.applyStatus(Widget, { metadata: ref, status: { phase: 'up' } });
    const labelled = await as.alice.apply(Widget, { metadata: { ...ref, labels: { a: 'b' } } });
    expect(labelled).toMatchObject({ metadata: { generation: 1 }, status: { phase: 'up' } });
    const { status, ...rest } = labelled;
    expect(await as.alice.replace(Widget, { ...rest, spec: { note: 'y' } })).toMatchObject({
      metadata: { generation: 2 },
      status,
    });
  });

  it('scales', async () => {
    await as.alice.apply(Deployment, deployment(1));
    expect((await failureOf(as.bob.applyScale(Deployment, ref, 3))).conflicts).toMatchObject([
      { manager: 'alice', path: 'spec.replicas' },
    ]);
    expect(await as.bob.applyScale(Deployment, ref, 3, { force: true })).toMatchObject({
      kind: 'Scale',
      spec: { replicas: 3 },
      status: { replicas: 0, selector: 'app=a' },
    });
    await as.bob.patch(
      Deployment,
      ref,
      { merge: { spec: { replicas: 2 } } },
      { subresource: 'scale' },
    );
    const { spec, metadata } = await as.alice.get(Deployment, ref);
    expect([spec?.replicas, metadata.generation]).toEqual([2, 3]);
    expect(metadata.managedFields?.at(-1)).toMatchObject({ manager: 'bob', subresource: 'scale' });
  });

  it("fills in a CRD's defaults, and refuses what its schema does", async () => {
    const { spec } = await as.alice.apply(Widget, {
      metadata: ref,
      spec: { ports: [{ port: 53 }], map: { a: 'x' } },
    });
    expect(spec).toEqual({
      mode: 'auto',
      defaultedStruct: { a: 'a' },
      ports: [{ port: 53, protocol: 'TCP' }],
      map: { a: 'x' },
    });
    const { status } = await failureOf(
      as.alice.apply(Widget, { metadata: ref, spec: { map: {} } }),
    );
    expect(status).toMatchObject({
      code: 422,
      reason: 'Invalid',
      details: { causes: [{ field: 'spec.map' }] },
    });
  });

  it('refuses a field that only the types of the client have', async () => {
    const spec = { later: { type: 'string' } };
    const [Newer] = readCrd(testCrd({ group: Widget.apiVersion.split('/')[0]!, spec }));
    const type = { apiVersion: Widget.apiVersion, kind: 'Widget' };
    const object = { ...type, metadata: ref, spec: { later: 'x' } };
    const { metadata } = await as.alice.create(Newer!, { ...object, spec: {} });
    const failures = [
      as.alice.create(Newer!, { ...object, metadata: { name: 'b' } }),
      as.alice.replace(Newer!, { ...object, metadata }),
      as.alice.patch(Newer!, ref, { merge: { spec: object.spec } }),
      as.alice.apply(Newer!, object),
    ].map(failureOf);
    const message = expect.stringContaining('spec.later');
    expect(await Promise.all(failures)).toMatchObject(
      [400, 400, 422, 500].map((code) => ({ code, message })),
    );
  });

  it('takes no update of a custom resource without a resource version', async () => {
    await as.alice.apply(Widget, { metadata: ref });
    const merge = { metadata: { resourceVersion: null } };
    expect(await failureOf(as.alice.patch(Widget, ref, { merge }))).toMatchObject({ code: 422 });
  });

  it("turns a Secret's stringData into data", async () => {
    const secret = await as.alice.create(Secret, {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: ref,
      stringData: { k: 'é' },
    });
    expect([secret.data, secret.stringData]).toEqual([{ k: 'w6k=' }, undefined]);
  });

  it('writes quantities in their canonical form', async () => {
    const given = [
      '0.5',
      '1000',
      '1024Mi',
      '1.5Gi',
      '0.5Ki',
      '1536',
      '100e3',
      '12e1',
      '0Gi',
      '2000M',
      '1.1Ki',
      '1e-10',
      '8Ki',
      2,
    ];
    const volumes = given.map((sizeLimit, index) => ({
      name: `v${index}`,
      emptyDir: { sizeLimit },
    }));
    const config = deployment(1);
    Object.assign(config.spec.template.spec, { volumes });
    const { spec } = await as.alice.apply(Deployment, config);
    expect(spec?.template.spec?.volumes?.map(({ emptyDir }) => emptyDir?.sizeLimit).join(' ')).toBe(
      '500m 1k 1Gi 1536Mi 512 1536 100e3 120 0 2G 1126400m 1e-9 8Ki 2',
    );
  });

  it('applies a manifest', async () => {
    expect(await as.alice.applyManifest(configMap('a', { k: 'v' }))).toMatchObject({
      data: { k: 'v' },
    });
  });

  it('deletes only when the preconditions hold', async () => {
    const { uid, resourceVersion = '' } = (await as.alice.create(ConfigMap, configMap('a')))
      .metadata;
    for (const preconditions of [{ uid: 'other' }, { resourceVersion: '1' }]) {
      expect(await failureOf(as.alice.delete(ConfigMap, ref, { preconditions }))).toMatchObject({
        code: 409,
      });
    }
    await as.alice.delete(ConfigMap, ref, { preconditions: { uid, resourceVersion } });
    expect(await failureOf(as.alice.delete(ConfigMap, ref))).toMatchObject({ code: 404 });
    expect((await as.alice.create(ConfigMap, configMap('a'))).metadata.uid).not.toBe(uid);
  });

  it('keeps a deleted object until its last finalizer goes', async () => {
    const hold = (...finalizers: string[]) =>
      as.alice.apply(Widget, { metadata: { ...ref, finalizers } });
    await hold('example.com/a', 'example.com/b');
    await as.bob.delete(Widget, ref);
    const { metadata } = await hold('example.com/a');
    expect(metadata).toMatchObject({
      deletionTimestamp: expect.any(String),
      deletionGracePeriodSeconds: 0,
      generation: 2,
    });
    expect(await failureOf(hold('example.com/a', 'example.com/c'))).toMatchObject({ code: 422 });
    await hold();
    expect(await as.bob.find(Widget, ref)).toBeUndefined();
  });

  it('joins the oldest updaters once there are more than ten', async () => {
    await as.alice.create(ConfigMap, configMap('a', { a: 'v' }));
    for (const letter of 'bcdefghijkl') {
      await as.alice.patch(
        ConfigMap,
        ref,
        { merge: { data: { [letter]: 'v' } } },
        { fieldManager: letter },
      );
    }
    const { managedFields = [] } = (await as.alice.get(ConfigMap, ref)).metadata;
    expect(managedFields.map(({ manager }) => manager).sort()).toEqual([
      'ancient-changes',
      ...'defghijkl',
    ]);
    expect(managedFields.find(({ manager }) => manager === 'ancient-changes')?.fieldsV1).toEqual({
      'f:data': { '.': {}, 'f:a': {}, 'f:b': {}, 'f:c': {} },
    });
  });
});
