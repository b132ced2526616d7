import { isIP } from 'node:net';
import { getEntry, isList, isObject, type JsonObject } from '../internal/json.js';
import { lazy } from '../internal/lazy.js';
import { type Resource, splitApiVersion } from '../schema/resource.js';
import type { Schema } from '../schema/schema.js';
import type { CheckedSchema } from './checks.js';
import {
  annotations,
  checking,
  checkKeys,
  checkName,
  embeddedResource,
  finalizers,
  labels,
  objectMeta,
  type Overlay,
  syntax,
} from './metadata-checks.js';
import {
  dataKey,
  dns1035Label,
  dnsLabel,
  dnsSubdomain,
  type Format,
  pathSegment,
  portName,
  qualifiedName,
} from './names.js';
import { report, reportAt, type Run } from './run.js';
import { mismatch, shorten } from './wording.js';

/** A port's number, or its name where it is a string. To Go, 0 is unset. */
function portCheck(isRequired: boolean): Overlay {
  return checking((value, run) => {
    if (typeof value === 'string') {
      if (portName.test(value) || (value === '' && !isRequired)) return;
      report(
        run,
        mismatch(portName.expected, value, /^\d+$/.test(value) ? 'remove the quotes' : undefined),
      );
    } else if ((value as number) < (isRequired ? 1 : 0) || (value as number) > 65535) {
      report(run, mismatch('a port from 1 to 65535', value));
    }
  });
}

const port = portCheck(true);
const optionalPort = portCheck(false);
const probe: Overlay = { httpGet: { port }, tcpSocket: { port }, grpc: { port } };

const container: Overlay = {
  name: syntax(dnsLabel),
  ports: { containerPort: port, hostPort: optionalPort, name: syntax(portName) },
  livenessProbe: probe,
  readinessProbe: probe,
  startupProbe: probe,
  lifecycle: { postStart: probe, preStop: probe },
};

const podSpec: Overlay = { containers: container, initContainers: container, nodeSelector: labels };
const template: Overlay = { metadata: { labels, annotations }, spec: podSpec };
const labelSelector: Overlay = {
  matchLabels: labels,
  matchExpressions: { key: syntax(qualifiedName) },
};

const asObject = (value: unknown): JsonObject | undefined => (isObject(value) ? value : undefined);

function meets({ operator, values }: JsonObject, label: unknown): boolean {
  const isListed = isList(values) && values.includes(label);
  if (operator === 'In' || operator === 'NotIn') return isListed === (operator === 'In');
  return operator === 'Exists'
    ? label !== undefined
    : operator !== 'DoesNotExist' || label === undefined;
}

function reportUnselected(key: string, label: unknown, run: Run): void {
  const path = ['template', 'metadata', 'labels'];
  if (label !== undefined)
    reportAt(run, [...path, key], (show) => `the selector does not match ${show(label)}`);
  else
    reportAt(run, path, () => `the selector needs the label ${JSON.stringify(shorten(key, 320))}`);
}

/** A selector must match its template. Another manager may supply a label that an apply leaves out. */
function selectsTemplate(selectorOf: (spec: JsonObject) => JsonObject | undefined): Overlay {
  return {
    $: (_, isApply) => (value, run) => {
      const spec = value as JsonObject;
      const selector = selectorOf(spec);
      if (!selector || !isObject(spec.template)) return;
      const own = asObject(asObject(spec.template.metadata)?.labels) ?? {};
      const labelAt = (key: string): unknown =>
        getEntry(own, key) === null ? '' : getEntry(own, key);
      const wanted = asObject(selector.matchLabels);
      for (const key in wanted) {
        if (wanted[key] === own[key] || wanted[key] === undefined) continue;
        const label = labelAt(key);
        if (label === (wanted[key] ?? '') || (isApply && label === undefined)) continue;
        reportUnselected(key, label, run);
      }
      if (!isList(selector.matchExpressions)) return;
      for (const requirement of selector.matchExpressions) {
        if (!isObject(requirement) || typeof requirement.key !== 'string') continue;
        const label = labelAt(requirement.key);
        if (meets(requirement, label) || (isApply && label === undefined)) continue;
        reportUnselected(requirement.key, label, run);
      }
    },
  };
}

const workload: Overlay = {
  spec: {
    ...selectsTemplate((spec) => asObject(spec.selector)),
    selector: labelSelector,
    template,
  },
};

// Unless the selector is manual, the server adds labels of its own to the template.
const jobSelector = selectsTemplate((spec) =>
  spec.manualSelector === true ? asObject(spec.selector) : undefined,
);

const dataKeys = checking((map, run) => checkKeys(map, dataKey, run));

