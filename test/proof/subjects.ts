import fc from 'fast-check';
import { Deployment } from 'kube-apply/v1.34/apps/v1';
import { ConfigMap, Secret, Service } from 'kube-apply/v1.34/core/v1';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import type { Resource } from '../../src/schema/resource.js';
import {
  byName,
  byPort,
  type Fields,
  json,
  keyedList,
  listOf,
  mapOf,
  oddName,
  oneOf,
  orNull,
  some,
  type Values,
  word,
} from './values.js';
import { widgetCrd } from './widget-crd.js';

/** A kind to try sequences on. */
export interface Subject {
  resource: Resource;
  /** What an object needs to be valid. A manager of its own writes this first. */
  base?: object;
  /** The fields to choose from. A sequence keeps to a few, so that its steps meet. */
  fields: Fields;
  /** Makes the top-level fields of an object from some of `fields`. */
  wrap(chosen: Record<string, unknown>): object;
  status?: Values;
}

const count = oneOf(0, 1, 2);
const name = oneOf('a', 'b', 'c', 'd', 'e');
const pair = some({ a: word, b: word });
const protocol = oneOf('TCP', 'UDP');
const base64 = oneOf('eA==', 'eQ==');
const conditions = (fields: Fields, always: Fields = {}) =>
  keyedList(some(fields, 50, { type: oneOf('A', 'B', 'C'), ...always }), ({ type }) => type);

export function widgetSubject(group: string): Subject {
  const part = some({ value: word }, 50, { id: count });
  const item = some(
    { value: word, tags: keyedList(oddName), parts: keyedList(part, ({ id }) => id) },
    40,
    { name: oneOf('a', 'b', 'c', 'd', '<e.f>') },
  );
  return {
    resource: readCrd(widgetCrd(group))[0]!,
    fields: {
      replicas: count,
      note: word,
      mode: oneOf('auto', 'manual'),
      optional: orNull(word, 2),
      port: oneOf(80, '80', 'http'),
      struct: some({ a: word, b: word, inner: some({ c: word, d: oneOf(7, 8) }) }),
      nullableStruct: orNull(pair, 3),
      defaultedStruct: pair,
      atomicStruct: pair,
      map: mapOf(word, oddName),
      atomicMap: mapOf(word),
      mapOfStructs: mapOf(pair),
      mapOfMaps: mapOf(mapOf(word)),
      mapOfSets: mapOf(keyedList(name)),
      atomicList: listOf(some({ a: word })),
      plainList: listOf(word),
      set: keyedList(oddName),
      numbers: keyedList(oneOf(0, 1, 2, 3, 4)),
      items: keyedList(item, byName),
      ports: keyedList(some({ protocol, name: word }, 50, { port: oneOf(53, 80, 443) }), byPort),
      atomicItems: keyedList(some({ a: word, b: word }, 50, { name }), byName),
      open: some({ known: word, a: json(2), b: json(1) }),
      anything: json(2),
      embedded: some({ metadata: some({ name: word, labels: mapOf(word) }), data: json(1) }, 60, {
        apiVersion: oneOf('v1'),
        kind: oneOf('Thing'),
      }),
    },
    wrap: (spec) => ({ spec }),
    status: some({
      replicas: count,
      phase: word,
      counts: mapOf(count),
      conditions: conditions({ status: word, reason: word }),
    }),
  };
}

const quantities = mapOf(
  oneOf('0.5', '500m', 1, '1000', '1024Mi', '1.5Gi'),
  fc.constantFrom('cpu', 'memory'),
);
const container = some(
  {
    args: listOf(word),
    env: keyedList(some({ value: oneOf('x', 'y', '') }, 70, { name }), byName),
    ports: keyedList(some({ protocol }, 50, { containerPort: oneOf(53, 80) }), byPort),
    resources: some({ requests: quantities }),
    securityContext: some({ runAsUser: count, privileged: fc.boolean() }),
  },
  30,
  { name: oneOf('main', 'b', 'c'), image: oneOf('x:1', 'x:1', 'y:1') },
);
const volume = fc.record({ name, emptyDir: some({ medium: oneOf('Memory') }) });
const podMetadata = { labels: { app: 'proof' } };

export const builtInSubjects: Subject[] = [
  {
    resource: Deployment,
    base: {
      spec: {
        selector: { matchLabels: podMetadata.labels },
        template: { metadata: podMetadata, spec: { containers: [{ name: 'main', image: 'x:1' }] } },
      },
    },
    fields: {
      replicas: count,
      paused: fc.boolean(),
      podLabels: mapOf(word),
      containers: keyedList(container, byName),
      initContainers: keyedList(fc.record({ name: oneOf('i', 'j'), image: oneOf('x:1') }), byName),
      volumes: keyedList(volume, byName),
      nodeSelector: mapOf(word),
      tolerations: listOf(fc.record({ key: word, operator: oneOf('Exists') })),
      affinity: some({ nodeAffinity: some({}) }),
      imagePullSecrets: keyedList(fc.record({ name }), byName),
    },
    wrap: ({ replicas, paused, podLabels: labels, ...pod }) => {
      const spec = Object.keys(pod).length > 0 ? pod : undefined;
      const metadata = labels === undefined ? undefined : { labels };
      return { spec: { replicas, paused, template: (spec ?? metadata) && { metadata, spec } } };
    },
    status: some({
      replicas: count,
      observedGeneration: count,
      conditions: conditions(
        {
          reason: word,
          lastUpdateTime: oneOf('2024-01-01T00:00:00Z', '2024-01-01T01:00:00.5+01:00'),
        },
        { status: oneOf('True', 'False') },
      ),
    }),
  },
  {
    resource: Service,
    base: {
      spec: {
        clusterIP: 'None',
        clusterIPs: ['None'],
        ipFamilies: ['IPv4'],
        ipFamilyPolicy: 'SingleStack',
      },
    },
    fields: {
      selector: mapOf(word),
      publishNotReadyAddresses: fc.boolean(),
      ports: keyedList(
        some({ protocol, targetPort: oneOf(8080, 'http') }, 50, { port: oneOf(53, 80, 443) }).map(
          (port) => ({
            ...port,
            name: `p${byPort(port).replace('/', '-').toLowerCase()}`,
          }),
        ),
        byPort,
      ),
    },
    wrap: (spec) => ({ spec }),
    status: some(
      {
        conditions: conditions(
          {},
          {
            status: oneOf('True', 'False'),
            reason: oneOf('X', 'Y'),
            message: word,
            lastTransitionTime: oneOf('2024-01-01T00:00:00Z'),
          },
        ),
      },
      80,
    ),
  },
  {
    resource: ConfigMap,
    fields: { data: mapOf(orNull(word)), binaryData: mapOf(base64, fc.constantFrom('p', 'q')) },
    wrap: (fields) => fields,
  },
  {
    resource: Secret,
    fields: { data: mapOf(base64), stringData: mapOf(word) },
    wrap: (fields) => fields,
  },
];
