import fc from 'fast-check';

const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, index) => make(index));

function container(name: string, port: number, variables: number) {
  return {
    name,
    image: `registry.example.com/shop/${name}:2.14.1`,
    args: [`--listen=:${port}`, '--log-format=json'],
    ports: [{ name, containerPort: port }],
    env: times(variables, (index) => ({
      name: `${name.toUpperCase()}_SETTING_${index}`,
      value: `value-${index}`,
    })),
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '256Mi' } },
    readinessProbe: { httpGet: { path: '/ready', port }, periodSeconds: 5 },
    volumeMounts: [{ name: 'config', mountPath: `/etc/${name}`, readOnly: true }],
  };
}

/** About 1.5 kB as JSON. */
export function deployment(namespace: string, name = 'web') {
  const labels = { app: name, tier: 'frontend' };
  const containers = [container('app', 8080, 4), container('proxy', 9090, 1)];
  const volumes = [{ name: 'config', configMap: { name } }];
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace, labels },
    spec: {
      replicas: 3,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { serviceAccountName: 'web', containers, volumes } },
    },
  };
}

export function configMap(namespace: string, keys: number, bytesEach: number) {
  const line = 'setting = "some value"\n';
  const value = line.repeat(Math.ceil(bytesEach / line.length)).slice(0, bytesEach);
  const data = Object.fromEntries(times(keys, (index) => [`file-${index}.conf`, value]));
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: `keys-${keys}`, namespace },
    data,
  };
}

const text = { type: 'string' };
const object = (properties: object, required?: string[]) => ({
  type: 'object',
  properties,
  required,
});
const rule = object(
  {
    name: text,
    expr: text,
    for: { type: 'string', pattern: '^[0-9]+[smh]$' },
    labels: { type: 'object', additionalProperties: text },
  },
  ['name'],
);
const rules = {
  type: 'array',
  items: rule,
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': ['name'],
};

export const rulebookCrd = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'rulebooks.bench.example.com' },
  spec: {
    group: 'bench.example.com',
    scope: 'Namespaced',
    names: { kind: 'Rulebook', plural: 'rulebooks' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: object({ spec: object({ rules }) }) },
      },
    ],
  },
};

/** A custom resource of about 160 bytes a rule. */
export function rulebook(namespace: string, count: number) {
  const rules = times(count, (index) => ({
    name: `rule-${index}`,
    expr: `sum(rate(http_requests_total{code=~"5..",job="job-${index}"}[5m])) > ${index}`,
    for: `${index % 30}m`,
    labels: { severity: 'warning', team: `team-${index % 7}` },
  }));
  return {
    apiVersion: 'bench.example.com/v1',
    kind: 'Rulebook',
    metadata: { name: 'rules', namespace },
    spec: { rules },
  };
}

const word = fc.stringMatching(/^[a-z]{4,10}$/);
const workload = fc.record({
  app: word,
  names: fc.uniqueArray(word, { minLength: 1, maxLength: 3 }),
  variables: fc.integer({ min: 0, max: 12 }),
  labels: fc.dictionary(word, word, { maxKeys: 5 }),
  annotations: fc.dictionary(word, fc.lorem({ maxCount: 8 }), { maxKeys: 4 }),
});

/** Running Pods of 50 seeded random workloads, each with its own ids, addresses and node. */
export function pods(namespace: string, count: number) {
  const workloads = fc.sample(workload, { seed: 3, numRuns: 50 });
  return times(count, (index) => {
    const { app, names, variables, labels, annotations } = workloads[index % workloads.length]!;
    const id = (salt: string) => crypto.randomUUID().replaceAll('-', '') + salt;
    const time = new Date(1.7e12 + index * 7000).toISOString().replace('.000', '');
    const podIP = `10.1.${index >> 8}.${index & 255}`;
    const containers = names.map((name, position) => container(name, 8000 + position, variables));
    const token = {
      name: `kube-api-access-${id('').slice(0, 5)}`,
      projected: { sources: [{ serviceAccountToken: { path: 'token' } }] },
    };
    for (const { volumeMounts } of containers)
      volumeMounts.push({ name: token.name, mountPath: '/var/run/token', readOnly: true });
    return {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: `${app}-${index}`, namespace, labels: { ...labels, app }, annotations },
      spec: {
        serviceAccountName: app,
        nodeName: `node-${index % 97}`,
        containers,
        volumes: [{ name: 'config', configMap: { name: app } }, token],
      },
      status: {
        phase: 'Running',
        podIP,
        hostIP: `10.0.0.${index % 97}`,
        startTime: time,
        conditions: ['Initialized', 'Ready', 'ContainersReady', 'PodScheduled'].map((type) => ({
          type,
          status: 'True',
          lastTransitionTime: time,
        })),
        containerStatuses: containers.map(({ name, image }) => ({
          name,
          image,
          imageID: `${image}@sha256:${name.padEnd(64, '0')}`,
          containerID: `containerd://${id(id(''))}`,
          ready: true,
          restartCount: 0,
          state: { running: { startedAt: time } },
        })),
      },
    };
  });
}
