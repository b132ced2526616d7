// Compiled, never run. Each `@ts-expect-error` is a mistake that the types must catch.
import { type Client, conditionFor, extract } from 'kube-apply';
import { ApplyStatefulSet, StatefulSet } from 'kube-apply/v1.34/apps/v1';
import { ApplyConfigMap, ConfigMap, Namespace } from 'kube-apply/v1.34/core/v1';

declare const client: Client;
declare const live: StatefulSet;
declare const configMap: ConfigMap;
const metadata = { name: 'db' };
const set = ApplyStatefulSet('db');

export const applied: StatefulSet = await client.apply(set, { current: live, force: true });
export const uid: string = (await client.applyStatus(StatefulSet, { metadata })).metadata.uid;
await client.apply(extract(StatefulSet, live, 'm').withSpec({ replicas: 1 }));
await client.applyStatus(extract(StatefulSet, live, 'm', { subresource: 'status' }));
await client.applyStatus(
  set.withStatus({ conditions: [conditionFor(live, { type: 'Ready', status: 'True' })] }),
);
await client.setCondition(StatefulSet, live, { type: 'Ready', status: 'True', reason: 'Up' });
await client.diff(set, { subresource: 'status' });

// @ts-expect-error: the kind has no status
await client.applyStatus(ApplyConfigMap('a'));
// @ts-expect-error: the kind has no status
await client.applyStatus(ConfigMap, { metadata });
// @ts-expect-error: the kind has no status
extract(ConfigMap, configMap, 'm', { subresource: 'status' });
// @ts-expect-error: the kind has no status
await client.diff(ApplyConfigMap('a'), { subresource: 'status' });
// @ts-expect-error: the kind has no scale
await client.applyScale(ConfigMap, metadata, 1);
// @ts-expect-error: a misspelt field
await client.applyStatus(StatefulSet, { metadata, status: { replcas: 1 } });
// @ts-expect-error: a misspelt field
await client.diff(StatefulSet, { metadata, spec: { replcas: 1 } });
// @ts-expect-error: a misspelt field
await client.setCondition(StatefulSet, live, { type: 'Ready', status: 'True', reson: 'Up' });
// @ts-expect-error: a namespace on a cluster-scoped kind
await client.apply(Namespace, { metadata: { name: 'a', namespace: 'b' } });
// @ts-expect-error: an object of another kind
await client.apply(set, { current: configMap });
// @ts-expect-error: an object of another kind
extract(StatefulSet, configMap, 'm');
// @ts-expect-error: a kind without a literal
await client.apply(StatefulSet);
