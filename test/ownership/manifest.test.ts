import {
  type Applicable,
  type ApplySetOptions,
  type KubeObject,
  ValidationError,
} from 'kube-apply';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { ConfigMap } from 'kube-apply/v1.34/core/v1';
import { beforeAll, describe, expect, it } from 'vitest';
import { describeCluster, uniqueName } from '../support/cluster.js';
import { hasKubectl, kubectlApply } from './kubectl.js';
import { deployment, rejection, type Spied, useCluster, widgetCrd } from './support.js';

describeCluster('applyManifest', () => {
  const cluster = useCluster();
  let client: Spied;
  beforeAll(async () => void (client = await cluster.client('operator')));
  const configMap = (name: string, data: object = { a: 'b' }, metadata = {}) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, ...metadata },
    data,
  });

  describe.skipIf(!hasKubectl)('beside kubectl apply --server-side', () => {
    it('accepts what kubectl accepts, with the same result', async () => {
      const template = {
        metadata: { creationTimestamp: null, labels: { app: 'scaffold' } },
        spec: { containers: [{ name: 'app', image: 'x', resources: {}, env: null }] },
      };
      const { spec, ...scaffold } = deployment('scaffold').build();
      const {
        metadata: { managedFields, ...exportedMetadata },
        ...exported
      } = await client.apply(deployment('exported'));
      const items = [
        {
          ...scaffold,
          metadata: { name: 'scaffold', creationTimestamp: null },
          spec: { ...spec, strategy: {}, template },
          status: {},
        },
        {
          ...deployment('stale').build(),
          status: { replicas: -3, conditions: [{ type: 'X', status: 'Maybe' }] },
        },
        { ...exported, metadata: exportedMetadata },
        configMap('nulls', { a: null }, { labels: null, annotations: null, namespace: '' }),
        configMap(
          'old',
          {},
          {
            creationTimestamp: '2020-01-01T00:00:00Z',
            generation: 7,
            selfLink: '/x',
            managedFields: null,
            uid: '',
            resourceVersion: '',
          },
        ),
        {
          apiVersion: 'rbac.authorization.k8s.io/v1',
          kind: 'ClusterRole',
          metadata: { name: uniqueName('role'), namespace: 'prod' },
          rules: null,
        },
        {
          apiVersion: 'v1',
          kind: 'Node',
          metadata: { name: uniqueName('node') },
          status: { capacity: { cpu: '2' } },
        },
      ];
      const list = { apiVersion: 'v1', kind: 'List', items };
      const theirs = await kubectlApply(
        list,
        cluster.namespace,
        '--server-side',
        '--validate=false',
        '--dry-run=server',
        '-o',
        'json',
      );
      expect(theirs.stderr).toBe('');
      const ours = await client.applyManifest(list, { dryRun: true });
      const content = ({
        metadata: { uid, creationTimestamp, generation, selfLink, managedFields, ...metadata },
        ...rest
      }: KubeObject & { metadata: { selfLink?: string } }) => ({ metadata, ...rest });
      expect((ours.items as KubeObject[]).map(content)).toEqual(
        JSON.parse(theirs.stdout).items.map(content),
      );
      expect(client.warnings).toEqual([expect.stringMatching(/stale: status is left out/)]);
    });

    it('refuses managedFields, as kubectl does', async () => {
      const live = await client.applyManifest(configMap('managed'));
      expect((await kubectlApply(live, cluster.namespace, '--server-side')).stderr).toContain(
        'managedFields',
      );
      expect((await rejection(client.applyManifest(live))).issues[0].path).toBe(
        'metadata.managedFields',
      );
    });
  });

  it('applies a definition and its object from one List, and follows a change of schema', async () => {
    const crd = widgetCrd();
    const widget = (spec: object) => ({
      apiVersion: `${crd.spec.group}/v1`,
      kind: 'Widget',
      metadata: { name: 'w' },
      spec,
    });
    await client.applyManifest({
      apiVersion: 'v1',
      kind: 'List',
      items: [crd, widget({ size: 1 })],
    });
    client.sent.length = 0;
    await client.applyManifest(widget({ size: 2 }));
    expect(client.sent.map(({ method }) => method)).toEqual(['PATCH']);

    const error = await rejection(client.applyManifest(widget({ colour: 'red' })));
    expect(error.issues[0].path).toBe('spec.colour');
    const { properties: root } = crd.spec.versions[0]!.schema.openAPIV3Schema as {
      properties: { spec: { properties: object } };
    };
    Object.assign(root.spec.properties, { colour: { type: 'string' } });
    await client.applyManifest(crd);
    // The server itself takes a moment to serve the new schema.
    await expect
      .poll(async () => (await client.applyManifest(widget({ colour: 'red' }))).spec, {
        timeout: 20_000,
      })
      .toEqual({ colour: 'red' });
  });

  it('checks a whole List before it writes any of it', async () => {
    const items = [
      { metadata: { name: 'first' } },
      { metadata: { name: 'second' }, data: { a: 1 } },
    ];
    const error = await rejection(
      client.applyManifest({ apiVersion: 'v1', kind: 'ConfigMapList', items }),
    );
    expect(error.message).toMatch(/ConfigMap second: data\.a: expected a string/);
    await expect(client.get(ConfigMap, { name: 'first' })).rejects.toMatchObject({ code: 404 });
  });

  it.each([null, 'kind: Pod', [[]], { kind: 'Pod' }, { apiVersion: 'v1', kind: 'Pod' }])(
    'refuses %j',
    async (manifest) => {
      await expect(client.applyManifest(manifest)).rejects.toThrow(ValidationError);
    },
  );

  const outcomeOf = async (manifest: object, options?: ApplySetOptions) =>
    (await client.applySet([manifest as Applicable], options)).results[0]?.outcome;

  it('tells whether an apply created, configured or changed nothing, in dry runs too', async () => {
    const outcomes = async (manifest: object, fieldManager = 'operator') => [
      await outcomeOf(manifest, { dryRun: true, fieldManager }),
      await outcomeOf(manifest, { fieldManager }),
    ];
    expect(await outcomes(configMap('outcome'))).toEqual(['created', 'created']);
    expect(await outcomes(configMap('outcome'))).toEqual(['unchanged', 'unchanged']);
    expect(await outcomes(configMap('outcome', { a: 'c' }))).toEqual(['configured', 'configured']);
    expect(await outcomes(configMap('outcome', { a: 'c' }), 'second')).toEqual([
      'configured',
      'configured',
    ]);
  });

  it("does not take someone else's write for its own", async () => {
    const manifest = deployment('busy').build();
    await client.applyManifest(manifest);
    const other = await cluster.client('other');
    let replicas = 0;
    client.before = ({ method }) =>
      method === 'PATCH' &&
      other.applyStatus(Deployment, {
        metadata: { name: 'busy' },
        status: { replicas: ++replicas },
      });
    // Without a schema it cannot be skipped.
    expect(await outcomeOf(manifest, { validate: false })).toBe('unchanged');
    expect(replicas).toBe(1);
    const changed = deployment('busy').withSpec({
      template: { spec: { containers: [{ name: 'app', image: 'app:2' }] } },
    });
    expect(await outcomeOf(changed.build())).toBe('configured');
    client.before = undefined;
  });
});
