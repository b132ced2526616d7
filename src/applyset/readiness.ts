import { ValidationError } from '../internal/errors.js';
import { isList, isObject, type JsonObject } from '../internal/json.js';
import { type KubeMetadata, type KubeObject, splitApiVersion } from '../schema/resource.js';

/** How far an object is from what its spec asks for. */
export interface Readiness {
  /** `failed` is what its controller has given up on, so that waiting is of no use. */
  readonly status: 'ready' | 'in-progress' | 'failed' | 'terminating';
  /** Why, for people: `1 of 3 replicas are available`. */
  readonly reason: string;
}

/** The parts of an object that the rules read. A custom resource may hold anything in them. */
interface Parts {
  readonly metadata: KubeMetadata;
  readonly spec: JsonObject;
  readonly status: JsonObject;
}

const ready = (reason: string): Readiness => ({ status: 'ready', reason });
const inProgress = (reason: string): Readiness => ({ status: 'in-progress', reason });
const failed = (reason: string): Readiness => ({ status: 'failed', reason });

const objectIn = (value: unknown): JsonObject => (isObject(value) ? value : {});
const objectsIn = (value: unknown): JsonObject[] => (isList(value) ? value.filter(isObject) : []);
const textIn = (value: unknown): string => (typeof value === 'string' ? value : '');
const numberIn = (value: unknown, absent = 0): number =>
  typeof value === 'number' ? value : absent;

function conditionOf({ status }: Parts, type: string, value?: string): JsonObject | undefined {
  return objectsIn(status.conditions).find(
    (condition) => condition.type === type && (value === undefined || condition.status === value),
  );
}

/** A condition in its controller's own words. */
function explain({ type, status, reason, message }: JsonObject): string {
  const words = [reason, message].map(textIn).filter(Boolean).join(': ');
  return words || `${textIn(type)} is ${textIn(status)}`;
}

/** Whether a status, or one of its conditions, was written for another generation of the spec. */
function isOutdated({ generation }: KubeMetadata, { observedGeneration }: JsonObject): boolean {
  // Argo Rollouts writes the number as a string.
  const observed =
    typeof observedGeneration === 'string' ? +observedGeneration : observedGeneration;
  return generation !== undefined && Number.isInteger(observed) && observed !== generation;
}

function notObserved({ generation }: KubeMetadata): Readiness {
  return inProgress(`its controller has not seen generation ${generation ?? 1} yet`);
}

/** The first of a workload's counts that is not yet as wanted. `counts` gives each field's verb. */
function pendingCount(
  { metadata, status }: Parts,
  wanted: number,
  noun: string,
  counts: Readonly<Record<string, string>>,
): Readiness | undefined {
  if (status.observedGeneration === undefined) return notObserved(metadata);
  for (const [field, verb] of Object.entries(counts)) {
    const count = numberIn(status[field]);
    if (count < wanted) return inProgress(`${count} of ${wanted} ${noun} ${verb}`);
  }
  const surplus = numberIn(status.replicas) - wanted;
  return surplus > 0 ? inProgress(`${surplus} old ${noun} have yet to stop`) : undefined;
}

/** A quota or an admission policy that refuses the Pods shows only in this condition. */
function replicaFailure(parts: Parts): Readiness | undefined {
  const failure = conditionOf(parts, 'ReplicaFailure', 'True');
  return failure && inProgress(explain(failure));
}

const availability = { availableReplicas: 'are available', readyReplicas: 'are ready' };
/** As `progressDeadlineSeconds`, this turns the `Progressing` condition off. */
const noDeadline = 2 ** 31 - 1;

