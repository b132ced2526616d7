import { readdirSync, readFileSync } from 'node:fs';
import * as apps from 'kube-apply/v1.34/apps/v1';
import * as core from 'kube-apply/v1.34/core/v1';
import * as requests135 from 'kube-apply/v1.35/certificates.k8s.io/v1beta1';
import * as requests136 from 'kube-apply/v1.36/certificates.k8s.io/v1beta1';
import { beforeAll, expect, test } from 'vitest';
import { emitModules } from '../../generator/emit/emit-modules.js';
import type { ApiModel } from '../../src/schema/openapi/api-model.js';
import { type Correction, corrections } from '../../src/schema/openapi/corrections.js';
import { objectMetaSchema } from '../../src/schema/openapi/object-meta.js';
import { readOpenApi } from '../../src/schema/openapi/read-openapi.js';
import type { SourceSchema } from '../../src/schema/openapi/source-schema.js';
import { apiRoot } from '../../src/schema/resource.js';
import { entrySchema, type Schema } from '../../src/schema/schema.js';
import { describeCluster, sharedServer } from '../support/cluster.js';
import { corpusPath, describeCorpus } from '../support/corpus.js';
import { behaviourOf, textsOf } from '../support/emitted.js';
import { rawRequest } from '../support/raw-request.js';

const fetchJson = async (path: string) =>
  JSON.parse((await rawRequest(sharedServer().access, 'GET', path)).text);

describeCluster('the OpenAPI of a real server', () => {
  let v2: ApiModel;
  let v3: ApiModel;
  const kind = (name: string) => v3.resources.find(({ kind }) => kind === name)!;
  const at = (name: string, path: string) =>
    path
      .split('.')
      .reduce<Schema>(
        (schema, field) => entrySchema(schema.items ?? schema, field)!,
        kind(name).schema,
      );

  beforeAll(async () => {
    const builtIn = (model: ApiModel) => ({
      ...model,
      resources: model.resources.filter((r) => !r.custom),
    });
    const swagger = await fetchJson('/openapi/v2');
    v2 = builtIn(readOpenApi([swagger]));
    const apis = new Set(v2.resources.map(({ apiVersion }) => apiVersion));
    const paths = [...apis].map((api) => `/openapi/v3/${api === 'v1' ? 'api' : 'apis'}/${api}`);
    v3 = readOpenApi(await Promise.all(paths.map(fetchJson)), expect.fail);
  });

  test('v2 and v3 give the same modules', () => {
    const emit = (model: ApiModel) =>
      textsOf(emitModules(model, { importExtension: '.js', warn: expect.fail }).files);
    expect(emit(v2)).toEqual(emit(v3));
  });

  test('kinds have their plural, scope, verbs and subresources', () => {
    expect(kind('Namespace')).toMatchObject({
      scope: 'Cluster',
      subresources: ['finalize', 'status'],
    });
    expect(kind('Endpoints')).toMatchObject({ plural: 'endpoints', scope: 'Namespaced' });
    expect(kind('TokenReview').verbs).toEqual(['create']);
    expect(kind('Pod').subresources).toContain('eviction');
    expect(kind('Pod').subresources).not.toContain('exec');
  });

  test("apply's keys and strategic merge's keys stay apart", () => {
    expect(at('Service', 'spec.ports')).toMatchObject({
      keys: ['port', 'protocol'],
      keyDefaults: { protocol: 'TCP' },
      patchKey: 'port',
    });
    expect(at('Job', 'status.conditions')).toMatchObject({ patchKey: 'type' });
    expect(at('Job', 'status.conditions').listType).toBeUndefined();
  });

  test('what stands beside a reference overrides its target', () => {
    const claimRef = at('PersistentVolume', 'spec.claimRef');
    expect([claimRef.atomic, claimRef.definition?.schema.atomic]).toEqual([undefined, true]);
  });

  test('generated descriptors evaluate to what was read', () => {
    for (const generated of [apps.StatefulSet, core.PersistentVolume, core.Service, core.Secret]) {
      const { schema, ...identity } = kind(generated.kind);
      expect(generated).toMatchObject(identity);
      expect(behaviourOf(generated.schema)).toEqual(behaviourOf(schema));
    }
  });

  test("the library's ObjectMeta is the server's", () => {
    expect(behaviourOf(objectMetaSchema)).toEqual(behaviourOf(at('Pod', 'metadata')));
  });

  test.each([
    ['EndpointSlice', { addressType: 'IPv4' }],
    ['LimitRange', { spec: {} }],
    ['Role', {}],
    ['CSINode', { spec: {} }],
    ['CSINode', { spec: { drivers: [{ name: 'a', nodeID: 'a' }] } }],
    ['ResourceClaim', { spec: { devices: {} } }],
    ['Event', { involvedObject: { namespace: 'default' } }],
    [
      'HorizontalPodAutoscaler',
      { spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'A', name: 'a' }, maxReplicas: 1 } },
    ],
    [
      'Pod',
      {
        spec: { containers: [{ name: 'a', image: 'a' }], volumes: [{ name: 'a', projected: {} }] },
      },
    ],
  ])('each null in a bare %s is one that its type allows', async (name, body) => {
    const { apiVersion, plural, scope, schema } =
      name === 'Event' ? core.Event : v3.resources.findLast(({ kind }) => kind === name)!;
    const path = `/${apiRoot(apiVersion)}${scope === 'Cluster' ? '' : '/namespaces/default'}/${plural}`;
    const sent = { metadata: { name: 'bare' }, ...body };
    const { json } = await rawRequest(sharedServer().access, 'POST', `${path}?dryRun=All`, sent);
    const nulls = (type: Schema, value: unknown): (boolean | undefined)[] => {
      if (value === null) return [type.nullable];
      if (typeof value !== 'object') return [];
      const inner = (key: string) => type.items ?? entrySchema(type, key)!;
      return Object.entries(value).flatMap(([key, entry]) => nulls(inner(key), entry));
    };
    expect(json.kind).toBe(name);
    expect(new Set(nulls(schema, json))).toEqual(new Set([true]));
  });
});

