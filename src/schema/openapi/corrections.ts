import { lazy } from '../../internal/lazy.js';
import type { Schema } from '../schema.js';

/** What the server does with a field, where its published schema says otherwise. */
export interface Correction {
  /** Matches `<definition id>.<field>`. */
  readonly field: RegExp;
  /**
   * `nullable`: it is returned as null when unset, and so need not be sent either.
   * `nullable-values`: the values of its map may be null.
   * `optional`: it is published as required, yet may be left out.
   * An object: the defaults of its list's keys, which OpenAPI v2 does not publish.
   */
  readonly truth: 'nullable' | 'nullable-values' | 'optional' | Readonly<Record<string, unknown>>;
  /** It holds only in releases whose type also has this field. */
  readonly beside?: string;
}

const each = (truth: Correction['truth'], ...fields: string[]): Correction[] =>
  fields.map((field) => {
    const source = field.replaceAll('.', '\\.').replaceAll('*', '\\w*');
    return { field: new RegExp(`^io\\.k8s\\.(.*\\.)?${source}$`), truth };
  });

/** Every correction to the built-in schemas. A test fails when one is no longer needed. */
export const corrections: readonly Correction[] = [
  ...each(
    'nullable',
    'meta.v1.ObjectMeta.creationTimestamp',
    '*Condition.last*Time',
    'core.v1.ContainerState(Running|Terminated).(started|finished)At',
    'core.v1.ContainerImage.names',
    'core.v1.Event.(firstTimestamp|lastTimestamp|eventTime)',
    'core.v1.EventSeries.lastObservedTime',
    'core.v1.LimitRangeSpec.limits',
    'core.v1.ProjectedVolumeSource.sources',
    'core.v1.ScaleIO(Persistent)?VolumeSource.secretRef',
    'apiextensions.v1.CustomResourceDefinitionStatus.(conditions|storedVersions)',
    'authentication.v1.TokenRequestSpec.(audiences|boundObjectRef)',
    'authorization.v1.SubjectRulesReviewStatus.(resourceRules|nonResourceRules)',
    'autoscaling.v2*.HorizontalPodAutoscalerStatus.currentMetrics',
    'batch.v1.PodFailurePolicy.rules',
    'discovery.v1*.EndpointSlice.(endpoints|ports)',
    'events.v1*.Event.(eventTime|deprecated*Timestamp)',
    'flowcontrol.v1*.ResourcePolicyRule.namespaces',
    'rbac.v1.(Cluster)?Role.rules',
    'resource.v1*.AllocatedDeviceStatus.conditions',
    'resource.v1*.DeviceClaim.requests',
    'storage.v1.CSINodeDriver.topologyKeys',
    'storage.v1.CSINodeSpec.drivers',
    'storage.v1.VolumeError.time',
  ),
  // A request has either the new field or the two old ones.
  ...each(
    'nullable',
    'certificates.v1*.PodCertificateRequestSpec.(pkixPublicKey|proofOfPossession|stubPKCS10Request)',
  ).map((correction) => ({ ...correction, beside: 'stubPKCS10Request' })),
  ...each('nullable-values', 'policy.v1*.PodDisruptionBudgetStatus.disruptedPods'),
  ...each(
    'optional',
    'apps.v1.ControllerRevision.revision',
    'batch.v1.PodFailurePolicyOnPodConditionsPattern.status',
    'core.v1.ConfigMapNodeConfigSource.(kubeletConfigKey|name|namespace)',
    'core.v1.Event.involvedObject',
    'core.v1.(HTTPHeader|Sysctl).value',
    'core.v1.ISCSI(Persistent)?VolumeSource.lun',
    'core.v1.PreferredSchedulingTerm.preference',
    'core.v1.SleepAction.seconds',
    'discovery.v1.ForZone.name',
    'meta.v1.GroupResource.group',
    'rbac.v1.RoleRef.apiGroup',
    'resource.v1*.(DeviceClass|ResourceClaim|ResourceClaimTemplate|ResourceClaimTemplateSpec).spec',
    'resource.v1*.ResourcePool.generation',
    'scheduling.v1.PriorityClass.value',
    'storage.v1.(CSIDriver|CSINode).spec',
    'storage.v1.TokenRequest.audience',
  ),
  ...each({ protocol: 'TCP' }, 'core.v1.(Ephemeral)?Container.ports', 'core.v1.ServiceSpec.ports'),
  ...each({ name: '' }, 'core.v1.PodSpec.imagePullSecrets'),
];

// Most definitions need no correction, and one expression tells that quickly.
const anyCorrection = new RegExp(corrections.map(({ field }) => field.source).join('|'));

function truthsOf(id: string, name: string, siblings: object): Correction['truth'][] {
  const path = `${id}.${name}`;
  if (!anyCorrection.test(path)) return [];
  return corrections
    .filter(({ field, beside }) => field.test(path) && (!beside || beside in siblings))
    .map(({ truth }) => truth);
}

function correctField(field: Schema, truth: Correction['truth']): Schema {
  if (truth === 'nullable') return { ...field, nullable: true };
  if (truth === 'nullable-values') {
    return field.values ? { ...field, values: { ...field.values, nullable: true } } : field;
  }
  if (truth === 'optional') return field;
  return field.keys ? { ...field, keyDefaults: truth } : field;
}

/** A built-in definition as the server really treats it. */
export function correctDefinition(id: string, schema: Schema, properties: object = {}): Schema {
  const { fields, required = [], ...rest } = schema;
  if (!fields) return schema;
  const stillRequired = required.filter(
    (name) =>
      !truthsOf(id, name, properties).some((truth) => truth === 'nullable' || truth === 'optional'),
  );
  const corrected = (): [string, Schema][] =>
    [...fields()].map(([name, field]) => [
      name,
      truthsOf(id, name, properties).reduce(correctField, field),
    ]);
  return {
    ...rest,
    ...(stillRequired.length > 0 && { required: stillRequired }),
    returned: required,
    fields: lazy(() => new Map(corrected())),
  };
}
