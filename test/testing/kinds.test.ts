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

describeCluster('what differs from one built-in kind to the next', () => {
  let namespace: string;
  beforeAll(async () => {
    namespace = await createNamespace();
  });

  it.each(samples)(
    '$kind has a generation, and takes metadata through /status, as on the server',
    async ({ module, kind, sample }) => {
      const [group, version] = module.split('/');
      const resource: Resource = (await import(`../../generated/v1.34/${group}/${version}.ts`))[
        kind
      ];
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
});
