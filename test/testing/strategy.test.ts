// What each kind's endpoints store, sent as raw requests to the fake and to a real server.

import { execFileSync } from 'node:child_process';
import { DaemonSet, Deployment, ReplicaSet, StatefulSet } from 'kube-apply/v1.34/apps/v1';
import { TokenReview } from 'kube-apply/v1.34/authentication.k8s.io/v1';
import { Job } from 'kube-apply/v1.34/batch/v1';
import { CertificateSigningRequest } from 'kube-apply/v1.34/certificates.k8s.io/v1';
import {
  ConfigMap,
  Namespace,
  Pod,
  Secret,
  Service,
  ServiceAccount,
} from 'kube-apply/v1.34/core/v1';
import { PodDisruptionBudget } from 'kube-apply/v1.34/policy/v1';
import { expect, it } from 'vitest';
import type { Resource } from '../../src/schema/resource.js';
import { FakeServer } from '../../src/testing/server.js';
import { FakeTransport } from '../../src/testing/transport.js';
import { targetPath } from '../../src/transport/request.js';
import { expectSame } from '../proof/expect-same.js';
import type { Json } from '../proof/twins.js';
import { createNamespace, describeCluster, sharedServer, uniqueName } from '../support/cluster.js';
import { tempFiles } from '../support/mock-server.js';
import { rawRequest } from '../support/raw-request.js';
import { kindSamples } from './kind-samples.js';

const kinds = [
  CertificateSigningRequest,
  ConfigMap,
  DaemonSet,
  Deployment,
  Job,
  Namespace,
  Pod,
  ReplicaSet,
  Secret,
  Service,
  ServiceAccount,
  StatefulSet,
];
const contentTypes = {
  apply: 'application/apply-patch+yaml',
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
};

/** What each server makes up for itself, of which only the presence is compared. */
const madeUp = /^(.*uid|.*Time|.*Timestamp|nodePort|healthCheckNodePort|token)$/;
/** What admission plugins and authentication add, and the fake does not. */
const added =
  /^(resourceVersion|tolerations|priority|preemptionPolicy|username|groups|extra|time)$/;

function comparable(object: Json) {
  const managedFields = object.metadata?.managedFields?.toSorted((a: Json, b: Json) =>
    `${a.operation}${a.subresource}`.localeCompare(`${b.operation}${b.subresource}`),
  );
  const whole = { ...object, metadata: { ...object.metadata, managedFields } };
  return JSON.parse(JSON.stringify(whole), (name, value) => {
    if (added.test(name) || (object.kind === 'TokenRequest' && /^(uid|managedFields)$/.test(name)))
      return undefined;
    if (name === 'uid' && value === 'admin') return undefined;
    const isAddress = typeof value === 'string' && /^10\.\d+\.\d+\.\d+$/.test(value);
    return value && (madeUp.test(name) || isAddress) && typeof value !== 'object' ? '*' : value;
  });
}

function openFake() {
  const fake = new FakeTransport(new FakeServer([...kinds, PodDisruptionBudget, TokenReview], {}));
  return async (method: Json, path: string, body?: object, contentType = 'application/json') => {
    const headers = { 'content-type': contentType };
    const response = await fake.send({ method, path, headers, body: JSON.stringify(body) })
      .response;
    return { status: response.status, json: JSON.parse(await response.text()) };
  };
}

/** Gives a function that sends one request to both servers, and compares the answers. */
async function openBoth() {
  const [namespace, name, toFake] = [await createNamespace(), uniqueName('a'), openFake()];
  return async (resource: Resource, action: string, fields?: Json, subresource?: string) => {
    const contentType = contentTypes[action as keyof typeof contentTypes];
    const method = contentType ? 'PATCH' : action;
    const path = `${targetPath({
      resource,
      namespace: resource.scope === 'Cluster' ? undefined : namespace,
      name: method === 'POST' && !subresource ? undefined : name,
      subresource,
    })}?fieldManager=test`;
    const type = action === 'apply' && { apiVersion: resource.apiVersion, kind: resource.kind };
    const body = fields && { ...type, ...fields, metadata: { name, ...fields.metadata } };
    const real = await rawRequest(sharedServer().access, method, path, body, contentType);
    const fake = await toFake(method, path, body, contentType);
    expect(fake.status, `${real.text}\n${fake.json.message}`).toBe(real.status);
    if (real.status < 300) expectSame(comparable(fake.json), comparable(real.json));
    else if (real.status === 429) expectSame(fake.json.details, real.json.details);
    return fake;
  };
}

