import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { CronJob, Job } from 'kube-apply/v1.34/batch/v1';
import {
  ConfigMap,
  Endpoints,
  Namespace,
  Pod,
  ReplicationController,
  Secret,
  Service,
} from 'kube-apply/v1.34/core/v1';
import { Ingress, NetworkPolicy } from 'kube-apply/v1.34/networking.k8s.io/v1';
import { describe, expect, it } from 'vitest';
import { formatIssue } from '../../src/internal/errors.js';
import { readOpenApi } from '../../src/schema/openapi/read-openapi.js';
import type { Resource } from '../../src/schema/resource.js';
import { fakeCluster } from '../../src/testing/index.js';
import { validate } from '../../src/validate/verdict.js';
import { describeCluster, installCrd, sharedServer, uniqueName } from '../support/cluster.js';
import { rawRequest } from '../support/raw-request.js';
import { kindWith, object } from './cel/rule-kinds.js';
import { dryRun } from './dry-run.js';

const whole = ({ apiVersion, kind }: Resource, rest: object) => ({
  apiVersion,
  kind,
  metadata: { name: 'a' },
  ...rest,
});
const podSpec = (more?: object) => ({ containers: [{ name: 'a', image: 'a', ...more }] });
const template = (labels?: object, more?: object) => ({
  metadata: { labels },
  spec: { ...podSpec(), ...more },
});
const jobSpec = { template: template({ a: 'b' }, { restartPolicy: 'Never' }) };
const owner = (uid: string, more?: object) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  name: 'p',
  uid,
  ...more,
});

const texts = [
  '',
  'a',
  'A',
  '-a',
  'a-',
  'a_b',
  'a.b',
  '.',
  '..',
  '..a',
  '.a',
  'a b',
  'a/b',
  'A/b',
  'a/B',
  '/a',
  'a/',
  'a/b/c',
  'é',
  'a\n',
  '1',
  'a--b',
  'a%',
  ...[15, 16, 52, 53, 63, 64, 253, 254].map((length) => 'a'.repeat(length)),
];
const ports = [-1, 0, 1, 65535, 65536];
const namedPorts = [...ports, '', 'http', '80', 'Http', 'a--b', 'a'.repeat(16)];
const meta = (metadata: object) => ({ metadata: { name: 'a', ...metadata } });
const service = (port: object) => ({ spec: { ports: [{ port: 80, ...port }] } });
const requirements = ['a', 'x'].flatMap((key) => [
  ...['In', 'NotIn'].flatMap((operator) =>
    ['b', 'c'].map((value) => ({ key, operator, values: [value] })),
  ),
  ...['Exists', 'DoesNotExist'].map((operator) => ({ key, operator })),
]);
const selectors = [{ a: 'b' }, { a: 'c' }, { a: 'b', x: 'y' }, { x: '' }];