const configMap: Overlay = {
  ...checking((value, run) => {
    const { data, binaryData } = value as JsonObject;
    if (!isObject(data) || !isObject(binaryData)) return;
    for (const [key, bytes] of Object.entries(binaryData)) {
      if (bytes === undefined || getEntry(data, key) === undefined) continue;
      reportAt(run, ['binaryData', key], () => 'the key is in data too');
    }
  }),
  data: dataKeys,
  binaryData: dataKeys,
};

const backend: Overlay = { service: { port: { number: optionalPort, name: syntax(portName) } } };
const peerPorts: Overlay = { ports: { port, endPort: port } };
const webhooks: Overlay = { webhooks: { clientConfig: { service: { port } } } };

function shorterThan(limit: number, why: string): Format {
  return {
    expected: `a DNS subdomain (a-z, 0-9, "-" and ".") of up to ${limit} characters, since ${why}`,
    test: (text) => text.length <= limit && dnsSubdomain.test(text),
  };
}

const jobName = shorterThan(63, 'it becomes a label of the Pods');

/** A name that the object's own fields spell out. */
function spelledBy(first: unknown, second: unknown): Format {
  if (typeof first !== 'string' || typeof second !== 'string') return pathSegment;
  const name = `${first}.${second}`;
  return { expected: JSON.stringify(shorten(name, 320)), test: (text) => text === name };
}

interface KindChecks {
  /** A DNS subdomain by default. It may depend on the `spec`, and on the minor release if known. */
  readonly name?: Format | ((spec: JsonObject, release: number) => Format);
  readonly fields?: Overlay;
  /** A finalizer may lack a domain. */
  readonly bareFinalizers?: boolean;
}

const lax: KindChecks = { name: pathSegment, bareFinalizers: true };
const plain = (...kinds: string[]): Record<string, KindChecks> =>
  Object.fromEntries(kinds.map((kind) => [kind, {}]));
const bare: KindChecks = { bareFinalizers: true };

/** By group and kind. A kind of these groups that is not listed gets what holds for every kind. */
const builtIn = lazy<Record<string, Record<string, KindChecks> | undefined>>(() => ({
  '': {
    ...plain('LimitRange', 'Node', 'PersistentVolume', 'PersistentVolumeClaim'),
    ...plain('ResourceQuota', 'ServiceAccount'),
    ConfigMap: { fields: configMap },
    Endpoints: { fields: { subsets: { ports: { port, name: syntax(dnsLabel) } } } },
    Namespace: { name: dnsLabel, fields: { spec: { finalizers: finalizers(true) } } },
    Pod: { fields: { spec: podSpec } },
    PodTemplate: { fields: { template } },
    ReplicationController: {
      fields: {
        spec: { ...selectsTemplate(({ selector }) => ({ matchLabels: selector })), template },
      },
    },
    Secret: { fields: { data: dataKeys, stringData: dataKeys } },
    Service: {
      name: (_, release) => (release < 36 ? dns1035Label : dnsLabel),
      fields: {
        spec: {
          selector: labels,
          ports: { port, targetPort: optionalPort, nodePort: optionalPort, name: syntax(dnsLabel) },
        },
      },
    },
  },
  'admissionregistration.k8s.io': {
    MutatingAdmissionPolicy: bare,
    MutatingAdmissionPolicyBinding: bare,
    MutatingWebhookConfiguration: { ...bare, fields: webhooks },
    ValidatingAdmissionPolicy: bare,
    ValidatingAdmissionPolicyBinding: bare,
    ValidatingWebhookConfiguration: { ...bare, fields: webhooks },
  },
  'apiextensions.k8s.io': {
    CustomResourceDefinition: {
      ...bare,
      name: (spec) => spelledBy(asObject(spec.names)?.plural, spec.group),
    },
  },
  'apiregistration.k8s.io': {
    APIService: { ...bare, name: ({ version, group }) => spelledBy(version, group) },
  },
  apps: {
    ControllerRevision: {},
    DaemonSet: { fields: workload },
    Deployment: { fields: workload },
    ReplicaSet: { fields: workload },
    StatefulSet: { name: dnsLabel, fields: workload },
  },
  autoscaling: plain('HorizontalPodAutoscaler'),
  batch: {
    CronJob: {
      name: shorterThan(52, 'its Jobs add 11'),
      fields: { spec: { jobTemplate: { spec: { template } } } },
    },
    Job: {
      name: ({ manualSelector }) => (manualSelector === true ? dnsSubdomain : jobName),
      fields: { spec: { ...jobSelector, selector: labelSelector, template } },
    },
  },
  'certificates.k8s.io': {
    CertificateSigningRequest: { name: pathSegment },
    ClusterTrustBundle: { name: pathSegment },
    PodCertificateRequest: {},
  },
  'coordination.k8s.io': { Lease: bare, LeaseCandidate: { ...bare, name: dataKey } },
  'discovery.k8s.io': plain('EndpointSlice'),
  'events.k8s.io': plain('Event'),
  'flowcontrol.apiserver.k8s.io': plain('FlowSchema', 'PriorityLevelConfiguration'),
  'internal.apiserver.k8s.io': { StorageVersion: { name: pathSegment } },
  'networking.k8s.io': {
    ...plain('IngressClass', 'ServiceCIDR'),
    Ingress: {
      fields: { spec: { defaultBackend: backend, rules: { http: { paths: { backend } } } } },
    },
    IPAddress: { name: { expected: 'an IP address', test: (text) => isIP(text) > 0 } },
    NetworkPolicy: {
      fields: { spec: { podSelector: labelSelector, ingress: peerPorts, egress: peerPorts } },
    },
  },
  'node.k8s.io': { RuntimeClass: bare },
  policy: { PodDisruptionBudget: { ...lax, fields: { spec: { selector: labelSelector } } } },
  'rbac.authorization.k8s.io': {
    ClusterRole: { name: pathSegment },
    ClusterRoleBinding: { name: pathSegment },
    Role: { name: pathSegment },
    RoleBinding: { name: pathSegment },
  },
  'resource.k8s.io': plain(
    'DeviceClass',
    'DeviceTaintRule',
    'ResourceClaim',
    'ResourceClaimTemplate',
    'ResourceSlice',
  ),
  'scheduling.k8s.io': plain('PriorityClass'),
  'storage.k8s.io': plain(
    'CSIDriver',
    'CSINode',
    'CSIStorageCapacity',
    'StorageClass',
    'VolumeAttachment',
    'VolumeAttributesClass',
  ),
  'storagemigration.k8s.io': plain('StorageVersionMigration'),
}));