function deployment(parts: Parts): Readiness {
  const progress = conditionOf(parts, 'Progressing');
  if (progress?.reason === 'ProgressDeadlineExceeded') return failed(explain(progress));
  const wanted = numberIn(parts.spec.replicas, 1);
  const counts = { replicas: 'exist', updatedReplicas: 'are updated', ...availability };
  const pending = pendingCount(parts, wanted, 'replicas', counts);
  if (pending) return replicaFailure(parts) ?? pending;
  const hasDeadline = numberIn(parts.spec.progressDeadlineSeconds, noDeadline) !== noDeadline;
  if (hasDeadline && progress?.reason !== 'NewReplicaSetAvailable') {
    return inProgress(progress ? explain(progress) : 'the rollout has not started');
  }
  return conditionOf(parts, 'Available', 'True')
    ? ready(`${wanted} of ${wanted} replicas are available`)
    : inProgress('it is not available yet');
}

function replicaSet(parts: Parts): Readiness {
  const wanted = numberIn(parts.spec.replicas, 1);
  return (
    replicaFailure(parts) ??
    pendingCount(parts, wanted, 'replicas', { fullyLabeledReplicas: 'exist', ...availability }) ??
    ready(`${wanted} of ${wanted} replicas are available`)
  );
}

function statefulSet(parts: Parts): Readiness {
  const { spec, status } = parts;
  const strategy = objectIn(spec.updateStrategy);
  if (strategy.type === 'OnDelete') return ready('its Pods are updated only when they are deleted');
  const wanted = numberIn(spec.replicas, 1);
  const counts = { replicas: 'exist', readyReplicas: 'are ready' };
  const pending = pendingCount(parts, wanted, 'replicas', counts);
  if (pending) return pending;
  const toUpdate = wanted - numberIn(objectIn(strategy.rollingUpdate).partition);
  const updated = numberIn(status.updatedReplicas);
  return updated < toUpdate
    ? inProgress(`${updated} of ${toUpdate} replicas are updated`)
    : ready(`${wanted} of ${wanted} replicas are ready`);
}

function daemonSet(parts: Parts): Readiness {
  const wanted = numberIn(parts.status.desiredNumberScheduled);
  const pending = pendingCount(parts, wanted, 'Pods', {
    currentNumberScheduled: 'are scheduled',
    updatedNumberScheduled: 'are updated',
    numberAvailable: 'are available',
    numberReady: 'are ready',
  });
  return pending ?? ready(`${wanted} of ${wanted} Pods are available`);
}

/** For how long a new Pod may be unschedulable before that counts as a failure. */
const scheduleWindowMs = 15_000;

function pod(parts: Parts): Readiness {
  const { metadata, status } = parts;
  if (status.phase === 'Succeeded') return ready('it has completed');
  if (status.phase === 'Failed') {
    return failed(explain({ ...status, type: 'its phase', status: 'Failed' }));
  }
  if (status.phase === 'Running' && conditionOf(parts, 'Ready', 'True'))
    return ready('it is ready');
  const waiting = [status.initContainerStatuses, status.containerStatuses]
    .flatMap(objectsIn)
    .map(({ name, state }) => ({ name, reason: objectIn(objectIn(state).waiting).reason }))
    .filter(({ reason }) => reason);
  const crashing = waiting.find(({ reason }) => reason === 'CrashLoopBackOff');
  const held = crashing ?? waiting[0];
  if (held) {
    const reason = `container ${textIn(held.name)} is waiting: ${textIn(held.reason)}`;
    return crashing ? failed(reason) : inProgress(reason);
  }
  const unscheduled = conditionOf(parts, 'PodScheduled', 'False');
  if (!unscheduled) return inProgress(`it is ${textIn(status.phase) || 'new'}, and not ready`);
  const isLate = Date.now() - Date.parse(metadata.creationTimestamp ?? '') > scheduleWindowMs;
  const isStuck = isLate && unscheduled.reason === 'Unschedulable';
  return (isStuck ? failed : inProgress)(explain(unscheduled));
}