/** Objects that are right but for one thing, which is sometimes wrong. */
const families: Record<string, [Resource, object[]]> = {
  'label keys': [ConfigMap, texts.map((text) => meta({ labels: { [text]: 'a' } }))],
  'label values': [ConfigMap, [...texts, null].map((a) => meta({ labels: { a } }))],
  annotations: [
    ConfigMap,
    [
      ...texts.map((text) => ({ [text]: text })),
      ...[0, 1].map((over) => ({ a: 'a'.repeat(2 ** 18 - 1 + over) })),
    ].map((annotations) => meta({ annotations })),
  ],
  finalizers: [
    ConfigMap,
    [...[...texts, null].map((text) => [text]), ['orphan'], ['orphan', 'foregroundDeletion']].map(
      (finalizers) => meta({ finalizers }),
    ),
  ],
  owners: [
    ConfigMap,
    [
      { controller: true },
      { controller: false },
      { kind: 'Event' },
      { name: '' },
      { apiVersion: '' },
      { apiVersion: 'a/b/c' },
      { apiVersion: 'a/' },
    ].map((more) =>
      meta({ ownerReferences: [owner('1', { controller: true }), owner('2', more)] }),
    ),
  ],
  generateName: [
    ConfigMap,
    [...texts, 'a.', 'A-'].map((generateName) => ({ metadata: { generateName } })),
  ],
  'Namespace names': [Namespace, texts.map((name) => meta({ name }))],
  'Job names': [Job, texts.map((name) => ({ ...meta({ name }), spec: jobSpec }))],
  'CronJob names': [
    CronJob,
    texts.map((name) => ({
      ...meta({ name }),
      spec: { schedule: '@daily', jobTemplate: { spec: jobSpec } },
    })),
  ],
  'ConfigMap keys': [
    ConfigMap,
    [...texts.map((key) => ({ data: { [key]: '' } })), { data: { a: '' }, binaryData: { a: '' } }],
  ],
  'Secret keys': [Secret, texts.map((key) => ({ stringData: { [key]: '' } }))],
  'container ports': [
    Pod,
    [
      ...ports.flatMap((port) => [{ containerPort: port }, { hostPort: port }]),
      ...texts.map((name) => ({ name })),
    ].map((port) => ({ spec: podSpec({ ports: [{ containerPort: 1, ...port }] }) })),
  ],
  probes: [
    Pod,
    namedPorts
      .flatMap((port) => [
        { livenessProbe: { httpGet: { port } } },
        { lifecycle: { preStop: { tcpSocket: { port } } } },
      ])
      .map((more) => ({ spec: podSpec(more) })),
  ],
  'Service ports': [
    Service,
    [
      ...ports.map((port) => service({ port })),
      ...namedPorts.map((targetPort) => service({ targetPort })),
      ...texts.map((name) => service({ name })),
    ],
  ],
  'Endpoints ports': [
    Endpoints,
    ports.map((port) => ({ subsets: [{ addresses: [{ ip: '10.0.0.1' }], ports: [{ port }] }] })),
  ],
  'policy ports': [
    NetworkPolicy,
    namedPorts.map((port) => ({ spec: { podSelector: {}, ingress: [{ ports: [{ port }] }] } })),
  ],
  'Ingress ports': [
    Ingress,
    [-1, 1, 65536].map((number) => ({
      spec: { defaultBackend: { service: { name: 'a', port: { number } } } },
    })),
  ],
  selectors: [
    Deployment,
    [
      ...selectors.map((matchLabels) => ({ matchLabels })),
      ...requirements.map((one) => ({ matchExpressions: [one] })),
    ].flatMap((selector) =>
      [{ a: 'b' }, undefined].map((labels) => ({ spec: { selector, template: template(labels) } })),
    ),
  ],
  'Job selectors': [
    Job,
    selectors.map((matchLabels) => ({
      spec: { ...jobSpec, manualSelector: true, selector: { matchLabels } },
    })),
  ],
  'plain selectors': [
    ReplicationController,
    [...selectors, undefined].map((selector) => ({
      spec: { selector, template: template({ a: 'b' }) },
    })),
  ],
};

describe('the checks of names, labels and selectors', () => {
  const selecting = (labels: object) =>
    whole(Deployment, {
      spec: { selector: { matchLabels: { app: 'web' } }, template: template(labels) },
    });

  it('let an apply configuration leave a selected label to another manager', () => {
    expect(validate(Deployment, selecting({}))).toEqual([]);
    expect(validate(Deployment, selecting({}), { as: 'full' }).map(formatIssue)).toEqual([
      'spec.template.metadata.labels: the selector needs the label "app"',
    ]);
    expect(validate(Deployment, selecting({ app: 'db' })).map(formatIssue)).toEqual([
      'spec.template.metadata.labels.app: the selector does not match the string "db"',
    ]);
  });

  it('let a Service start with a digit, unless the release is known to be before 1.36', () => {
    const counts = [undefined, '1.36', 'v1.35.2'].map(
      (kubernetesVersion) => validate(Service, meta({ name: '1a' }), { kubernetesVersion }).length,
    );
    expect(counts).toEqual([0, 0, 1]);
  });

  it('check a namespace only where it counts, and nothing of an aggregated API', () => {
    const odd = meta({ namespace: 'A' });
    expect(validate(ConfigMap, odd)).toMatchObject([{ path: 'metadata.namespace' }]);
    expect(validate(Namespace, odd)).toEqual([]);
    expect(
      validate(
        { ...ConfigMap, apiVersion: 'user.example.com/v1' },
        meta({ name: 'system:a', labels: { '?': '' } }),
      ),
    ).toEqual([]);
  });

  it('ask less of a name in an update, which cannot change it', () => {
    const previous = meta({});
    expect(validate(ConfigMap, meta({ generateName: 'A' }), { previous })).toEqual([]);
    expect(validate(ConfigMap, meta({ generateName: 'a/' }), { previous })).toHaveLength(1);
  });

  it('show no value of a Secret', () => {
    expect(validate(Secret, meta({ labels: { a: 'hunter 2' } }))).toMatchObject([
      { message: expect.stringMatching(/got a string$/) },
    ]);
  });

  it('hold in the fake, where a built-in kind may still be incomplete', async () => {
    const cluster = fakeCluster([Deployment, ConfigMap]);
    const client = cluster.client({ fieldManager: 'test' });
    const odd = { name: 'Seeded', labels: { a: '?' } };
    cluster.seed(whole(ConfigMap, { metadata: odd }));
    await client.apply(ConfigMap, { metadata: odd, data: { a: 'b' } });
    await expect(client.apply(ConfigMap, { metadata: { name: 'Bad_Name' } })).rejects.toMatchObject(
      { status: { code: 422 } },
    );
    await expect(client.apply(Deployment, selecting({ app: 'db' }) as never)).rejects.toThrow(
      'the selector does not match',
    );
    await expect(
      client.apply(Deployment, { metadata: { name: 'a' }, spec: { replicas: 1 } }),
    ).resolves.toBeDefined();
  });
});