/** Nothing is known of an aggregated API, and reviews are never stored. */
function checksOf({ apiVersion, kind, custom, verbs }: Resource): KindChecks | undefined {
  if (custom) return bare;
  const group = builtIn()[splitApiVersion(apiVersion).group];
  return group && verbs.includes('get') ? (group[kind] ?? lax) : undefined;
}

/** @param findsEmbedded Whether to go on past the overlay's end, as a custom resource may embed objects. */
function overlaid(
  schema: Schema,
  given: Overlay | undefined,
  findsEmbedded: boolean,
): CheckedSchema {
  const overlay = schema.embedded ? embeddedResource : given;
  const { fields, items, values } = schema;
  if (!overlay && !(findsEmbedded && (fields ?? items ?? values))) return schema;
  const { $: check, ...below } = overlay ?? {};
  const field = ([name, each]: [string, Schema]): [string, Schema] => [
    name,
    overlaid(each, getEntry(below, name) as Overlay | undefined, findsEmbedded),
  ];
  return {
    ...schema,
    ...(check && { serverCheck: check }),
    ...(fields && { fields: lazy(() => new Map(Array.from(fields(), field))) }),
    ...(items?.type === 'object' || items?.type === 'list'
      ? { items: overlaid(items, below, findsEmbedded) }
      : {}),
    ...(values && { values: overlaid(values, undefined, findsEmbedded) }),
  };
}

/** A kind, with the checks that the server's code makes of it beyond its schema. */
export interface CheckedKind {
  /** The kind, with a schema that holds the checks of its fields. */
  readonly resource: Resource;
  /** `release` is the minor release, or `Infinity` for the newest. */
  checkName(object: unknown, write: { release: number; isUpdate: boolean }, run: Run): void;
}

function makeCheckedKind(resource: Resource): CheckedKind {
  const checks = checksOf(resource);
  if (!checks) return { resource, checkName: () => undefined };
  const { name = dnsSubdomain, fields, bareFinalizers = false } = checks;
  const metadata: Overlay = {
    ...objectMeta,
    finalizers: finalizers(!bareFinalizers),
    // The server drops the namespace of a cluster-scoped object.
    ...(resource.scope === 'Namespaced' && { namespace: syntax(dnsLabel) }),
  };
  const root = { ...resource.schema, embedded: false };
  return {
    resource: { ...resource, schema: overlaid(root, { ...fields, metadata }, resource.custom) },
    checkName(object, { release, isUpdate }, run) {
      // The server applies a kind's own rule only when it creates an object.
      const rule = isUpdate ? pathSegment : name;
      const format =
        typeof rule === 'function' ? rule(asObject(asObject(object)?.spec) ?? {}, release) : rule;
      checkName(asObject(asObject(object)?.metadata) ?? {}, format, run);
    },
  };
}

const checkedKinds = new WeakMap<Resource, CheckedKind>();

export function checkedKind(resource: Resource): CheckedKind {
  let kind = checkedKinds.get(resource);
  if (!kind) checkedKinds.set(resource, (kind = makeCheckedKind(resource)));
  return kind;
}
