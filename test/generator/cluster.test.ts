import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { generate, type GenerateOptions } from '../../generator/index.js';
import { type ApiServer, startApiServer } from '../support/api-server.js';
import { describeCluster, installCrd } from '../support/cluster.js';
import { rawRequest } from '../support/raw-request.js';
import { testCrd } from '../support/crd.js';
import { readTree, scratchFolder } from './sources/support.js';

/** What OpenAPI loses or the server rewrites, with no property in alphabetical order. */
const awkward = {
  size: { type: 'integer', nullable: true, default: 3, minimum: 0, exclusiveMinimum: false },
  port: { 'x-kubernetes-int-or-string': true, anyOf: [{ type: 'integer' }, { type: 'string' }] },
  rules: {
    type: 'array',
    'x-kubernetes-list-type': 'map',
    'x-kubernetes-list-map-keys': ['name', 'mode'],
    items: {
      type: 'object',
      required: ['name'],
      properties: {
        name: { type: 'string', pattern: '^(?i)a+$', description: '' },
        mode: { type: 'string', enum: ['b', 'a'], default: 'b' },
      },
    },
  },
  open: {
    type: 'object',
    required: [],
    'x-kubernetes-preserve-unknown-fields': true,
    properties: { z: { type: 'string', nullable: false }, a: { type: 'string' } },
    default: { z: 'last', a: 'first' },
    oneOf: [{ required: ['z', 'a'] }, { required: ['other'] }],
  },
  choice: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true, enum: [{ z: 1, a: 2 }] },
  embedded: {
    type: 'object',
    'x-kubernetes-embedded-resource': true,
    'x-kubernetes-preserve-unknown-fields': true,
  },
};

// An unavailable API would disturb every other test, so these have a server of their own.
describeCluster('generating from a cluster', () => {
  let server: ApiServer;
  beforeAll(async () => {
    server = await startApiServer();
    return server.stop;
  });

  async function output(options: Omit<GenerateOptions, 'out'>) {
    const out = scratchFolder();
    await generate({ out, ...options });
    return readTree(out);
  }

  test('v2 and v3 of one server give the same bytes', async () => {
    const v2 = (await rawRequest(server.access, 'GET', '/openapi/v2')).text;
    const fromV2 = await output({ sources: [scratchFolder({ 'swagger.json': v2 })] });
    const fromV3 = await output({ cluster: { kubeconfigPath: server.kubeconfig } });
    expect(Object.keys(fromV3)).toEqual(Object.keys(fromV2));
    expect(fromV3['apps/v1.ts']).toContain('ApplyStatefulSet');
    for (const path of Object.keys(fromV2)) expect.soft(fromV3[path], path).toBe(fromV2[path]);
  });

  test('a folder of v3 documents gives the same bytes as the cluster', async () => {
    const files: Record<string, string> = {};
    for (const root of ['api/v1', 'apis/batch/v1', 'version']) {
      files[`${root}.json`] = (await rawRequest(server.access, 'GET', `/openapi/v3/${root}`)).text;
    }
    const filter = { groups: ['batch'], kinds: ['CronJob'] };
    const fromFiles = await output({ sources: [scratchFolder(files)], ...filter });
    expect(await output({ cluster: server.access, ...filter })).toEqual(fromFiles);
    expect(fromFiles['core/v1.ts']).toContain('ApplyContainer');
    expect(fromFiles['core/v1.ts']).not.toContain('ApplyServiceSpec');
  });

  test('a CRD gives the same bytes from a file and from the cluster', async () => {
    const crds = ['Widget', 'Gadget'].map((kind) =>
      testCrd({ group: 'same.example.com', kind, spec: awkward }),
    );
    for (const crd of crds) await installCrd(crd, server.access);
    const folder = scratchFolder({ '1.json': crds[0], '2.json': crds[1] });
    const fromFile = await output({ sources: [folder] });
    expect(fromFile['same.example.com/v1.ts']).toContain('ApplyWidget');
    expect(await output({ cluster: server.access, groups: ['same.example.com'] })).toEqual(
      fromFile,
    );
  });

  test('an unavailable API is named, and its module is kept', async () => {
    const group = 'down.example.com';
    const out = join(scratchFolder(), 'kinds');
    await generate({ out, sources: [scratchFolder({ 'crd.json': testCrd({ group }) })] });
    const module = readTree(out)[`${group}/v1.ts`];
    const services = '/apis/apiregistration.k8s.io/v1/apiservices';
    const service = { namespace: 'default', name: 'absent' };
    const spec = { group, version: 'v1', service, groupPriorityMinimum: 1, versionPriority: 1 };
    await rawRequest(server.access, 'POST', services, { metadata: { name: `v1.${group}` }, spec });
    const listing = async () => (await rawRequest(server.access, 'GET', '/apis')).text;
    await expect.poll(listing, { timeout: 30_000 }).toContain(group);

    const warnings: string[] = [];
    const onWarning = (text: string) => warnings.push(text);
    const options = { out, cluster: server.access, kinds: ['Lease'], onWarning };
    expect((await generate(options)).unavailable).toEqual([`${group}/v1`]);
    expect(warnings).toEqual([
      `the cluster lists ${group}/v1, but it is unavailable (HTTP 503)`,
      expect.stringContaining(`keeping ${group}/v1.ts`),
    ]);
    expect(readTree(out)[`${group}/v1.ts`]).toBe(module);
    await expect(generate({ ...options, groups: [group] })).rejects.toThrow('while unavailable');

    await rawRequest(server.access, 'DELETE', `${services}/v1.${group}`);
    await expect.poll(listing, { timeout: 30_000 }).not.toContain(group);
    expect((await generate(options)).changes).toContainEqual({
      path: `${group}/v1.ts`,
      change: 'remove',
    });
  });
});
