// What the update of a built-in kind takes and refuses, in kube-apiserver 1.34.

import { equalJson, isList, isObject, type JsonObject } from '../internal/json.js';
import type { Resource } from '../schema/resource.js';
import type { PathIssue } from '../validate/find-issues.js';
import { partOf } from './object-parts.js';

const createdByUpdate = new Set([
  'ClusterRole',
  'ClusterRoleBinding',
  'Endpoints',
  'Event',
  'Lease',
  'LimitRange',
  'Role',
  'RoleBinding',
  'RuntimeClass',
  'Service',
]);

/** Whether a PUT creates an object that does not exist: Go's `AllowCreateOnUpdate`. */
export function isCreatedByUpdate({ custom, kind }: Resource): boolean {
  return !custom && createdByUpdate.has(kind);
}

const versionedUpdates = new Set([
  'CSIDriver',
  'CustomResourceDefinition',
  'Lease',
  'MutatingWebhookConfiguration',
  'PodDisruptionBudget',
  'RuntimeClass',
  'ValidatingAdmissionPolicy',
  'ValidatingAdmissionPolicyBinding',
  'ValidatingWebhookConfiguration',
  'VolumeAttachment',
]);

/** Whether an update must have a resource version: the opposite of `AllowUnconditionalUpdate`. */
export function needsVersion({ custom, kind }: Resource): boolean {
  return custom || versionedUpdates.has(kind);
}

/** Fields that an update may not change. */
interface Fixed {
  /** Dotted paths. */
  readonly fields: readonly string[];
  /** The fake also stores incomplete objects, and an update may complete one. */
  readonly when: (live: JsonObject, next: JsonObject) => unknown;
  /** The names of the fields within them that may change. */
  readonly except?: readonly string[];
}

const specOf = (object: JsonObject): JsonObject => partOf(object, 'spec');
const inSpec = (...names: string[]): string[] => names.map((name) => `spec.${name}`);
const hasSelector = (live: JsonObject): unknown => specOf(live).selector;

const onceSet = (name: string): Fixed => ({
  fields: inSpec(name),
  when: (live) => specOf(live)[name] !== undefined,
});

const sealedData: Fixed = {
  fields: ['immutable', 'data', 'binaryData'],
  when: (live) => live.immutable,
};

const roleRef: Fixed = { fields: ['roleRef'], when: (live) => live.roleRef, except: ['apiGroup'] };

const fixedFields: Readonly<Record<string, readonly Fixed[]>> = {
  ClusterRoleBinding: [roleRef],
  ConfigMap: [sealedData],
  DaemonSet: [onceSet('selector')],
  Deployment: [onceSet('selector')],
  Job: [
    { fields: inSpec('selector', 'completionMode', 'podFailurePolicy'), when: hasSelector },
    { fields: inSpec('template'), when: (live) => hasSelector(live) && !specOf(live).suspend },
    {
      fields: inSpec('completions'),
      when: (live) => hasSelector(live) && specOf(live).completionMode !== 'Indexed',
    },
  ],
  PersistentVolumeClaim: [
    {
      fields: inSpec('accessModes', 'selector', 'volumeMode'),
      when: (live) => specOf(live).accessModes,
    },
    onceSet('storageClassName'),
    onceSet('volumeName'),
  ],
  Pod: [
    {
      fields: ['spec'],
      when: (live) => specOf(live).containers && !specOf(live).schedulingGates,
      except: ['activeDeadlineSeconds', 'image', 'tolerations'],
    },
  ],
  ReplicaSet: [onceSet('selector')],
  RoleBinding: [roleRef],
  Secret: [sealedData, { fields: ['type'], when: (live) => live.type }],
  Service: [
    {
      fields: inSpec('clusterIP'),
      when: (live, next) => specOf(live).clusterIP && specOf(next).type !== 'ExternalName',
    },
  ],
  StatefulSet: [
    {
      fields: inSpec('selector', 'serviceName', 'podManagementPolicy', 'volumeClaimTemplates'),
      when: hasSelector,
    },
  ],
};

function without(names: readonly string[], value: unknown): unknown {
  if (isList(value)) return value.map((item) => without(names, item));
  if (!isObject(value)) return value;
  const kept = Object.entries(value).filter(([name]) => !names.includes(name));
  return Object.fromEntries(kept.map(([name, entry]) => [name, without(names, entry)]));
}

/** The immutable fields of a built-in kind that an update of the main resource changes. */
export function immutableIssues(
  { custom, kind }: Resource,
  live: JsonObject,
  next: JsonObject,
): PathIssue[] {
  const issues: PathIssue[] = [];
  for (const { fields, when, except } of (!custom && fixedFields[kind]) || []) {
    if (!when(live, next)) continue;
    for (const path of fields.map((field) => field.split('.'))) {
      const [before, after] = [live, next].map((object) => {
        const value = path.reduce<unknown>(
          (at, name) => (isObject(at) ? at[name] : undefined),
          object,
        );
        return except ? without(except, value) : value;
      });
      if (!equalJson(before, after)) issues.push({ path, message: 'field is immutable' });
    }
  }
  return issues;
}
