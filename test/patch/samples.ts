import type { CustomResourceDefinition } from 'kube-apply/v1.34/apiextensions.k8s.io/v1';
import type { Deployment } from 'kube-apply/v1.34/apps/v1';
import type { Container, Service } from 'kube-apply/v1.34/core/v1';
import { formatIssue, ValidationError } from '../../src/internal/errors.js';
import { readCrd } from '../../src/schema/openapi/read-crd.js';
import { testCrd } from '../support/crd.js';

export function deployment(name = 'web', containers?: Container[]): Deployment {
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: {
      replicas: 1,
      selector: { matchLabels: { app: 'web' } },
      template: {
        metadata: { labels: { app: 'web' } },
        spec: {
          containers: containers ?? [
            { name: 'app', image: 'app:1', args: ['a', 'b'], env: [{ name: 'A', value: '1' }] },
            { name: 'proxy', image: 'proxy:1' },
          ],
        },
      },
    },
  };
}

/** A patch of a Deployment's pod spec. */
export const inPod = <const Spec>(spec: Spec) => ({ spec: { template: { spec } } });

export function dnsService(name: string, ...protocols: ('TCP' | 'UDP')[]): Service {
  const ports = protocols.map((protocol) => ({ name: protocol.toLowerCase(), port: 53, protocol }));
  return { apiVersion: 'v1', kind: 'Service', metadata: { name }, spec: { ports } };
}

/** A CRD with two versions, whose objects keep unknown fields at the root. */
export function widgetCrd(group = 'patch.example.com') {
  const text = { type: 'string' };
  const spec = {
    type: 'object',
    properties: {
      size: { type: 'integer' },
      note: { type: 'string', nullable: true },
      users: { type: 'array', items: text },
      tags: { type: 'array', items: text, 'x-kubernetes-list-type': 'set' },
      config: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
      routes: {
        type: 'array',
        'x-kubernetes-list-type': 'map',
        'x-kubernetes-list-map-keys': ['host', 'port'],
        items: {
          type: 'object',
          required: ['host'],
          properties: { host: text, port: { type: 'integer', default: 80 }, target: text },
        },
      },
    },
  };
  const version = (name: string) => ({
    name,
    served: true,
    storage: name === 'v1',
    subresources: { status: {} },
    schema: {
      openAPIV3Schema: {
        type: 'object',
        'x-kubernetes-preserve-unknown-fields': true,
        properties: { spec, status: { type: 'object', properties: { phase: text } } },
      },
    },
  });
  const { spec: defined, ...rest } = testCrd({ group });
  const crd = { ...rest, spec: { ...defined, versions: [version('v1'), version('v2')] } };
  return JSON.parse(JSON.stringify(crd)) as CustomResourceDefinition;
}

export const widgetKind = (crd = widgetCrd()) => readCrd(crd)[0]!;

/** A patch that gives one version of the Widget CRD one more property. */
export function addProperty(
  version: string,
  name: string,
  schema: Record<string, unknown> = { type: 'string' },
) {
  const openAPIV3Schema = { properties: { spec: { properties: { [name]: schema } } } };
  return { spec: { versions: [{ name: version, schema: { openAPIV3Schema } }] } };
}

/** The names of the properties of `spec`, by version. */
export function specProperties(crd: CustomResourceDefinition) {
  return Object.fromEntries(
    crd.spec.versions.map(({ name, schema }) => [
      name,
      Object.keys(schema?.openAPIV3Schema?.properties?.spec?.properties ?? {}).sort(),
    ]),
  );
}

/** The faults that a call is refused with, one to a line. */
export function refusal(call: () => unknown): string {
  try {
    call();
  } catch (error) {
    if (error instanceof ValidationError) return error.issues.map(formatIssue).join('\n');
    throw error;
  }
  throw new Error('The call was not refused.');
}

export function deepFreeze<Value>(value: Value): Value {
  if (typeof value === 'object' && value !== null) Object.values(value).forEach(deepFreeze);
  return Object.freeze(value);
}