const container = (fields: object = {}) => ({ name: 'a', image: 'a:1', ...fields });
const pod = { metadata: { labels: { app: 'a' } }, spec: { containers: [container()] } };

describeCluster('as on a real server', () => {
  it("a Namespace's spec changes only through finalize", async () => {
    const send = await openBoth();
    const spec = (finalizer: string) => ({ spec: { finalizers: [`example.com/${finalizer}`] } });
    await send(Namespace, 'POST', spec('a'));
    for (const action of ['merge', 'PUT']) {
      const { json } = await send(Namespace, action, spec('b'));
      expect(json.spec.finalizers).toEqual(['example.com/a', 'kubernetes']);
    }
    const { json } = await send(Namespace, 'PUT', spec('c'), 'finalize');
    expect(json.spec.finalizers).toEqual(['example.com/c']);
  });

  it("a signing request's spec is fixed, and only approval approves it", async () => {
    const send = await openBoth();
    const args =
      'req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -subj /CN=a';
    const pem = execFileSync('openssl', args.split(' '), {
      cwd: tempFiles().folder,
      stdio: 'pipe',
    });
    const spec = {
      request: pem.toString('base64'),
      signerName: 'a.com/a',
      usages: ['client auth'],
    };
    const status = { conditions: [{ type: 'Approved', status: 'True' }] };
    await send(CertificateSigningRequest, 'POST', { spec, status });
    await send(CertificateSigningRequest, 'merge', { spec: { signerName: 'a.com/b' }, status });
    await send(CertificateSigningRequest, 'merge', { status }, 'status');
    const { json } = await send(CertificateSigningRequest, 'merge', { status }, 'approval');
    expect(json).toMatchObject({ spec, status });
    const reworded = { conditions: [{ ...status.conditions[0], message: 'other' }] };
    await send(CertificateSigningRequest, 'merge', { status: reworded }, 'status');
    await send(CertificateSigningRequest, 'merge', { status: { conditions: [] } }, 'status');
  });

  it('a Service gets its addresses and ports, keeps them, and loses them with its type', async () => {
    const send = await openBoth();
    const ports = [{ name: 'a', port: 80 }];
    const apply = async (spec: object) =>
      (await send(Service, 'apply', { spec: { ports, ...spec } })).json.spec;
    const { clusterIP } = await apply({});
    const { ports: allocated } = await apply({ type: 'NodePort' });
    const balanced = await apply({ type: 'LoadBalancer', externalTrafficPolicy: 'Local' });
    expect(balanced).toMatchObject({ clusterIP, ports: allocated });
    await apply({ type: 'ClusterIP' });
    expect((await send(Service, 'PUT', { spec: { ports } })).json.spec.clusterIP).toBe(clusterIP);
    await send(Service, 'merge', { spec: { type: 'ExternalName', externalName: 'example.com' } });
  });

  it.each([{}, { selector: { app: 'a' } }])('a headless Service with %j', async (spec) => {
    await (
      await openBoth()
    )(Service, 'POST', { spec: { clusterIP: 'None', ...spec } });
  });

  it.each(['POST', 'apply'])("a Job's selector is generated, on %s", async (action) => {
    const send = await openBoth();
    const template = { ...pod, spec: { ...pod.spec, restartPolicy: 'Never' } };
    await send(Job, action, { spec: { template } });
    await send(Job, 'apply', { spec: { template, suspend: false } });
  });

  const template = (labels: object, fields?: object) => ({
    metadata: { labels: { app: 'a', ...labels } },
    spec: { containers: [container()], ...fields },
  });
  const workload = {
    spec: { selector: { matchLabels: { app: 'a' } }, template: template({ b: 'b' }) },
  };
  const narrowed = { selector: { matchLabels: { b: 'b' } } };
  const claim = (storage: string) => ({
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage } },
  });
  const claims = (storage: string) => ({
    volumeClaimTemplates: [{ metadata: { name: 'a' }, spec: claim(storage) }],
  });
  const job = (fields?: object) => ({
    spec: { template: template({}, { restartPolicy: 'Never' }), ...fields },
  });
  const inSpec = (...specs: object[]) => specs.map((spec) => ({ spec }));
  const data = { a: 'YQ==' };

  // Each row has an object, the patches that are refused, and then those that pass.
  it.each<[string, Resource, object, object[], object[]]>([
    ...[Deployment, DaemonSet, ReplicaSet].map(
      (kind): [string, Resource, object, object[], object[]] => [
        kind.kind,
        kind,
        workload,
        inSpec(narrowed),
        inSpec({ minReadySeconds: 1 }),
      ],
    ),
    [
      'StatefulSet',
      StatefulSet,
      { spec: { ...workload.spec, ...claims('1Gi') } },
      inSpec(narrowed, { serviceName: 'b' }, { podManagementPolicy: 'Parallel' }, claims('2Gi'), {
        volumeClaimTemplates: null,
      }),
      inSpec(claims('1024Mi'), { replicas: 2, revisionHistoryLimit: 1 }),
    ],
    [
      'Job',
      Job,
      job(),
      inSpec(
        { template: template({ b: 'b' }) },
        { completions: 2 },
        { completionMode: 'Indexed' },
        { podFailurePolicy: { rules: [] } },
      ),
      inSpec(
        { parallelism: 2, backoffLimit: 1, suspend: true },
        { template: template({ b: 'b' }) },
      ),
    ],
    [
      'indexed Job',
      Job,
      job({ completionMode: 'Indexed' }),
      [],
      inSpec({ completions: 2, parallelism: 2 }),
    ],
    [
      'Pod',
      Pod,
      pod,
      inSpec(
        { nodeName: 'a' },
        { containers: [container({ args: ['a'] })] },
        { nodeSelector: { a: 'a' } },
      ),
      inSpec({ containers: [container({ image: 'a:2' })], activeDeadlineSeconds: 5 }),
    ],
    [
      'Service',
      Service,
      { spec: { ports: [{ port: 80 }] } },
      inSpec({ clusterIP: 'None' }),
      inSpec({ clusterIP: null, clusterIPs: null }),
    ],
    [
      'ConfigMap',
      ConfigMap,
      { immutable: true, data },
      [{ data: { a: '' } }, { binaryData: { b: '' } }, { immutable: false }],
      [{ data }],
    ],
    [
      'Secret',
      Secret,
      { data },
      [{ type: 'a' }],
      [{ data: { a: 'Yg==\n' }, immutable: true }, { stringData: { a: 'b' } }],
    ],
  ])('a %s keeps its immutable fields', async (_, kind, object, refused, passing) => {
    const send = await openBoth();
    await send(kind, 'POST', object);
    for (const patch of refused) expect((await send(kind, 'merge', patch)).status).toBe(422);
    for (const patch of passing) expect((await send(kind, 'merge', patch)).status).toBe(200);
  });

  it('an owner reference must be whole, and is stored once', async () => {
    const send = await openBoth();
    const owner = { apiVersion: 'example.com/v1', kind: 'A', name: 'a' };
    const owned = (...ownerReferences: object[]) => ({ metadata: { ownerReferences } });
    expect((await send(ConfigMap, 'POST', owned(owner))).status).toBe(422);
    const whole = { ...owner, uid: 'a' };
    for (const action of ['POST', 'PUT', 'merge']) {
      const { json } = await send(ConfigMap, action, owned(whole, whole));
      expect(json.metadata.ownerReferences).toEqual([whole]);
    }
  });

  it('a DaemonSet counts the changes of its template', async () => {
    const send = await openBoth();
    await send(DaemonSet, 'apply', kindSamples['apps/v1']!.DaemonSet);
    await send(DaemonSet, 'merge', { spec: { minReadySeconds: 1 } });
    await send(DaemonSet, 'merge', { spec: { template: { spec: { hostPID: true } } } });
  });

  it.each([{}, { requests: { cpu: 1 } }, { limits: { cpu: 1, memory: '1Gi' } }])(
    'a Pod with the resources %j is pending, in its class',
    async (resources) => {
      await (
        await openBoth()
      )(Pod, 'POST', { spec: { containers: [container({ resources })] } });
    },
  );

  it('a Pod with scheduling gates says so, and cannot be bound', async () => {
    const send = await openBoth();
    await send(Pod, 'POST', { spec: { ...pod.spec, schedulingGates: [{ name: 'a' }] } });
    expect((await send(Pod, 'POST', { target: { name: 'node' } }, 'binding')).status).toBe(409);
  });

  it('a Pod is bound once, resized, and given ephemeral containers', async () => {
    const send = await openBoth();
    const sized = (cpu: number, name = 'a') => ({
      spec: { containers: [container({ name, resources: { requests: { cpu } } })] },
    });
    await send(Pod, 'POST', sized(1));
    const resized = await send(Pod, 'strategic', sized(2), 'resize');
    expect(resized.json.spec.containers[0].resources.requests.cpu).toBe('2');
    expect((await send(Pod, 'strategic', sized(2, 'b'), 'resize')).status).toBe(422);

    const debug = (name: string) => ({ spec: { ephemeralContainers: [container({ name })] } });
    await send(Pod, 'strategic', debug('b'), 'ephemeralcontainers');
    expect((await send(Pod, 'merge', debug('c'), 'ephemeralcontainers')).status).toBe(422);

    const binding = { metadata: { annotations: { k: 'v' } }, target: { name: 'node' } };
    await send(Pod, 'POST', binding, 'binding');
    expect((await send(Pod, 'GET')).json.spec.nodeName).toBe('node');
    expect((await send(Pod, 'POST', binding, 'binding')).status).toBe(409);
  });

  it('an eviction deletes a Pod if its budget allows', async () => {
    const send = await openBoth();
    const evict = async (fields = {}) => {
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', ...fields };
      return (await send(Pod, 'POST', eviction, 'eviction')).status;
    };
    const setBudget = (disruptionsAllowed: number) => {
      const status = { observedGeneration: 1, disruptionsAllowed, desiredHealthy: 1 };
      return send(PodDisruptionBudget, 'merge', { status }, 'status');
    };
    expect(await evict()).toBe(404);
    await send(Pod, 'POST', pod);
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    await send(Pod, 'merge', { status }, 'status');
    await send(PodDisruptionBudget, 'POST', { spec: { selector: { matchLabels: { app: 'a' } } } });
    expect(await evict()).toBe(429);
    await setBudget(0);
    expect(await evict()).toBe(429);
    await setBudget(1);
    expect(await evict({ deleteOptions: { dryRun: ['All'] } })).toBe(201);
    expect(await evict()).toBe(201);
    expect((await send(Pod, 'GET')).status).toBe(404);
  });

  it('a service account gives tokens', async () => {
    const send = await openBoth();
    expect((await send(ServiceAccount, 'POST', {}, 'token')).status).toBe(404);
    await send(ServiceAccount, 'POST', {});
    const short = { spec: { expirationSeconds: 60 } };
    expect((await send(ServiceAccount, 'POST', short, 'token')).status).toBe(422);
    expect((await send(ServiceAccount, 'POST', {}, 'token')).json.status.token).toBeTruthy();
  });
});

it.each([
  ['GET', '/api/v1/namespaces/a/pods/a/log', 405, 'get on the log subresource of Pod'],
  ['DELETE', '/api/v1/namespaces/a/pods/a/status', 405, 'delete on the status subresource of Pod'],
  ['POST', '/apis/authentication.k8s.io/v1/tokenreviews', 405, 'create on TokenReview'],
  ['GET', '/version', 404, '/version'],
])('the fake refuses %s %s', async (method, path, code, what) => {
  const { json } = await openFake()(method, path);
  expect(json).toMatchObject({ code, message: `fakeCluster does not serve ${what}` });
});
