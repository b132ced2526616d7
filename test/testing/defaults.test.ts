// A mutating webhook sees an object once the server has decoded it and filled in its defaults, and
// before validation. So it shows what Go does with every field, even in objects that are not valid.

import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import * as apps from 'kube-apply/v1.34/apps/v1';
import { CronJob, Job } from 'kube-apply/v1.34/batch/v1';
import * as core from 'kube-apply/v1.34/core/v1';
import { PodDisruptionBudget } from 'kube-apply/v1.34/policy/v1';
import { beforeAll, it, vi } from 'vitest';
import type { Resource } from '../../src/schema/resource.js';
import type { Schema } from '../../src/schema/schema.js';
import { readObject } from '../../src/testing/cluster-state.js';
import { FakeServer } from '../../src/testing/server.js';
import { targetPath } from '../../src/transport/request.js';
import { expectSame } from '../proof/expect-same.js';
import type { Json } from '../proof/twins.js';
import { createNamespace, describeCluster, sharedServer } from '../support/cluster.js';
import { certificate } from '../support/mock-server.js';
import { rawRequest } from '../support/raw-request.js';

const zeros = { string: '', boolean: false, integer: 0, 'int-or-string': 0, quantity: '0' };
const others = { string: 'x', boolean: true, integer: 7, 'int-or-string': 'x', quantity: '0.0001' };

/** A value with every struct down to a depth, and with the given scalars. */
function sampleOf(schema: Schema, scalars: Record<string, unknown>, depth: number): unknown {
  if (schema.items) {
    const item = sampleOf(schema.items, scalars, depth);
    return item === undefined ? undefined : [item];
  }
  if (schema.values?.type === 'quantity') return scalars.quantity && { cpu: scalars.quantity };
  if (!schema.fields) return schema.format?.includes('time') ? undefined : scalars[schema.type];
  if (depth === 0) return undefined;
  const fields = [...schema.fields()].filter(([name]) => name !== 'metadata');
  return Object.fromEntries(fields.map(([name, one]) => [name, sampleOf(one, scalars, depth - 1)]));
}

const images = [
  'a',
  'a:latest',
  'a:1',
  'host:5000/a',
  'host:5000/a:1',
  `a@sha256:${'0'.repeat(64)}`,
];
const ports = [{ containerPort: 80 }, { containerPort: 81, hostPort: 82 }];
const resources = { limits: { cpu: 1, memory: '1Gi' }, requests: { cpu: '0.5' } };
const pod = {
  hostNetwork: true,
  serviceAccount: 'old',
  containers: images.map((image, index) => ({ name: `c${index}`, image, ports, resources })),
};
const template = { metadata: { labels: { app: 'a' } }, spec: pod };
const ingress = { loadBalancer: { ingress: [{ ip: '192.0.2.1' }, { hostname: 'a' }] } };

/** The objects whose defaults depend on their other fields. */
const cases: Record<string, object[]> = {
  Pod: [{ spec: pod }, { status: { podIPs: [{ ip: '192.0.2.1' }] } }],
  ReplicationController: [{ spec: { template } }],
  Deployment: [{ spec: { template, strategy: { type: 'Recreate' } } }],
  DaemonSet: [{ spec: { updateStrategy: { type: 'OnDelete' } } }],
  StatefulSet: ['OnDelete', 'RollingUpdate'].map((type) => ({
    spec: { updateStrategy: { type } },
  })),
  Job: [{ template }, { parallelism: 2 }, { completions: 2 }, { backoffLimitPerIndex: 1 }].map(
    (spec) => ({ spec }),
  ),
  Service: [
    { type: 'LoadBalancer', ports: [{ port: 80, targetPort: '' }] },
    { type: 'NodePort', sessionAffinity: 'ClientIP' },
    { type: 'ExternalName' },
    { externalIPs: ['192.0.2.1'] },
  ].map((spec) => ({ spec, status: ingress })),
};

const kinds: Resource[] = [
  ...[core.Pod, core.PodTemplate, core.ReplicationController, core.Service, core.Secret],
  ...[core.PersistentVolumeClaim, Job, CronJob, PodDisruptionBudget],
  ...[apps.DaemonSet, apps.Deployment, apps.ReplicaSet, apps.StatefulSet],
];

/** Takes out what admission plugins add or refuse before any webhook, and what the fake leaves out. */
function comparable({ metadata: { labels, annotations }, ...object }: Json) {
  if (object.spec?.selector === null) delete object.spec.selector;
  if (object.kind === 'Pod') {
    const { tolerations, priority, priorityClassName, preemptionPolicy, ...rest } =
      object.spec ?? {};
    // Defaults that depend on resources of the whole Pod are not modelled.
    const { runtimeClassName, overhead, resources, ...spec } = rest;
    object.spec = spec;
  }
  return JSON.parse(JSON.stringify({ ...object, metadata: { name: 'a', labels, annotations } }));
}

describeCluster("Go's defaults and zero values", () => {
  let namespace: string;
  let admitted: Json;

  async function decodedByServer(resource: Resource, object: object) {
    admitted = undefined;
    const path = `${targetPath({ resource, namespace })}?dryRun=All`;
    const { text } = await rawRequest(sharedServer().access, 'POST', path, object);
    if (!admitted) throw new Error(`The webhook was not called: ${text}`);
    return admitted;
  }

  beforeAll(async () => {
    namespace = await createNamespace();
    const { cert, key } = certificate('webhook');
    const webhook = createServer({ cert, key }, async (incoming, outgoing) => {
      const { request, ...review } = (await json(incoming)) as Json;
      admitted = request.object;
      outgoing.setHeader('content-type', 'application/json');
      outgoing.end(JSON.stringify({ ...review, response: { uid: request.uid, allowed: false } }));
    });
    await once(webhook.listen(0, '127.0.0.1'), 'listening');
    const { access } = sharedServer();
    const path = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations';
    const url = `https://127.0.0.1:${(webhook.address() as AddressInfo).port}`;
    const rule = {
      apiGroups: ['', 'apps', 'batch', 'policy'],
      apiVersions: ['v1'],
      resources: ['*'],
    };
    await rawRequest(access, 'POST', path, {
      metadata: { name: namespace },
      webhooks: [
        {
          name: 'defaults.example.com',
          admissionReviewVersions: ['v1'],
          sideEffects: 'None',
          clientConfig: { url, caBundle: Buffer.from(cert).toString('base64') },
          rules: [{ ...rule, operations: ['CREATE'], scope: 'Namespaced' }],
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        },
      ],
    });
    const probe = () => decodedByServer(core.Secret, { metadata: { name: 'a' } });
    await vi.waitFor(probe, { timeout: 60_000 });
    return async () => {
      await rawRequest(access, 'DELETE', `${path}/${namespace}`);
      webhook.close().closeAllConnections();
    };
  });

  it.each(kinds)('are the same as on the server in every field of $kind', async (resource) => {
    const { apiVersion, kind, schema } = resource;
    const samples = [
      ...Array.from({ length: 12 }, (_, depth) => sampleOf(schema, {}, depth + 1)),
      ...[zeros, others].map((scalars) => sampleOf(schema, scalars, Infinity)),
      ...(cases[kind] ?? []),
    ];
    const { state } = new FakeServer([resource], {});
    for (const sample of samples) {
      const object = comparable({ ...(sample as object), apiVersion, kind, metadata: {} });
      const expected = await decodedByServer(resource, object);
      expectSame(comparable(readObject(state, resource, object)), comparable(expected));
    }
  });
});
