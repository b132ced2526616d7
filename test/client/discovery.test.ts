import { extract } from 'kube-apply';
import { getEventListeners } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { KindReader } from '../../src/client/discovery/kind-reader.js';
import { KindResolver } from '../../src/client/discovery/kind-resolver.js';
import type { Session } from '../../src/client/session.js';
import { createClient } from '../../src/connect.js';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import type { DynamicResource } from '../../src/schema/resource.js';
import { UnknownKindError } from '../../src/transport/errors.js';
import { observedSession, refuse } from '../support/observed-session.js';
import {
  createNamespace,
  describeCluster,
  installCrd,
  sharedServer,
  uniqueName,
} from '../support/cluster.js';
import { testCrd } from '../support/crd.js';
import { connected } from '../support/mock-server.js';
import { rawRequest } from '../support/raw-request.js';

const crds = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const observe = (intercept?: Parameters<typeof observedSession>[1]) =>
  observedSession(sharedServer().access, intercept);
const crdOf = (group: string, kind: string, spec?: object) =>
  testCrd({ group, kind, ...(spec && { spec }) });
const newGroup = () => `${uniqueName('discovery')}.example.com`;
const specFields = ({ schema }: DynamicResource) => schema.fields!().get('spec')!.fields!();
const withoutV3 = (path: string) => (path.startsWith('/openapi/v3') ? refuse(404) : undefined);
const withoutCrds = (path: string) => (path.startsWith(crds) ? refuse(403) : undefined);

test('a session that was given its kinds has those only, and asks nothing', async () => {
  const resources = readCrd(crdOf('given.example.com', 'Widget'));
  const resolver = new KindResolver({} as Session, { resources });
  const apiVersion = 'given.example.com/v1';
  expect(await resolver.byKind(apiVersion, 'Widget', { refresh: true })).toBe(resources[0]);
  await expect(resolver.byKind(apiVersion, 'Gadget')).rejects.toThrow(UnknownKindError);
});

