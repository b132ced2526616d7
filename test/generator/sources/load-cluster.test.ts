import { expect, test } from 'vitest';
import { loadCluster } from '../../../generator/sources/load-cluster.js';
import { describeCluster, installCrd, sharedServer, uniqueName } from '../../support/cluster.js';
import { rawRequest } from '../../support/raw-request.js';
import { testCrd } from '../../support/crd.js';
import { observedSession, refuse } from '../../support/observed-session.js';

async function load(groups: string[], intercept?: Parameters<typeof observedSession>[1]) {
  const { session, paths } = await observedSession(sharedServer().access, intercept);
  const warnings: string[] = [];
  const model = await loadCluster(session, { groups, warn: (text) => warnings.push(text) });
  return { ...model, paths, warnings };
}

describeCluster('loadCluster', () => {
  test('reads only the OpenAPI of the groups asked for', async () => {
    const { resources, paths } = await load(['batch']);
    expect(resources.map(({ kind }) => kind).sort()).toEqual(['CronJob', 'Job']);
    expect(paths.filter((path) => path.startsWith('/openapi'))).toEqual([
      '/openapi/v3/apis/batch/v1',
    ]);
  });

  test('without v3, reads v2, but custom kinds from their CRDs', async () => {
    const group = `${uniqueName('sources')}.example.com`;
    await installCrd(testCrd({ group, spec: { size: { type: 'integer', nullable: true } } }));
    const { resources, unavailable } = await load(['batch', group], (path) =>
      path.startsWith('/openapi/v3') ? refuse(404) : undefined,
    );
    const widgets = resources.filter(({ apiVersion }) => apiVersion === `${group}/v1`);
    const sizes = widgets.map(({ schema }) => schema.fields!().get('spec')!.fields!().get('size'));
    expect(sizes).toMatchObject([{ type: 'integer', nullable: true }]);
    expect(resources.map(({ kind }) => kind)).toContain('CronJob');
    expect(unavailable).toEqual([]);
  });

  test('says so when the user may not list CRDs', async () => {
    const { resources, warnings } = await load(['batch'], (path) =>
      path.endsWith('/customresourcedefinitions') ? refuse(403) : undefined,
    );
    expect(resources).toHaveLength(2);
    expect(warnings).toEqual([expect.stringContaining('may not list CRDs')]);
  });

  test('names an API that answers but is in neither OpenAPI', async () => {
    const { unavailable, warnings } = await load(['batch', 'policy'], (path) => {
      if (path === '/openapi/v2') return { status: 200, body: { swagger: '2.0' } };
      return path === '/openapi/v3/apis/policy/v1' ? refuse(503) : undefined;
    });
    expect(unavailable).toEqual(['policy/v1']);
    expect(warnings).toEqual([expect.stringMatching(/policy\/v1.*publishes no schema/)]);
  });

  test("a later API's own copy of a shared type does not replace the core one", async () => {
    const path = '/openapi/v3/apis/policy/v1';
    const body = (await rawRequest(sharedServer().access, 'GET', path)).text.replaceAll(
      '"finalizers"',
      '"older"',
    );
    const { resources } = await load(['core', 'policy'], (asked) =>
      asked === path ? { status: 200, body: JSON.parse(body) } : undefined,
    );
    const pod = resources.find(({ kind }) => kind === 'Pod')!;
    expect([...pod.schema.fields!().get('metadata')!.fields!().keys()]).toContain('finalizers');
  });

  test('a refusal names the cluster and the cause', async () => {
    await expect(load([], () => refuse(401))).rejects.toThrow('the cluster: refused with 401');
  });
});