describeCorpus('the published OpenAPI of the bundled releases', () => {
  let definitions: Record<string, SourceSchema>[];
  beforeAll(() => {
    const read = (name: string) => JSON.parse(readFileSync(corpusPath('releases', name), 'utf8'));
    definitions = readdirSync(corpusPath('releases')).map((name) => read(name).definitions);
  });

  test.each(corrections)('the correction to $field is still needed', (correction) => {
    expect(definitions.flatMap((release) => needing(release, correction))).not.toEqual([]);
  });
});

test('a correction for a new release leaves the older ones alone', () => {
  const spec = ({ schema }: { schema: Schema }) => entrySchema(schema, 'spec')!;
  expect(spec(requests135.PodCertificateRequest).required).toContain('pkixPublicKey');
  expect(spec(requests136.PodCertificateRequest).required).not.toContain('stubPKCS10Request');
  expect(entrySchema(spec(requests136.PodCertificateRequest), 'pkixPublicKey')?.nullable).toBe(
    true,
  );
});

/** The published fields that a correction changes. */
function needing(definitions: Record<string, SourceSchema>, { field, truth }: Correction) {
  return Object.entries(definitions).flatMap(([id, { properties = {}, required }]) =>
    Object.entries(properties).filter(([name, published]) => {
      if (!field.test(`${id}.${name}`)) return false;
      if (truth === 'nullable' || truth === 'nullable-values') {
        return !JSON.stringify(published).includes('"nullable":');
      }
      if (truth === 'optional') return required?.includes(name);
      const item = definitions[published.items!.$ref!.split('/').pop()!]!;
      return Object.keys(truth).some((key) => item.properties![key]!.default === undefined);
    }),
  );
}