describeCluster('byKind', () => {
  test('reads one group-version once, however many callers ask', async () => {
    const { session, paths } = await observe();
    const [set, deployment] = await Promise.all(
      ['StatefulSet', 'Deployment'].map((kind) => session.kinds.byKind('apps/v1', kind)),
    );
    await session.kinds.byKind('apps/v1', 'DaemonSet');
    expect(await session.kinds.byKind('apps/v1', 'StatefulSet')).toBe(set);
    expect(paths).toEqual(['/openapi/v3/apis/apps/v1']);
    expect(deployment).toMatchObject({ plural: 'deployments', subresources: ['scale', 'status'] });
    expect(specFields(set!).get('replicas')).toMatchObject({ type: 'integer' });
  });

  test('does not keep a failure', async () => {
    let calls = 0;
    const { session } = await observe(() => (calls++ === 0 ? refuse(500) : undefined));
    await expect(session.kinds.byKind('batch/v1', 'Job')).rejects.toThrow('500');
    expect((await session.kinds.byKind('batch/v1', 'Job')).plural).toBe('jobs');
  });

  test('many callers on one signal raise no warning, and leave no listener', async () => {
    const warn = vi.spyOn(process, 'emitWarning');
    onTestFinished(() => warn.mockRestore());
    const { signal } = new AbortController();
    const resolver = (await observe(() => undefined)).session.kinds;
    await Promise.all(
      Array.from({ length: 20 }, () => resolver.byKind('batch/v1', 'Job', { signal })),
    );
    expect(warn).not.toHaveBeenCalled();
    expect(getEventListeners(signal, 'abort')).toEqual([]);
  });

  test("one caller's signal leaves a shared fetch to the others", async () => {
    const controller = new AbortController();
    const { session } = await observe(() => void controller.abort(new Error('mine')));
    const resolver = session.kinds;
    const leaving = resolver.byKind('batch/v1', 'Job', { signal: controller.signal });
    const staying = resolver.byKind('batch/v1', 'Job');
    await expect(leaving).rejects.toThrow('mine');
    expect((await staying).kind).toBe('Job');
  });

  test('finds a kind straight after its CRD is created', async () => {
    const { session } = await observe();
    const group = newGroup();
    await rawRequest(sharedServer().access, 'POST', crds, crdOf(group, 'Widget'));
    const widget = await session.kinds.byKind(`${group}/v1`, 'Widget');
    expect(widget).toMatchObject({ custom: true, plural: 'widgets' });
  });

  test.each([
    ['may', () => undefined],
    ['may not', withoutCrds],
  ])('waits for discovery and OpenAPI, for a user who %s read CRDs', async (_, rights) => {
    const group = newGroup();
    await installCrd(crdOf(group, 'Widget'));
    const lag = new Map([
      [`/apis/${group}/v1`, 2],
      [`/openapi/v3/apis/${group}/v1`, 3],
    ]);
    const { session } = await observe((path) => {
      const left = lag.get(path) ?? 0;
      lag.set(path, left - 1);
      return left > 0 ? refuse(404) : rights(path);
    });
    const widget = await session.kinds.byKind(`${group}/v1`, 'Widget');
    expect([...specFields(widget).keys()]).toEqual(['size']);
  });

  test('stops waiting for a CRD that is never served', async () => {
    const group = newGroup();
    await installCrd(crdOf(group, 'Widget'));
    const { session } = await observe((path) =>
      path.includes('/' + group) ? refuse(404) : undefined,
    );
    const reader = new KindReader(session, { expectedMs: 200, unknownMs: 0 });
    await expect(reader.read(`${group}/v1`, 'Widget', {})).rejects.toThrow(UnknownKindError);
  });

  test.each([
    ['apps/v1', 'Deploymnet', 'has no kind "Deploymnet" in apps/v1; did you mean "Deployment"?'],
    ['apps/v9', 'Deployment', 'does not serve that apiVersion'],
    ['nowhere.example.com/v1', 'Widget', 'install the CRD first'],
    ['../secrets?x', 'Secret', '"../secrets?x" is not an apiVersion'],
  ])('refuses %s %s without polling', async (apiVersion, kind, message) => {
    const { session, paths } = await observe();
    const error = await session.kinds.byKind(apiVersion, kind).catch((error) => error);
    expect(error).toBeInstanceOf(UnknownKindError);
    expect(error.message).toContain(message);
    expect(paths).toEqual([...new Set(paths)]);
  });

  test('sees a changed CRD on refresh, and keeps the new schema', async () => {
    const { session } = await observe();
    const crd = crdOf(newGroup(), 'Widget');
    await installCrd(crd);
    const read = async (refresh = false) => {
      const resolver = session.kinds;
      const widget = await resolver.byKind(`${crd.spec.group}/v1`, 'Widget', { refresh });
      return [...specFields(widget).keys()];
    };
    await read();
    const { spec } = crdOf(crd.spec.group, 'Widget', { colour: { type: 'string' } });
    const path = `${crds}/${crd.metadata.name}`;
    await rawRequest(
      sharedServer().access,
      'PATCH',
      path,
      { spec },
      'application/merge-patch+json',
    );
    expect([await read(), await read(true), await read()]).toEqual([
      ['size'],
      ['colour'],
      ['colour'],
    ]);
  });

  test('without v3, reads built-in kinds from v2 once and custom kinds from their CRD', async () => {
    const group = newGroup();
    await installCrd(crdOf(group, 'Widget', { size: { type: 'integer', nullable: true } }));
    const { session, paths } = await observe(withoutV3);
    const resolver = session.kinds;
    expect((await resolver.byKind('v1', 'Node')).scope).toBe('Cluster');
    expect(specFields(await resolver.byKind('batch/v1', 'Job')).has('template')).toBe(true);
    const widget = await resolver.byKind(`${group}/v1`, 'Widget');
    expect(specFields(widget).get('size')).toMatchObject({ type: 'integer', nullable: true });
    expect(paths.filter((path) => path === '/openapi/v2')).toHaveLength(1);
  });

  test('a served kind without any schema is open, with a warning', async () => {
    const { session, warnings } = await observe((path) =>
      path.startsWith('/openapi/') ? refuse(404) : undefined,
    );
    const job = await session.kinds.byKind('batch/v1', 'Job');
    expect(job).toMatchObject({ plural: 'jobs', subresources: ['status'], schema: { open: true } });
    expect(warnings).toEqual([expect.stringContaining('no schema for batch/v1 Job')]);
  });
});

