import { ApplyDeployment, Deployment } from 'kube-apply/v1.34/apps/v1';
import { ApplyConfigMap, ApplySecret, ConfigMap } from 'kube-apply/v1.34/core/v1';
import { beforeAll, expect, it } from 'vitest';
import { writeFieldsV1 } from '../../src/fieldpath/field-set.js';
import { fieldSetOf } from '../../src/merge/field-set-of.js';
import { compareResult } from '../../src/ownership/diff.js';
import type { Schema } from '../../src/schema/schema.js';
import { describeCluster } from '../support/cluster.js';
import { deployment, type Spied, useCluster } from './support.js';

it('hides a member of a set in the paths that name it', () => {
  const args: Schema = { type: 'list', listType: 'set' };
  const resource = { ...ConfigMap, schema: { type: 'object', values: args } as Schema };
  const object = (...args: string[]) => {
    const fieldsV1 = writeFieldsV1(fieldSetOf(resource.schema, { args }));
    const managedFields = [{ manager: 'a', operation: 'Apply', fieldsV1 }];
    return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { managedFields }, args };
  };
  const [before, after] = [object('--token', 'hunter1'), object('--token', 'hunter2', '-v')];
  const result = compareResult(resource, { manager: 'a' }, before, after);
  expect(result.claimed).toEqual(['args[=-v]', 'args[=(hidden)]']);
  expect(result.changes).toHaveLength(3);
  expect(JSON.stringify(result)).not.toContain('hunter');
});

describeCluster('diff', () => {
  const cluster = useCluster();
  let client: Spied;
  let other: Spied;
  beforeAll(async () => {
    [client, other] = [await cluster.client('operator'), await cluster.client('other')];
  });
  const web = (...names: string[]) =>
    deployment('web').withSpec({
      template: { spec: { containers: [{ name: 'app', env: names.map((name) => ({ name })) }] } },
    });

  it('lists what would be added, changed, removed, reordered and contested, and writes nothing', async () => {
    await client.apply(web('A', 'B').withLabels({ old: 'x' }));
    const live = await other.apply(ApplyDeployment('web').withSpec({ replicas: 3 }));
    const diff = await client.diff(
      web('B', 'A').withLabels({ 'a.b/c': 'y' }).withSpec({ replicas: 5, paused: false }),
    );
    expect(diff.changes).toContainEqual({
      type: 'change',
      path: 'spec.replicas',
      before: 3,
      after: 5,
    });
    expect(diff.conflicts).toEqual([{ manager: 'other', path: 'spec.replicas' }]);
    expect(diff.released).toEqual(['metadata.labels.old']);
    expect(diff.text.split('\n')).toEqual([
      `Deployment ${cluster.namespace}/web`,
      '- metadata.labels.old: "x"',
      '+ metadata.labels["a.b/c"]: "y"',
      '~ spec.replicas: 3 -> 5',
      '~ spec.template.spec.containers[name=app].env: reordered as [name=B] [name=A]',
      '= spec.paused: claimed',
      '! spec.replicas: owned by "other"',
    ]);
    expect(await client.get(Deployment, { name: 'web' })).toEqual(live);
  });

  it('describes a new object, and is empty once it is applied', async () => {
    const config = ApplyConfigMap('new').withData({ a: 'b' });
    expect(await client.diff(config)).toMatchObject({
      exists: false,
      text: `ConfigMap ${cluster.namespace}/new (new)\n+ data.a: "b"`,
    });
    await client.apply(config);
    const empty = { exists: true, changes: [], conflicts: [], claimed: [], released: [], text: '' };
    expect(await client.diff(ConfigMap, config.build())).toEqual(empty);
  });

  it('still gives the conflicts when force would be refused', async () => {
    await client.apply(deployment('fixed'));
    const diff = await other.diff(ApplyDeployment('fixed').withSpec({ selector: {} }));
    expect(diff.conflicts).toEqual([{ manager: 'operator', path: 'spec.selector' }]);
    expect(diff.refusal).toContain('immutable');
  });

  it('previews a status, and leaves out what others write meanwhile', async () => {
    await client.apply(deployment('busy'));
    const metadata = { name: 'busy' };
    client.before = ({ method }) => {
      if (method !== 'PATCH') return;
      client.before = undefined;
      return other.apply(Deployment, { metadata, spec: { paused: true } });
    };
    const diff = await client.diff(
      Deployment,
      { metadata, status: { replicas: 2 } },
      { subresource: 'status' },
    );
    expect(diff.changes).toEqual([{ type: 'add', path: 'status.replicas', after: 2 }]);
  });

  it('hides the values of a Secret in the data and in the text', async () => {
    const secret = (data: Record<string, string>) =>
      ApplySecret('login')
        .withStringData(data)
        .withAnnotations({ copy: JSON.stringify(data) });
    const created = await client.diff(secret({ a: 'hunter1' }));
    await client.apply(secret({ a: 'hunter1', b: 'hunter2' }));
    const diff = await client.diff(secret({ a: 'hunter3', c: 'hunter4' }));
    expect(diff.text).toContain(
      '~ data.a: (hidden) -> (hidden)\n- data.b: (hidden)\n+ data.c: (hidden)',
    );
    expect(JSON.stringify([created, diff])).not.toMatch(/hunter|aHVudGVy/);
  });

  it('hides likely credentials in other kinds, inside atomic values too', async () => {
    const env = [
      { name: 'DB_PASSWORD', value: 'hunter1' },
      { name: 'MODE', value: 'fast' },
    ];
    const args = ['--db=postgres://me:hunter2@db', '--quiet'];
    const diff = await client.diff(
      deployment('env').withSpec({
        template: { spec: { containers: [{ name: 'app', env, args }] } },
      }),
    );
    expect(JSON.stringify(diff)).not.toContain('hunter');
    expect(diff.text).toContain('env[name=MODE].value: "fast"');
    expect(diff.text).toContain('args: ["(hidden)","--quiet"]');
  });

  it('hides a password late in a value or after its flag, and shows images and Secret names', async () => {
    const config = (version: number) =>
      deployment('late').withSpec({
        template: {
          spec: {
            containers: [
              {
                name: 'app',
                image: `external-secrets:v${version}`,
                args: ['--password', `hunter${version}`],
                env: [{ name: 'DSN', value: `${'a=b;'.repeat(30)}password=hunter${version}` }],
              },
            ],
            volumes: [{ name: 'tls', secret: { secretName: `my-secret-${version}` } }],
          },
        },
      });
    await client.apply(config(1));
    const diff = await client.diff(config(2));
    expect(JSON.stringify(diff)).not.toContain('hunter');
    expect(diff.text).toContain('image: "external-secrets:v1" -> "external-secrets:v2"');
    expect(diff.text).toContain('secretName: "my-secret-1" -> "my-secret-2"');
    expect(diff.text).toContain('args: ["--password","(hidden)"] -> ["--password","(hidden)"]');
  });

  it('cuts long values in the text to where they differ', async () => {
    const long = (middle: string) =>
      ApplyConfigMap('long').withData({ a: 'x'.repeat(5000) + middle + 'y'.repeat(5000) });
    await client.apply(long('old'));
    const { text, changes } = await client.diff(long('new'));
    expect(text).toMatch(/~ data\.a: …x{60}oldy{337}… -> …x{60}newy{337}…$/);
    expect(changes[0]?.after).toHaveLength(10_003);
  });
});
