import { beforeAll, expect, it } from 'vitest';
import type { Resource } from '../../src/schema/resource.js';
import { targetPath } from '../../src/transport/request.js';
import { type Reply, Twins } from '../proof/twins.js';
import { createNamespace, describeCluster, sharedServer } from '../support/cluster.js';
import { kindSamples } from './kind-samples.js';

const samples = Object.entries(kindSamples).flatMap(([module, kinds]) =>
  Object.entries(kinds).map(([kind, sample]) => ({ module, kind, sample })),
);

function traitsOf({ status, json: { metadata = {}, message } }: Reply) {
  const {
    generation,
    labels,
    annotations,
    finalizers,
    ownerReferences,
    managedFields = [],
  } = metadata;
  const owned = managedFields.find(
    ({ manager, subresource }: Record<string, string>) => manager === 'test' && subresource,
  )?.fieldsV1;
  const stored = [
    labels?.k,
    annotations?.k,
    finalizers?.includes('example.com/k') || undefined,
    ownerReferences,
  ];
  return { status, message, generation, stored, owned };
}

async function resourceOf(module: string, kind: string): Promise<Resource> {
  const [group, version] = module.split('/');
  return (await import(`../../generated/v1.34/${group}/${version}.ts`))[kind];
}

/** Changes of a sample that meet its immutable fields. */
const changes: Record<string, object[]> = {
  ClusterRoleBinding: [{ roleRef: { apiGroup: null } }, { roleRef: { name: 'b' } }],
  RoleBinding: [{ roleRef: { apiGroup: 'rbac.authorization.k8s.io' } }, { roleRef: { name: 'b' } }],
  PersistentVolumeClaim: [
    { spec: { storageClassName: 'a', volumeName: 'a' } },
    { spec: { volumeName: 'b' } },
    { spec: { accessModes: ['ReadOnlyMany'] } },
    { spec: { volumeMode: 'Block' } },
    { spec: { storageClassName: 'b' } },
  ],
};

describeCluster('what differs from one built-in kind to the next', () => {
  let namespace: string;
  beforeAll(async () => {
    namespace = await createNamespace();
  });

  it.each(samples)(
    '$kind has a generation, and takes metadata through /status, as on the server',
    async ({ module, kind, sample }) => {
      const resource = await resourceOf(module, kind);
      const twins = new Twins(sharedServer().access, resource);
      const name = `${namespace}-kinds`;
      const target = {
        resource,
        name,
        namespace: resource.scope === 'Cluster' ? undefined : namespace,
      };
      const expectSameTraits = async (fields: object, metadata: object, subresource?: string) => {
        const { request, reply, time } = await twins.toReal({
          method: 'PATCH',
          path: `${targetPath({ ...target, subresource })}?fieldManager=test`,
          headers: { 'content-type': 'application/apply-patch+yaml' },
          body: JSON.stringify({
            apiVersion: resource.apiVersion,
            kind,
            metadata: { name, ...metadata },
            ...fields,
          }),
        });
        expect(traitsOf(await twins.toFake(request, time))).toEqual(traitsOf(reply));
      };

      await expectSameTraits(sample, {});
      if (!resource.subresources.includes('status')) return;
      const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'a', uid: 'a' }];
      await expectSameTraits(
        {},
        {
          labels: { k: 'v' },
          annotations: { k: 'v' },
          finalizers: ['example.com/k'],
          ownerReferences,
        },
        'status',
      );
    },
  );

  it.each(samples)(
    '$kind is updated on the same terms as on the server',
    async ({ module, kind, sample }) => {
      const resource = await resourceOf(module, kind);
      const twins = new Twins(sharedServer().access, resource);
      const name = `${namespace}-updates`;
      const path = targetPath({
        resource,
        name,
        namespace: resource.scope === 'Cluster' ? undefined : namespace,
      });
      const expectSameStatus = async (
        method: 'PATCH' | 'PUT',
        type: string,
        fields: object,
        metadata?: object,
      ) => {
        const { request, reply, time } = await twins.toReal({
          method,
          path: `${path}?fieldManager=test${type.startsWith('apply') ? '&force=true' : ''}`,
          headers: { 'content-type': `application/${type}` },
          body: JSON.stringify({
            apiVersion: resource.apiVersion,
            kind,
            metadata: { name, ...metadata },
            ...fields,
          }),
        });
        expect((await twins.toFake(request, time)).status, reply.json.message).toBe(reply.status);
      };
      await expectSameStatus('PUT', 'json', sample, { uid: 'gone' });
      await expectSameStatus('PUT', 'json', sample, { resourceVersion: '1' });
      await expectSameStatus('PATCH', 'apply-patch+yaml', sample);
      await expectSameStatus('PATCH', 'merge-patch+json', {}, { resourceVersion: null });
      for (const change of changes[kind] ?? [])
        await expectSameStatus('PATCH', 'merge-patch+json', change);
    },
  );
});
