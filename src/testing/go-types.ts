// Built-in kinds and all metadata pass through Go structs, which leave some zero values out and
// write others that nobody set. A schema tells part of that, and the tables here tell the rest.

import { cloneJson, isList, isObject, type JsonObject, setEntry } from '../internal/json.js';
import { parseQuantity, storedQuantity } from '../schema/quantity.js';
import { entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { toTime } from '../schema/time.js';

function isEmptyCollection(schema: Schema, value: unknown): boolean {
  if (isList(value)) return schema.type === 'list' && value.length === 0;
  return schema.values !== undefined && isObject(value) && Object.keys(value).length === 0;
}

function zeroOf(schema: Schema): unknown {
  if (schema.type === 'string') return '';
  if (schema.type === 'quantity') return '0';
  return schema.type === 'object' ? {} : null;
}

/**
 * A copy of a value without unknown fields, nulls, and empty lists and maps.
 *
 * @param keepsFractions Go holds the fraction of a time until it stores the value.
 */
export function decodeGoValue(schema: Schema, value: unknown, keepsFractions = false): unknown {
  if (schema.type === 'any' || schema.open) return cloneJson(value);
  if (value === null) return zeroOf(schema);
  if (isList(value))
    return value.map((item) => decodeGoValue(itemSchema(schema), item, keepsFractions));
  if (!isObject(value)) return decodeScalar(schema, value, keepsFractions);
  const decoded: JsonObject = {};
  for (const name of Object.keys(value)) {
    const [field, given] = [entrySchema(schema, name), value[name]];
    if (!field || given === undefined || (given === null && !schema.values)) continue;
    const entry = decodeGoValue(field, given, keepsFractions);
    if (schema.values?.type === 'quantity') setEntry(decoded, name, roundUpToMilli(String(entry)));
    else if (!isEmptyCollection(field, entry) || schema.values || schema.required?.includes(name)) {
      setEntry(decoded, name, entry);
    }
  }
  return decoded;
}

/** The quantities of a ResourceList have no part smaller than `1m`. */
function roundUpToMilli(quantity: string): string {
  const parsed = /[un]$|e-/.test(quantity) ? parseQuantity(quantity) : undefined;
  if (!parsed || parsed.exponent >= -3) return quantity;
  const unit = 10n ** BigInt(-3 - parsed.exponent);
  return storedQuantity(`${(parsed.digits + unit - 1n) / unit}m`);
}

function decodeScalar(schema: Schema, value: unknown, keepsFractions: boolean): unknown {
  if (schema.type === 'quantity') return storedQuantity(value as string | number);
  if (schema.format === 'byte' && typeof value === 'string') return value.replace(/[\r\n]/g, '');
  if (schema.format !== 'time' || typeof value !== 'string') return value;
  const date = new Date(value);
  const isKept = Number.isNaN(date.getTime()) || (keepsFractions && date.getMilliseconds() > 0);
  return isKept ? value : toTime(date);
}

const words = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

/** The fields that are structs rather than pointers wherever they lead down from a kind's root. */
const structNames = words(`
  jobTemplate loadBalancer metadata spec status strategy template updateStrategy`);

/** Adds what Go writes in any kind even when nobody sets it: `status: {}`, `containers: null`. */
export function addStructs(schema: Schema, object: JsonObject): void {
  for (const name of schema.required ?? []) {
    if (schema.fields?.().get(name)?.type === 'list') object[name] ??= null;
  }
  for (const name of structNames) {
    const field = schema.fields?.().get(name);
    const value = field?.fields && (object[name] ??= {});
    if (field && isObject(value)) addStructs(field, value);
  }
}

// These tables cover the kinds that have defaults. An entry is a field's name, or `struct.field`
// with the struct named as `visitStructs` does. A test compares every field with a real server.

/** Optional strings that are pointers, so that `''` stays. Go leaves out any other `''`. */
const pointerStrings = words(`
  appProtocol azureDisk.fsType azureDisk.kind cachingMode clusterTrustBundle.name completionMode
  containers.restartPolicy csi.fsType currentVolumeAttributesClassName dataSourceRef.namespace
  ephemeralContainers.restartPolicy error failedIndexes fsGroupChangePolicy gmsaCredentialSpec
  gmsaCredentialSpecName hostnameOverride hostPath.type initContainers.restartPolicy initiatorName
  internalTrafficPolicy ipFamilyPolicy ipMode loadBalancerClass localhostProfile managedBy
  mountPropagation nodeAffinityPolicy nodeTaintsPolicy onExitCodes.containerName options.value
  podReplacementPolicy preemptionPolicy procMount recursiveReadOnly resourceClaimName
  resourceClaimTemplateName runAsUserName runtimeClassName seLinuxChangePolicy signerName stopSignal
  storageClassName succeededIndexes supplementalGroupsPolicy timeZone trafficDistribution
  volumeAttributesClassName volumeMode unhealthyPodEvictionPolicy`);

/** Optional numbers and booleans that are not pointers, so that Go leaves out `0` and `false`. */
const plainScalars = words(`
  active availableReplicas awsElasticBlockStore.partition chapAuthDiscovery chapAuthSession
  currentReplicas Deployment.status.replicas failed failureThreshold fullyLabeledReplicas
  gcePersistentDisk.partition healthCheckNodePort hostIPC hostNetwork hostPID hostPort
  initialDelaySeconds minReadySeconds nodePort numberAvailable numberUnavailable observedGeneration
  paused periodSeconds publishNotReadyAddresses readOnly readyReplicas signal sslEnabled stdin
  stdinOnce succeeded successThreshold livenessProbe.timeoutSeconds readinessProbe.timeoutSeconds
  startupProbe.timeoutSeconds tty unavailableReplicas updatedNumberScheduled updatedReplicas`);

/**
 * Fields that stay missing, whatever the schema and the other tables say. Go writes a missing
 * `selector` as null, but no server stores that, so no reader expects it.
 */
const neverAdded = words(`
  azureDisk.readOnly csi.readOnly ReplicationController.spec.template restartPolicyRules.action
  exitCodes.operator podCertificate.keyType podCertificate.signerName selector`);

/** Optional fields that Go writes even when they are zero. It does so with every required field. */
const alwaysWritten = words(`
  containers.resources ephemeralContainers.resources initContainers.resources lastState state preference
  PersistentVolumeClaim.spec.resources volumeClaimTemplate.spec.resources
  volumeClaimTemplates.spec.resources lastProbeTime lastTransitionTime lastUpdateTime startedAt
  finishedAt sysctls.value httpHeaders.value iscsi.lun sources sleep.seconds targetPort divisor
  serviceName StatefulSet.status.availableReplicas ordinals.start podFailurePolicy.rules`);

/** Pointers that Go writes as null. */
const nullPointers = words(`apiGroup scaleIO.secretRef`);

/** How one Go struct is written as JSON. */
interface Encoding {
  readonly omittedIfZero: ReadonlySet<string>;
  readonly zeros: readonly (readonly [name: string, zero: () => unknown])[];
}

function goZero(field: Schema): unknown {
  if (field.type === 'boolean') return false;
  if (field.type === 'integer' || field.type === 'int-or-string') return 0;
  return field.format === 'time' ? null : zeroOf(field);
}

function readEncoding({ fields, required = [] }: Schema, struct: string): Encoding {
  const omittedIfZero = new Set<string>();
  const zeros: [string, () => unknown][] = [];
  for (const [name, field] of fields?.() ?? []) {
    const isIn = (table: ReadonlySet<string>): boolean =>
      table.has(name) || table.has(`${struct}.${name}`);
    if (isIn(neverAdded)) {
      // The API marks some of these required, but Go leaves them out when they are empty.
      if (required.includes(name)) omittedIfZero.add(name);
    } else if (isIn(nullPointers)) {
      zeros.push([name, () => null]);
    } else if (
      required.includes(name) ||
      isIn(alwaysWritten) ||
      (field.fields && structNames.has(name))
    ) {
      zeros.push([name, () => goZero(field)]);
    } else if (field.type === 'string' ? !isIn(pointerStrings) : isIn(plainScalars)) {
      omittedIfZero.add(name);
    }
  }
  return { omittedIfZero, zeros };
}

const encodings = new WeakMap<Schema, Map<string, Encoding>>();

function encodingOf(schema: Schema, struct: string): Encoding {
  let byStruct = encodings.get(schema);
  if (!byStruct) encodings.set(schema, (byStruct = new Map<string, Encoding>()));
  let encoding = byStruct.get(struct);
  if (!encoding) byStruct.set(struct, (encoding = readEncoding(schema, struct)));
  return encoding;
}

/**
 * Visits each struct outside `metadata`, parents first. A struct is named after the field or list
 * that holds it, and a spec or a status after its parent too: `Job`, `Job.spec`, `containers`.
 */
export function visitStructs(
  schema: Schema,
  value: unknown,
  struct: string,
  visit: (object: JsonObject, struct: string, schema: Schema) => void,
): void {
  if (isList(value))
    for (const item of value) visitStructs(itemSchema(schema), item, struct, visit);
  const fields = schema.fields?.();
  if (!fields || !isObject(value)) return;
  visit(value, struct, schema);
  for (const name in value) {
    const field = typeof value[name] === 'object' && name !== 'metadata' && fields.get(name);
    if (!field) continue;
    const child = name === 'spec' || name === 'status' ? `${struct}.${name}` : name;
    visitStructs(field, value[name], child, visit);
  }
}

/** Drops the zero values that Go leaves out of a struct, and adds those that it always writes. */
export function encodeZeros(object: JsonObject, struct: string, schema: Schema): void {
  const { omittedIfZero, zeros } = encodingOf(schema, struct);
  for (const name in object) if (!object[name] && omittedIfZero.has(name)) delete object[name];
  for (const [name, zero] of zeros) object[name] ??= zero();
}
