// Compiled, never run. Each `@ts-expect-error` is a mistake that the types must catch.
import {
  type Client,
  type Configuration,
  extract,
  type NamespacedResource,
  type ResourceWith,
  type Stored,
} from 'kube-apply';
import { ApplyDeployment, Deployment } from 'kube-apply/v1.34/apps/v1';
import { ApplyService, ConfigMap, Node, Pod, type Service } from 'kube-apply/v1.34/core/v1';

declare const client: Client;
const ref = { name: 'web' };

for (const config of [ApplyDeployment('web'), ApplyService('web')]) {
  const stored: Deployment | Service = await client.apply(config);
  await client.apply(config, { current: stored });
  await client.applyStatus(config);
  await client.diff(config);
}

export function applyAny<R extends ResourceWith<'patch'>>(
  config: Configuration<R>,
): Promise<Stored<R>> {
  return client.apply(config);
}

async function remove<R extends NamespacedResource<'get' | 'list' | 'watch' | 'delete'>>(
  kind: R,
  namespace: string,
): Promise<Stored<R> | undefined> {
  const { metadata } = await client.get(kind, { name: 'web', namespace });
  const home: string = metadata.namespace;
  await client.delete(kind, metadata, { preconditions: { uid: metadata.uid } });
  await client.list(kind, { allNamespaces: true });
  return client.informer(kind, { namespace: home }).get({ name: metadata.name, namespace });
}
export const replicas: number | undefined = (await remove(Deployment, 'prod'))?.spec?.replicas;
// @ts-expect-error: a cluster-scoped kind
await remove(Node, 'prod');

const Certificate = await client.resource('cert-manager.io/v1', 'Certificate');
const live = await client.apply(Certificate, { metadata: ref, spec: { dnsNames: ['a'] } });
await client.applyStatus(Certificate, { metadata: ref, status: {} });
await client.apply(extract(Certificate, live, 'm').with({ spec: { isCA: true } }), {
  current: live,
});
await client.create(Certificate, { metadata: ref, spec: {} });
await client.replace(Certificate, live);
await client.patch(Certificate, ref, { merge: { spec: { isCA: true } } });
await client.patch(Certificate, ref, { json: [{ op: 'remove', path: '/spec/isCA' }] });
await client.update(Certificate, ref, (current) => ({ ...current, spec: {} }));
await client.setCondition(Certificate, live, { type: 'Ready', status: 'True', reason: 'Up' });
await client.addFinalizer(Certificate, live, 'example.com/a');
await client.deleteCollection(Certificate, { namespace: 'a', all: true });
export const spec: unknown = client
  .informer(Certificate, { allNamespaces: true })
  .get(live.metadata)?.spec;
export const isServed: boolean = await client.serves(Certificate);

// @ts-expect-error: the kind has no such subresource
await client.evict(ConfigMap, ref);
// @ts-expect-error: the kind has no such subresource
await client.logs(Deployment, ref);
// @ts-expect-error: a misspelt field
await client.evict(Pod, ref, { deleteOptions: { gracePeriod: 1 } });
// @ts-expect-error: a resize cannot change that
await client.resize(Pod, ref, { name: 'app', image: 'app:2' });
// @ts-expect-error: a misspelt field
await client.addEphemeralContainer(Pod, ref, { name: 'debug', imag: 'shell' });