describeCluster('byName', () => {
  test.each([
    ['sts', 'apps/v1 StatefulSet'],
    ['Deployment', 'apps/v1 Deployment'],
    ['DEPLOYMENTS.apps', 'apps/v1 Deployment'],
    ['hpa', 'autoscaling/v2 HorizontalPodAutoscaler'],
    ['horizontalpodautoscalers.v1.autoscaling', 'autoscaling/v1 HorizontalPodAutoscaler'],
    ['events', 'v1 Event'],
    ['role.rbac', 'rbac.authorization.k8s.io/v1 Role'],
    ['event.events.k8s.io', 'events.k8s.io/v1 Event'],
  ])('%s is %s', async (name, expected) => {
    const { session, warnings } = await observe();
    const { apiVersion, kind } = await session.kinds.byName(name);
    expect(`${apiVersion} ${kind}`).toBe(expected);
    expect(warnings).toEqual([]);
  });

  test('warns of a name that two groups use', async () => {
    const kind = `K${uniqueName('').slice(1)}`;
    await Promise.all([installCrd(crdOf(newGroup(), kind)), installCrd(crdOf(newGroup(), kind))]);
    const { session, warnings } = await observe();
    await expect
      .poll(() => session.kinds.byName(kind).then(() => warnings.join()), { timeout: 20_000 })
      .toContain('it also matches');
  });

  test('asks no group where the server has aggregated discovery', async () => {
    const { session, paths } = await observe();
    await session.kinds.byName('sts');
    expect(paths).toEqual(['/api', '/apis', '/openapi/v3/apis/apps/v1']);
  });

  test('without it, asks each group, and names those that are down', async () => {
    const { session } = await observe((path) => {
      if (path === '/api') return { status: 200, body: { kind: 'APIVersions' } };
      return path === '/apis/batch/v1' ? refuse(503) : undefined;
    });
    expect((await session.kinds.byName('sts')).kind).toBe('StatefulSet');
    await expect(session.kinds.byName('deploymets')).rejects.toThrow(
      /no resource type "deploymets" \(unavailable: .*batch\/v1.*\); did you mean "deployments"\?/,
    );
    await expect(session.kinds.byGroupKind('batch', 'Job')).rejects.toMatchObject({ code: 503 });
    expect(await session.kinds.byGroupKind('apps', 'Job')).toBeUndefined();
  });
});

describeCluster('client.resource', () => {
  test('gives a kind that works with the calls and with informers', async () => {
    const client = await connected({
      ...sharedServer().access,
      namespace: await createNamespace(),
    });
    const crd = testCrd({ group: newGroup() });
    const type = { apiVersion: `${crd.spec.group}/v1`, kind: 'Widget' };
    expect(await client.serves(type)).toBe(false);
    await client.applyManifest(crd);
    const Widget = await client.resource(type.apiVersion, type.kind);
    await expect.poll(() => client.serves(Widget)).toBe(true);
    expect(await client.serves({ ...type, kind: 'Gadget' })).toBe(false);

    const metadata = { name: 'w' };
    await expect(client.apply(Widget, { metadata, spec: { sise: 1 } })).rejects.toThrow(
      'spec.sise',
    );
    const live = await client.apply(Widget, { metadata, spec: { size: 1 } });
    await client.apply(extract(Widget, live, 'test').withLabels({ a: 'b' }));
    await client.patch(Widget, metadata, { merge: { spec: { size: 2 } } });
    const informer = client.informer(Widget, { labelSelector: 'a=b' });
    await informer.start();
    expect(informer.list()).toMatchObject([{ spec: { size: 2 } }]);
  });

  test('reads no OpenAPI for a manifest that is not to be validated', async () => {
    const { session, paths } = await observe((path) =>
      path.startsWith('/openapi') ? refuse(403) : undefined,
    );
    const metadata = { name: 'a', namespace: await createNamespace() };
    const manifest = { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { a: '1' } };
    expect(await createClient(session).applyManifest(manifest, { validate: false })).toMatchObject(
      manifest,
    );
    expect(paths.filter((path) => path.startsWith('/'))).toEqual(['/api/v1']);
  });
});