function job(parts: Parts): Readiness {
  const { spec, status } = parts;
  const failure = conditionOf(parts, 'Failed', 'True');
  if (failure) return failed(explain(failure));
  if (conditionOf(parts, 'Complete', 'True')) return ready('it has completed');
  if (spec.suspend === true) return ready('it is suspended');
  if (!status.startTime) return inProgress('it has not started');
  const counts = ['active', 'succeeded', 'failed'].map(
    (name) => `${numberIn(status[name])} ${name}`,
  );
  return inProgress(`it has not completed; Pods: ${counts.join(', ')}`);
}

function claim({ status }: Parts): Readiness {
  if (status.phase === 'Lost') return failed('its volume is lost');
  return status.phase === 'Bound'
    ? ready('it is bound')
    : inProgress('it is not bound to a volume');
}

function service({ spec, status }: Parts): Readiness {
  if (spec.type !== 'LoadBalancer') return ready('it exists');
  return objectsIn(objectIn(status.loadBalancer).ingress).length > 0
    ? ready('its load balancer has an address')
    : inProgress('its load balancer has no address yet');
}

function crd(parts: Parts): Readiness {
  const clash = conditionOf(parts, 'NamesAccepted', 'False');
  if (clash) return failed(explain(clash));
  return conditionOf(parts, 'Established', 'True')
    ? ready('it is established')
    : inProgress('it is not established yet');
}

function apiService(parts: Parts): Readiness {
  const available = conditionOf(parts, 'Available');
  if (available?.status === 'True') return ready('it is available');
  return inProgress(available ? explain(available) : 'it is not available yet');
}

function byReadyCondition(parts: Parts): Readiness {
  const condition = conditionOf(parts, 'Ready');
  if (!condition) return ready('it exists');
  if (isOutdated(parts.metadata, condition)) return notObserved(parts.metadata);
  return (condition.status === 'True' ? ready : inProgress)(explain(condition));
}

/** By group and kind, since a custom resource may be called `Service` or `Job` too. */
const rules: Readonly<Record<string, (parts: Parts) => Readiness>> = {
  'apps/Deployment': deployment,
  'apps/StatefulSet': statefulSet,
  'apps/DaemonSet': daemonSet,
  'apps/ReplicaSet': replicaSet,
  '/ReplicationController': replicaSet,
  '/Pod': pod,
  'batch/Job': job,
  '/PersistentVolumeClaim': claim,
  '/Service': service,
  'apiextensions.k8s.io/CustomResourceDefinition': crd,
  'apiregistration.k8s.io/APIService': apiService,
};

/**
 * Says whether an object from the server is ready, and why, by the kstatus rules. Built-in kinds go
 * by their own status, and any other by `observedGeneration` and the conditions `Stalled`,
 * `Reconciling` and `Ready`.
 *
 * @example
 * ```ts
 * readiness(deployment); // { status: 'in-progress', reason: '1 of 3 replicas are available' }
 * ```
 */
export function readiness(object: KubeObject): Readiness {
  const given = objectIn(object);
  if (typeof given.apiVersion !== 'string' || !given.kind || !isObject(given.metadata)) {
    const message =
      'expected an object that the server returned, with apiVersion, kind and metadata';
    throw new ValidationError('object', [{ path: '', message }]);
  }
  const { metadata } = object;
  const parts = { metadata, spec: objectIn(given.spec), status: objectIn(given.status) };
  if (metadata.deletionTimestamp) {
    const held = metadata.finalizers?.length
      ? `; finalizers: ${metadata.finalizers.join(', ')}`
      : '';
    return { status: 'terminating', reason: `it is being deleted${held}` };
  }
  if (isOutdated(metadata, parts.status)) return notObserved(metadata);
  const reconciling = conditionOf(parts, 'Reconciling', 'True');
  const stalled = conditionOf(parts, 'Stalled', 'True');
  if (stalled && !isOutdated(metadata, stalled)) return failed(explain(stalled));
  if (reconciling) return inProgress(explain(reconciling));
  if (stalled) return notObserved(metadata);
  const rule = rules[`${splitApiVersion(object.apiVersion).group}/${object.kind}`];
  return (rule ?? byReadyCondition)(parts);
}