describeCluster('the checks of names, labels and selectors, beside a real server', () => {
  async function expectAgreement(resource: Resource, objects: object[]) {
    const wrong: string[] = [];
    const verdicts = new Set<boolean>();
    for (const rest of objects) {
      const given = whole(resource, rest);
      const { status, json } = await dryRun(sharedServer().access, resource, given, 'full');
      const [issue] = validate(resource, given, { as: 'full' });
      verdicts.add(status < 300);
      if (status < 300 === !!issue)
        wrong.push(`${JSON.stringify(rest).slice(0, 200)}: ${issue?.message ?? json.message}`);
    }
    expect(wrong).toEqual([]);
    expect(verdicts.size).toBe(2);
  }

  it.each(Object.entries(families))('agree on %s', (_, [resource, objects]) =>
    expectAgreement(resource, objects),
  );

  it('agree on a custom resource, and on one that it embeds', async () => {
    const embedded = {
      type: 'object',
      'x-kubernetes-embedded-resource': true,
      'x-kubernetes-preserve-unknown-fields': true,
    };
    const { crd, Widget } = kindWith(
      object({ spec: { type: 'array', items: embedded } }),
      `${uniqueName('names')}.example.com`,
    );
    await installCrd(crd);
    const holding = (more: object) => ({ spec: [{ apiVersion: 'v1', kind: 'A', ...more }] });
    await expectAgreement(
      Widget,
      texts.flatMap((text) => [
        meta({ name: text }),
        meta({ finalizers: [text] }),
        ...[
          { kind: text },
          { apiVersion: text },
          meta({ name: text }),
          meta({ namespace: text }),
          meta({ labels: { a: text } }),
        ].map(holding),
      ]),
    );
  });

  it("agree on each built-in kind's rule for names and finalizers", async () => {
    const { access } = sharedServer();
    const { resources } = readOpenApi([(await rawRequest(access, 'GET', '/openapi/v2')).json]);
    const stored = resources.filter(
      ({ custom, verbs }) => !custom && verbs.includes('create') && verbs.includes('get'),
    );
    const samples = [
      ...['a', 'a.b', '1a', 'A_b', 'a:b', 'a'.repeat(64)].map((name) => ({ name })),
      { finalizers: ['bare'] },
    ];
    // The names of these follow from their specs, or from more than their syntax.
    const spelled =
      /^(APIService|ClusterTrustBundle|CustomResourceDefinition|IPAddress|Job|StorageVersion)$/;
    const wrong: string[] = [];
    for (const resource of stored) {
      for (const sample of samples.filter(
        (one) => !('name' in one && spelled.test(resource.kind)),
      )) {
        const given = whole(resource, meta(sample));
        const field = `metadata.${Object.keys(sample)[0]}`;
        const { json } = await dryRun(access, resource, given, 'full');
        const theirs =
          json.details?.causes?.some((cause: { field?: string }) =>
            cause.field?.startsWith(field),
          ) ?? false;
        const ours = validate(resource, given, { kubernetesVersion: '1.34' }).some(({ path }) =>
          path.startsWith(field),
        );
        if (ours !== theirs)
          wrong.push(
            `${resource.apiVersion} ${resource.kind} ${JSON.stringify(sample)}: ${ours ? 'refused' : 'missed'} ${json.code}`,
          );
      }
    }
    expect(wrong).toEqual([]);
    expect(stored.length).toBeGreaterThan(40);
  });
});
