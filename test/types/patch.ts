// Checked by the compiler alone: each `@ts-expect-error` fails the build if its line compiles.
import { type Client, createPatch, patchObject, type Resource, type Scale } from 'kube-apply';
import { CustomResourceDefinition } from 'kube-apply/v1.34/apiextensions.k8s.io/v1';
import { type ApplyDeployment, Deployment } from 'kube-apply/v1.34/apps/v1';
import { ConfigMap, Namespace, Service } from 'kube-apply/v1.34/core/v1';
import { expectTypeOf } from 'vitest';

interface Widget {
  apiVersion: 'example.com/v1';
  kind: 'Widget';
  metadata: { name?: string };
  spec?: { size?: number; port?: number | string; config?: Record<string, unknown> };
}

declare const Widget: Resource<{
  full: Widget;
  apply: Partial<Widget>;
  builder: unknown;
  scope: 'Namespaced';
  supports: { get: true; patch: true; update: true };
}>;
declare const client: Client;
declare const web: Deployment;
declare const config: ApplyDeployment;
declare const crd: CustomResourceDefinition;
const ref = { name: 'web' };

// Merge patches
void client.patch(Deployment, ref, {
  merge: { metadata: { labels: { a: null } }, spec: { replicas: null } },
});
void client.patch(Deployment, ref, {
  merge: { spec: { template: { spec: { containers: web.spec?.template.spec?.containers } } } },
});
// @ts-expect-error A wrong type.
void client.patch(Deployment, ref, { merge: { spec: { replicas: '1' } } });
// @ts-expect-error A misspelt field.
void client.patch(Deployment, ref, { merge: { spec: { replcas: 1 } } });
// @ts-expect-error An operation is no merge patch.
void client.patch(Deployment, ref, { merge: { op: 'add', path: '/users', value: 'x' } });
// @ts-expect-error Nor is a list of them.
void client.patch(Deployment, ref, { merge: [{ op: 'remove', path: '/spec' }] });
// @ts-expect-error Directives are for strategic patches.
void client.patch(Deployment, ref, { merge: { spec: { $patch: 'replace' } } });
// @ts-expect-error One form at a time.
void client.patch(Deployment, ref, { merge: {}, json: [] });
// @ts-expect-error A cluster-scoped kind takes no namespace.
void client.patch(Namespace, { name: 'a', namespace: 'b' }, { merge: {} });

// Strategic patches
void client.patch(Deployment, ref, {
  strategic: {
    metadata: {
      labels: { $patch: 'replace', a: 'b' },
      '$deleteFromPrimitiveList/finalizers': ['a/b'],
    },
    spec: {
      strategy: { type: 'Recreate', $retainKeys: ['type'] },
      template: {
        spec: {
          '$setElementOrder/containers': [{ name: 'a' }],
          containers: [
            { name: 'a', image: null },
            { name: 'b', $patch: 'delete' },
          ],
          volumes: [{ $patch: 'replace' }],
        },
      },
    },
  },
});
void client.patch(Deployment, ref, { strategic: config });
void client.patch(Deployment, ref, { merge: config });
// @ts-expect-error An item needs its key.
void client.patch(Service, ref, { strategic: { spec: { ports: [{ name: 'dns' }] } } });
// @ts-expect-error No such directive.
void client.patch(Service, ref, { strategic: { spec: { $patch: 'merge' } } });
// @ts-expect-error No such list.
void client.patch(Service, ref, { strategic: { spec: { '$setElementOrder/type': [] } } });
// @ts-expect-error No such field.
void client.patch(Service, ref, { strategic: { spec: { $retainKeys: ['typ'] } } });
// @ts-expect-error A server has no strategic merge for custom resources.
void client.patch(Widget, ref, { strategic: { spec: { size: 1 } } });
// @ts-expect-error Not even an empty one.
void client.patch(Widget, ref, { strategic: {} });

// JSON Patch
void client.patch(Deployment, ref, {
  json: (p) => [
    p.add((d) => d.metadata.labels['app.kubernetes.io/name'], 'web'),
    p.replace((d) => d.spec.template.spec.containers.byKey({ name: 'a' }).image, 'a:2'),
    p.replace((d) => d.spec.strategy.type, 'Recreate'),
    p.replace((d) => d.spec.paused, true),
    p.add((d) => d.spec.strategy.rollingUpdate.maxSurge, '10%'),
    p.append((d) => d.spec.template.spec.containers.at(0).env, { name: 'A' }),
    p.remove((d) => d.metadata.finalizers.byValue('a/b')),
    p.copy(
      (d) => d.metadata.labels,
      (d) => d.spec.template.metadata.labels,
    ),
    { op: 'remove', path: '/spec/paused' },
    // @ts-expect-error A wrong type.
    p.replace((d) => d.spec.replicas, '1'),
    // @ts-expect-error A misspelt field.
    p.remove((d) => d.spec.replcas),
    // @ts-expect-error Not in the enum.
    p.replace((d) => d.spec.strategy.type, 'Slowly'),
    // @ts-expect-error A misspelt key.
    p.remove((d) => d.spec.template.spec.containers.byKey({ nam: 'a' })),
    // @ts-expect-error A whole item has its required fields.
    p.append((d) => d.spec.template.spec.containers, { image: 'a' }),
    p.move(
      // @ts-expect-error The two places differ in type.
      (d) => d.metadata.name,
      (d) => d.spec.replicas,
    ),
    // @ts-expect-error A path is not a value.
    p.remove(() => 'spec'),
  ],
});
void client.patch(Widget, ref, { json: (p) => [p.add((w) => w.spec.config.any?.depth, 1)] });
// @ts-expect-error `add` needs a value.
void client.patch(Widget, ref, { json: [{ op: 'add', path: '/spec' }] });
// @ts-expect-error An object is no JSON Patch.
void client.patch(Widget, ref, { json: { spec: { size: 1 } } });

// Subresources
const scaled = client.patch(
  Deployment,
  ref,
  { json: (p) => [p.add((s) => s.spec.replicas, 1)] },
  { subresource: 'scale' },
);
expectTypeOf(scaled).resolves.toEqualTypeOf<Scale>();
expectTypeOf(
  client.patch(Deployment, ref, { merge: {} }, { subresource: 'status' }),
).resolves.toExtend<Deployment>();
// @ts-expect-error A Scale has no such field.
void client.patch(Deployment, ref, { merge: { spec: { paused: true } } }, { subresource: 'scale' });
// @ts-expect-error A ConfigMap has no status.
void client.patch(ConfigMap, ref, { merge: {} }, { subresource: 'status' });

// Offline, and update
expectTypeOf(patchObject(Deployment, web, { merge: {} })).toEqualTypeOf<Deployment>();
expectTypeOf(patchObject(Deployment, config, { merge: {} })).toEqualTypeOf<ApplyDeployment>();
patchObject(Widget, {}, { strategic: { spec: { size: 1 } } });
patchObject(CustomResourceDefinition, crd, {
  strategic: {
    spec: {
      versions: [{ name: 'v1', schema: { openAPIV3Schema: { properties: { a: { 'x-ui': 1 } } } } }],
    },
  },
});
void client.patch(Deployment, ref, createPatch(Deployment, web, web, 'strategic'));
void client.update(Deployment, ref, (current) => patchObject(Deployment, current, { merge: {} }));
// @ts-expect-error The function returns the object.
void client.update(Deployment, ref, () => undefined);
// @ts-expect-error A ConfigMap has no status.
void client.update(ConfigMap, ref, (current) => current, { subresource: 'status' });
