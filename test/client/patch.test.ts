import { inspect } from 'node:util';
import { ValidationError } from 'kube-apply';
import { CustomResourceDefinition } from 'kube-apply/v1.34/apiextensions.k8s.io/v1';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { ConfigMap, Namespace, Pod, Secret, Service } from 'kube-apply/v1.34/core/v1';
import { beforeAll, describe, expect, test } from 'vitest';
import { patchContentTypes } from '../../src/patch/patch-form.js';
import { installWidgets, useLive } from '../patch/live.js';
import { addProperty, deployment, dnsService, inPod, specProperties } from '../patch/samples.js';
import { describeCluster, sharedServer } from '../support/cluster.js';
import { rawRequest } from '../support/raw-request.js';

describeCluster('client.patch', () => {
  const live = useLive();
  let widgets: Awaited<ReturnType<typeof installWidgets>>;
  const web = { name: 'web' };
  const widget = { name: 'widget' };
  const methods = () => live.requests.map(({ method }) => method);

  /** What the server itself makes of a patch, as a dry run. */
  const raw = (path: string, form: keyof typeof patchContentTypes, body: unknown) =>
    rawRequest(sharedServer().access, 'PATCH', `${path}?dryRun=All`, body, patchContentTypes[form]);
  const widgetPath = () =>
    `/apis/${widgets.Widget.apiVersion}/namespaces/${live.namespace}/widgets/widget`;

  beforeAll(async () => {
    widgets = await installWidgets();
    await live.other.create(Deployment, deployment());
    await live.other.apply(widgets.Widget, { metadata: widget, spec: { size: 1 } });
  });

  describe('the four problems', () => {
    test('an operation given as a merge patch is refused', async () => {
      const merge = { op: 'add', path: '/users', value: 'x' };
      const accepted = await raw(widgetPath(), 'merge', merge);
      expect([accepted.status, accepted.json.users]).toEqual([200, undefined]);
      await expect(live.client.patch(widgets.Widget, widget, { merge })).rejects.toThrow(
        /looks like one JSON Patch operation/,
      );
      expect(methods()).toEqual([]);
    });

    test('a strategic patch of a custom resource names what works', async () => {
      const strategic = { spec: { size: 2 } };
      expect((await raw(widgetPath(), 'strategic', strategic)).status).toBe(415);
      await expect(live.client.patch(widgets.Widget, widget, { strategic })).rejects.toThrow(
        /merge patch, which replaces lists whole, a JSON Patch, or apply/,
      );
    });

    test("a CRD's versions are merged by name, replaced on request, and never lost", async () => {
      const { crd, crdRef } = await installWidgets();
      const strategic = addProperty('v2', 'colour');
      const patch = (body: object, options = {}) =>
        live.client.patch(CustomResourceDefinition, crdRef, { strategic: body }, options);
      const only = {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object' } },
      };
      const crdPath = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${crdRef.name}`;
      const lossy = await raw(crdPath, 'strategic', { spec: { versions: [only] } });
      expect(specProperties(lossy.json)).toEqual({ v1: [] });
      await expect(patch({ spec: { versions: [only] } })).rejects.toThrow(
        /mergeKeys.*\$patch: 'replace'/,
      );

      const merged = await patch(strategic, { mergeKeys: { 'spec.versions': 'name' } });
      const before = specProperties(crd);
      expect(specProperties(merged)).toEqual({ v1: before.v1, v2: ['colour', ...before.v2!] });
      const replaced = await patch({ spec: { versions: [only, { $patch: 'replace' }] } });
      expect(replaced.spec.versions).toEqual([only]);
    });

    test('a wrong type is refused with its path, and no error quotes a Secret', async () => {
      const encoded = btoa('stored-password');
      await live.other.create(Secret, { metadata: web, data: { password: encoded } });
      const merge = { immutable: 'yes' };
      const echo = await raw(`/api/v1/namespaces/${live.namespace}/secrets/web`, 'merge', merge);
      expect(echo.text).toContain(encoded);
      await expect(live.client.patch(Secret, web, { merge } as never)).rejects.toMatchObject({
        issues: [{ path: 'immutable' }],
      });

      // Types that are newer than the cluster let a patch through that the server cannot decode.
      const newer = { ...Secret, schema: { ...Secret.schema, open: true } };
      const stringData = { token: 'sent-password' };
      for (const patch of [
        { merge: { extra: 1, stringData } },
        { strategic: { extra: 1, stringData } },
        {
          json: Object.entries({ extra: 1, stringData }).map(([name, value]) => ({
            op: 'add',
            path: `/${name}`,
            value,
          })),
        },
      ]) {
        const error = await live.client.patch(newer, web, patch as never).catch((error) => error);
        expect(error).toMatchObject({
          code: 422,
          message: expect.stringContaining('unknown field'),
        });
        expect(inspect(error, { depth: null })).not.toMatch(new RegExp(`${encoded}|-password`));
      }
    });
  });

  test('a field of a custom resource arrives through apply, merge and JSON Patch', async () => {
    const { Widget } = widgets;
    const size = async () => (await live.other.get(Widget, widget)).spec;
    await live.client.apply(Widget, { metadata: widget, spec: { size: 2 } });
    expect(await size()).toEqual({ size: 2 });
    await live.client.patch(Widget, widget, { merge: { spec: { size: 3 } } });
    expect(await size()).toEqual({ size: 3 });
    await live.client.patch(Widget, widget, {
      json: [{ op: 'replace', path: '/spec/size', value: 4 }],
    });
    expect(await size()).toEqual({ size: 4 });
  });

  test('a plain patch is one strict request with its own content type and body', async () => {
    const strategic = inPod({ containers: [{ name: 'proxy', image: 'proxy:2' }] });
    const patched = await live.client.patch(
      Deployment,
      web,
      { strategic },
      { dryRun: true, fieldManager: 'other' },
    );
    expect(patched.spec!.template.spec!.containers.map(({ image }) => image)).toEqual([
      'app:1',
      'proxy:2',
    ]);
    expect(live.requests).toMatchObject([
      {
        contentType: 'application/strategic-merge-patch+json',
        query: { fieldValidation: 'Strict', dryRun: 'All', fieldManager: 'other' },
        body: strategic,
      },
    ]);
  });

  test('a patch is sent as it was at the call', async () => {
    const merge = { spec: { replicas: 3 } };
    const patching = live.client.patch(Deployment, web, { merge }, { dryRun: true });
    merge.spec.replicas = 9;
    expect((await patching).spec!.replicas).toBe(3);
  });

  test('subresources take each form', async () => {
    const { client } = live;
    const status = await client.patch(
      Deployment,
      web,
      { strategic: { status: { replicas: 2 } } },
      { subresource: 'status' },
    );
    expect(status.status!.replicas).toBe(2);
    const scale = { subresource: 'scale' } as const;
    expect(
      (await client.patch(Deployment, web, { merge: { spec: { replicas: 4 } } }, scale)).spec,
    ).toEqual({ replicas: 4 });
    await client.patch(
      Deployment,
      web,
      { json: (p) => [p.replace((s) => s.spec.replicas, 5)] },
      scale,
    );
    expect((await client.get(Deployment, web)).spec!.replicas).toBe(5);

    await client.create(Pod, {
      metadata: web,
      spec: { containers: [{ name: 'app', image: 'app' }] },
    });
    const spec = { ephemeralContainers: [{ name: 'debug', image: 'shell' }] };
    const debugged = await client.patch(
      Pod,
      web,
      { strategic: { spec } },
      { subresource: 'ephemeralcontainers' },
    );
    expect(debugged.spec).toMatchObject(spec);
  });

  test.each([
    [Deployment, undefined, { merge: { status: { replicas: 1 } } }, 'status.replicas'],
    [Deployment, undefined, { json: [{ op: 'remove', path: '/status' }] }, 'status'],
    [Deployment, undefined, { merge: { metadata: { generation: 9 } } }, 'metadata.generation'],
    [Deployment, 'status', { strategic: { spec: { replicas: 1 } } }, 'spec.replicas'],
    [Deployment, 'status', { merge: { metadata: { labels: { a: 'b' } } } }, 'metadata.labels.a'],
    [Deployment, 'scale', { merge: { status: { replicas: 1 } } }, 'status.replicas'],
    [Deployment, 'scale', { merge: { spec: { paused: true } } }, 'spec.paused'],
    [Namespace, undefined, { merge: { spec: { finalizers: null } } }, 'spec.finalizers'],
    [
      Pod,
      'resize',
      { strategic: { spec: { containers: [{ name: 'a', image: 'b' }] } } },
      'spec.containers.image',
    ],
  ])('what the endpoint would ignore is refused: %$', async (kind, subresource, patch, path) => {
    const refused = live.client.patch(kind as never, web, patch as never, { subresource } as never);
    await expect(refused).rejects.toMatchObject({
      issues: expect.arrayContaining([expect.objectContaining({ path })]),
    });
    expect(methods()).toEqual([]);
  });

  describe('where the server would get a strategic patch wrong', () => {
    const udp = { spec: { ports: [{ name: 'udp', port: 53, protocol: 'UDP' as const }] } };

    test('port 53 over UDP does not overwrite TCP', async () => {
      const ref = { name: 'dns' };
      await live.other.create(Service, dnsService('dns', 'TCP'));
      await expect(live.client.patch(Service, ref, { strategic: udp })).rejects.toThrow(
        /\[port=53,protocol=TCP\]/,
      );
      const mergeKeys = { 'spec.ports': ['port', 'protocol'] };
      const { spec } = await live.client.patch(Service, ref, { strategic: udp }, { mergeKeys });
      expect(spec!.ports!.map(({ protocol }) => protocol)).toEqual(['UDP', 'TCP']);
    });

    test('nor a TCP port that arrives between the read and the write', async () => {
      const ref = { name: 'race' };
      await live.other.create(Service, {
        metadata: ref,
        spec: { ports: [{ name: 'http', port: 80 }] },
      });
      live.beforeWrite = () =>
        live.other.patch(Service, ref, { merge: { spec: dnsService('', 'TCP').spec! } });
      await expect(live.client.patch(Service, ref, { strategic: udp })).rejects.toThrow(
        ValidationError,
      );
      expect(methods()).toEqual(['GET', 'PATCH', 'GET']);
    });

    test('a repeated variable is not half changed', async () => {
      const env = [
        { name: 'A', value: '1' },
        { name: 'A', value: '2' },
      ];
      await live.other.create(
        Deployment,
        deployment('repeats', [{ name: 'app', image: 'app', env }]),
      );
      const strategic = inPod({ containers: [{ name: 'app', env: [{ name: 'A', value: '3' }] }] });
      await expect(
        live.client.patch(Deployment, { name: 'repeats' }, { strategic }),
      ).rejects.toThrow(/containers\[name=app\]\.env\[name=A\]: .*several/);
    });

    test('$patch: replace sets a map that is absent, and null sets nothing in a new item', async () => {
      const container = { name: 'new', image: 'new', resources: { limits: { cpu: null } } };
      const strategic = inPod({
        containers: [container],
        nodeSelector: { $patch: 'replace', zone: 'a' },
      });
      const server = await raw(
        `/apis/apps/v1/namespaces/${live.namespace}/deployments/web`,
        'strategic',
        strategic,
      );
      expect(server.json.spec.template.spec).not.toHaveProperty('nodeSelector');
      expect(server.json.spec.template.spec.containers[0].resources).toEqual({
        limits: { cpu: '0' },
      });
      const { spec } = await live.client.patch(Deployment, web, { strategic }, { dryRun: true });
      expect(spec!.template.spec!.nodeSelector).toEqual({ zone: 'a' });
      expect(spec!.template.spec!.containers[0]!.resources).toEqual({});
    });
  });

  test("the caller's own resourceVersion is a precondition, and is not retried", async () => {
    const { metadata } = await live.other.create(ConfigMap, { metadata: web });
    await live.other.patch(ConfigMap, web, { merge: { data: { a: '1' } } });
    const strategic = {
      metadata: { resourceVersion: metadata.resourceVersion },
      data: { $patch: 'delete' as const },
    };
    await expect(live.client.patch(ConfigMap, web, { strategic })).rejects.toMatchObject({
      code: 409,
    });
    expect(methods()).toEqual(['GET', 'PATCH']);
  });
});
