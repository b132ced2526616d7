import fc from 'fast-check';
import { connect, createPatch, patchObject } from 'kube-apply';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { Service } from 'kube-apply/v1.34/core/v1';
import { PodDisruptionBudget } from 'kube-apply/v1.34/policy/v1';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { patchContentTypes } from '../../src/patch/patch-form.js';
import { applyPatchBody } from '../../src/patch/patch-object.js';
import { createNamespace, describeCluster, sharedServer } from '../support/cluster.js';
import { rawRequest, type RawResponse } from '../support/raw-request.js';
import { deployments, strategicPatches } from './arbitraries.js';
import { deepFreeze, deployment, dnsService, inPod } from './samples.js';

/** `KUBE_APPLY_PATCH_OBJECTS=400` makes this a long proof. */
const objects = Number(process.env.KUBE_APPLY_PATCH_OBJECTS ?? 25);
const patchesPerObject = 8;
const seed = 53;
const dryRun = '?dryRun=All&fieldValidation=Strict';

const send = (method: string, path: string, body?: unknown, type?: string) =>
  rawRequest(sharedServer().access, method, path, body, type);

const content = (object: RawResponse['json']) => ({
  ...object,
  metadata: { ...object.metadata, managedFields: undefined },
});

describeCluster('strategic merge against the server', () => {
  let namespace: string;
  beforeAll(async () => {
    namespace = await createNamespace();
  });

  async function create(collection: string, object: object, name: string) {
    const { metadata } = object as Deployment;
    const created = await send('POST', collection, { ...object, metadata: { ...metadata, name } });
    expect(created.status, created.text).toBe(201);
    return { live: deepFreeze(created.json), path: `${collection}/${name}${dryRun}` };
  }

  test(
    'patchObject, client.patch and the server give the same object',
    { timeout: 0 },
    async () => {
      const client = await connect({
        ...sharedServer().access,
        fieldManager: 'test',
        namespace,
        onWarning() {},
      });
      onTestFinished(() => client.close());
      const collection = `/apis/apps/v1/namespaces/${namespace}/deployments`;
      const patches = fc.sample(strategicPatches, { seed, numRuns: objects * patchesPerObject });
      const counts = { agreed: 0, onlyServerFails: 0, invalidResult: 0 };

      for (const [index, object] of fc.sample(deployments, { seed, numRuns: objects }).entries()) {
        const name = `random-${index}`;
        const { live, path } = await create(collection, object, name);
        for (const strategic of patches.splice(0, patchesPerObject).map(deepFreeze)) {
          const story = JSON.stringify({ object, strategic });
          const [offline, server] = await Promise.all([
            // The server fills in the defaults of the offline result.
            send('PUT', path, patchObject(Deployment, live, { strategic })),
            send('PATCH', path, strategic, patchContentTypes.strategic),
          ]);
          if (offline.status !== 200) {
            expect([offline.status, server.status], story).toEqual([422, 422]);
            counts.invalidResult++;
            continue;
          }
          const sent = await client.patch(Deployment, { name }, { strategic }, { dryRun: true });
          expect(content(sent), story).toEqual(content(offline.json));
          if (server.status === 200) {
            expect(content(offline.json), story).toEqual(content(server.json));
            counts.agreed++;
          } else {
            // It takes a directive for a field where the object or item around it is new.
            expect(server.text, story).toMatch(/unknown field \\+"[^"]*\$/);
            counts.onlyServerFails++;
          }
        }
      }
      if (process.env.KUBE_APPLY_PATCH_OBJECTS) console.log(counts);
      expect(counts.agreed).toBeGreaterThan((objects * patchesPerObject) / 2);
    },
  );

  test(
    'the server turns one object into another with each created patch',
    { timeout: 0 },
    async () => {
      const collection = `/apis/apps/v1/namespaces/${namespace}/deployments`;
      const pairs = fc.sample(fc.tuple(deployments, deployments), { seed, numRuns: objects });
      for (const [index, [first, second]] of pairs.entries()) {
        const name = `pair-${index}`;
        const { live, path } = await create(collection, first, name);
        const { labels, finalizers } = second.metadata;
        const next = {
          ...live,
          spec: second.spec,
          metadata: { ...live.metadata, labels, finalizers },
        };
        const wanted = content((await send('PUT', path, next)).json);
        for (const form of ['merge', 'strategic', 'json'] as const) {
          const [body] = Object.values(createPatch(Deployment, live, next, form));
          const patched = await send('PATCH', path, body, patchContentTypes[form]);
          expect(content(patched.json), JSON.stringify(body)).toEqual(wanted);
        }
      }
    },
  );

  test('repeated keys keep their order, live and offline', async () => {
    const env = (host: string) => [
      { name: 'URL', value: 'none' },
      { name: 'HOST', value: host },
      { name: 'URL', value: 'http://$(HOST)' },
    ];
    const ports = (name: string) => [
      { containerPort: 53, protocol: 'TCP' as const },
      { containerPort: 80, protocol: 'TCP' as const, name },
      { containerPort: 53, protocol: 'UDP' as const },
    ];
    const collection = `/apis/apps/v1/namespaces/${namespace}/deployments`;
    const object = deployment('order', [
      { name: 'app', image: 'a', env: env('a'), ports: ports('a') },
    ]);
    const { live } = await create(collection, object, 'order');
    const client = await connect({
      ...sharedServer().access,
      fieldManager: 'test',
      namespace,
      onWarning() {},
    });
    onTestFinished(() => client.close());
    const strategic = inPod({
      containers: [
        {
          name: 'app',
          env: [{ name: 'HOST', value: 'b' }],
          ports: [{ containerPort: 80, name: 'b' }],
        },
      ],
    }) as never;
    const offline = patchObject(Deployment, live as Deployment, { strategic });
    const created = createPatch(Deployment, live, offline, 'strategic');
    const results = [
      offline,
      await client.patch(Deployment, { name: 'order' }, created, { dryRun: true }),
      await client.patch(Deployment, { name: 'order' }, { strategic }),
    ];
    for (const { spec } of results) {
      expect(spec?.template.spec?.containers).toMatchObject([{ env: env('b'), ports: ports('b') }]);
    }
  });

  test('a selector with the strategy replace is replaced', async () => {
    const budget = { spec: { selector: { matchLabels: { a: '1' } } } };
    const collection = `/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets`;
    const { live, path } = await create(collection, budget, 'budget');
    const strategic = { spec: { selector: { matchLabels: { b: '2' } } } };
    const server = await send('PATCH', path, strategic, patchContentTypes.strategic);
    expect(server.json.spec).toEqual(strategic.spec);
    expect(patchObject(PodDisruptionBudget, live, { strategic }).spec).toEqual(strategic.spec);
  });

  test.each([
    ['confused', [{ port: 53, name: 'other', protocol: 'SCTP' }]],
    ['deleted together', [{ port: 53, $patch: 'delete' }]],
    ['drawn together', [{ port: 81, name: 'new', protocol: 'TCP', targetPort: 81 }]],
  ])('without the checks, repeated keys are %s as on the server', async (name, ports) => {
    const service = dnsService('dns', 'TCP', 'UDP');
    service.spec!.ports!.splice(1, 0, { name: 'http', port: 80 });
    const collection = `/api/v1/namespaces/${namespace}/services`;
    const { live, path } = await create(collection, service, name.replace(' ', '-'));
    const server = await send('PATCH', path, { spec: { ports } }, patchContentTypes.strategic);
    const offline = applyPatchBody(Service.schema, live, 'strategic', { spec: { ports } });
    expect((offline as Service).spec).toEqual(server.json.spec);
  });
});
