// Compiled, never run. Each `@ts-expect-error` is a mistake that the types must catch.
import type { Client } from 'kube-apply';
import { ApplyStatefulSet, StatefulSet } from 'kube-apply/v1.34/apps/v1';
import {
  ApplyConfigMap,
  ApplyContainer,
  ApplyNamespace,
  ApplyPodSpec,
  ApplyVolume,
  Namespace,
  type Pod,
} from 'kube-apply/v1.34/core/v1';
import type { EndpointSlice } from 'kube-apply/v1.34/discovery.k8s.io/v1';

declare const client: Client;
declare const live: StatefulSet;
declare const pod: Pod;
const set = ApplyStatefulSet('db', 'prod');
const metadata = { name: 'db' };

// @ts-expect-error: a misspelt field
set.withSpec({ replcas: 1 });
// @ts-expect-error: a misspelt field, deep down
set.withSpec({ template: { spec: { containers: [{ name: 'a', imag: 'x' }] } } });
// @ts-expect-error: a misspelt field in a literal
await client.apply(StatefulSet, { metadata, spec: { replcas: 1 } });
// @ts-expect-error: a wrong type
set.withSpec({ replicas: '1' });
// @ts-expect-error: a value that the enum lacks
ApplyContainer('a').withImagePullPolicy('Sometimes');
// @ts-expect-error: a Date is not a time on the wire
set.withStatus({ conditions: [{ type: 'A', lastTransitionTime: new Date() }] });
// @ts-expect-error: null where the server has none
set.withSpec({ replicas: null });
// @ts-expect-error: no such field to unset
set.without('spce');

// @ts-expect-error: an item without its key
ApplyPodSpec().withContainers({ image: 'x' });
// @ts-expect-error: an item without its key, in a literal
set.withSpec({ template: { spec: { containers: [{ image: 'x' }] } } });
// @ts-expect-error: a builder without its key
ApplyContainer();
// @ts-expect-error: the builder of another type
ApplyPodSpec().withContainers(ApplyVolume('a'));
ApplyPodSpec()
  .withImagePullSecrets({})
  .with({ containers: [ApplyContainer('a').build()] });
ApplyContainer('a').withPorts({ containerPort: 80 });

// @ts-expect-error: a fetched object
await client.apply(StatefulSet, live);
// @ts-expect-error: a fetched object, as a configuration
await client.apply(live);
// @ts-expect-error: spread
await client.apply(StatefulSet, { ...live, metadata, spec: { replicas: 1 } });
// @ts-expect-error: cloned
await client.apply(StatefulSet, structuredClone(live));
// @ts-expect-error: its spec
await client.apply(StatefulSet, { metadata, spec: live.spec });
// @ts-expect-error: its spec, spread
await client.apply(StatefulSet, { metadata, spec: { ...live.spec, replicas: 1 } });
// @ts-expect-error: its spec, in a builder
set.withSpec(live.spec);
// @ts-expect-error: its metadata
await client.apply(StatefulSet, { metadata: live.metadata });
// @ts-expect-error: its metadata, in a builder
set.withMetadata(live.metadata);

// Copying a part is a choice, and preconditions are allowed.
set.withSpec({ selector: live.spec?.selector, template: live.spec?.template });
set.withSpec({ template: { spec: pod.spec } });
set.withMetadata({ uid: live.metadata.uid, resourceVersion: live.metadata.resourceVersion });

// @ts-expect-error: a namespace on a cluster-scoped kind
ApplyNamespace('a', 'b');
// @ts-expect-error: the same in a literal
await client.apply(Namespace, { metadata: { name: 'a', namespace: 'b' } });
// @ts-expect-error: the same in a reference
await client.get(Namespace, { name: 'a', namespace: 'b' });
// @ts-expect-error: a kind without status
await client.applyStatus(ApplyConfigMap('a'));

export const applied: StatefulSet = await client.apply(set);
export const data: ApplyStatefulSet = set.build();
export const returnedAsNull: EndpointSlice['endpoints'] = null;
// @ts-expect-error: the full type keeps its required fields
export const partial: StatefulSet['spec'] = { replicas: 1 };
