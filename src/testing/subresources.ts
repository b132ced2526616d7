// The subresources that are actions: a POST to one does something, and stores no object of its own.

import { randomUUID } from 'node:crypto';
import { selectorMatcher, selectorQuery, type StructuredSelector } from '../client/selectors.js';
import { issueAt } from '../fieldpath/path.js';
import { isList, isObject, type JsonObject } from '../internal/json.js';
import { toTime } from '../schema/time.js';
import { ApiError } from '../transport/errors.js';
import { type Answer, type ClusterState, requireObject } from './cluster-state.js';
import { type DeleteOptions, deleteStored } from './delete.js';
import { objectsIn, partOf } from './object-parts.js';
import type { Route } from './route.js';
import { badRequest, invalid, preconditionFailed, refusal, successBody } from './status.js';
import { type AnyObject, withMetadata } from './store.js';
import { checkSameObject, writeAsController } from './write.js';

const created: Answer = { status: 201, body: { ...successBody, code: 201 } };

function bodyOf({ body, name }: Route): JsonObject {
  if (!isObject(body)) throw badRequest('the body is not an object');
  if ((partOf(body, 'metadata').name ?? name) === name) return body;
  throw badRequest('the name in the body does not match the name on the URL');
}

function budgetRefusal(cause: string, retryAfterSeconds?: number): ApiError {
  return new ApiError({
    code: 429,
    reason: 'TooManyRequests',
    message: "Cannot evict pod as it would violate the pod's disruption budget.",
    details: {
      causes: [{ reason: 'DisruptionBudget', message: `The disruption budget ${cause}` }],
      ...(retryAfterSeconds !== undefined && { retryAfterSeconds }),
    },
  });
}

/** Throws unless the Pod's disruption budget allows it to go. Returns what charges the budget. */
function checkBudget(state: ClusterState, route: Route, pod: AnyObject): (() => void) | undefined {
  const resource = state.kinds.find({ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget' });
  const { phase, conditions } = partOf(pod, 'status');
  const isIdle = phase === 'Pending' || phase === 'Succeeded' || phase === 'Failed';
  if (!resource || isIdle || pod.metadata.deletionTimestamp) return undefined;
  const [budget, ...others] = state.store
    .collection(resource)
    .list({ namespace: route.namespace })
    .filter((one) => {
      const labelSelector = partOf(one, 'spec').selector as StructuredSelector | undefined;
      return (
        labelSelector && selectorMatcher(route.resource, selectorQuery({ labelSelector }))(pod)
      );
    });
  if (!budget) return undefined;
  if (others.length > 0) {
    const message =
      'This pod has more than one PodDisruptionBudget, which eviction does not support.';
    throw refusal(500, 'InternalError', message);
  }
  const { name = '', generation = 0 } = budget.metadata;
  const status = partOf(budget, 'status');
  const count = (field: string): number => Number(status[field] ?? 0);
  const [current, desired] = [count('currentHealthy'), count('desiredHealthy')];
  const isReady = objectsIn(conditions).some(
    (one) => one.type === 'Ready' && one.status === 'True',
  );
  const allowsUnready =
    partOf(budget, 'spec').unhealthyPodEvictionPolicy === 'AlwaysAllow' ||
    (current >= desired && desired > 0);
  if (!isReady && allowsUnready) return undefined;
  if (count('observedGeneration') < generation) {
    throw budgetRefusal(`${name} is still being processed by the server.`, 10);
  }
  if (count('disruptionsAllowed') < 1) {
    throw budgetRefusal(`${name} needs ${desired} healthy pods and has ${current} currently`);
  }
  const charged = {
    ...status,
    disruptionsAllowed: count('disruptionsAllowed') - 1,
    disruptedPods: { ...partOf(status, 'disruptedPods'), [route.name ?? '']: state.now() },
  };
  const next = { ...budget, status: charged };
  return () => writeAsController(state, resource, budget, next, 'status', 'kube-apiserver');
}

export function evictPod(state: ClusterState, route: Route): Answer {
  const given: DeleteOptions = partOf(bodyOf(route), 'deleteOptions');
  const options = route.query.dryRun ? { ...given, dryRun: ['All'] } : given;
  const pod = requireObject(state, route);
  const charge = checkBudget(state, route, pod);
  deleteStored(state, route.resource, pod, options);
  if (!options.dryRun?.length) charge?.();
  return created;
}

export function bindPod(state: ClusterState, route: Route): Answer {
  const { resource, name = '' } = route;
  const binding = bodyOf(route);
  const nodeName = partOf(binding, 'target').name;
  if (!nodeName) throw invalid({ resource, name }, [issueAt(['target', 'name'], 'is required')]);
  const pod = requireObject(state, route);
  checkSameObject(route, pod);
  const [spec, status] = [partOf(pod, 'spec'), partOf(pod, 'status')];
  const obstacle =
    (pod.metadata.deletionTimestamp && 'is being deleted, cannot be assigned to a host') ||
    (!!spec.nodeName && `is already assigned to node ${JSON.stringify(spec.nodeName)}`) ||
    (!!spec.schedulingGates && 'has non-empty .spec.schedulingGates');
  if (obstacle) throw preconditionFailed({ resource, name }, `pod ${name} ${obstacle}`);

  const conditions = [
    ...objectsIn(status.conditions).filter(({ type }) => type !== 'PodScheduled'),
    { type: 'PodScheduled', status: 'True', lastProbeTime: null, lastTransitionTime: state.now() },
  ];
  const { annotations } = partOf(binding, 'metadata');
  const bound = withMetadata(
    { ...pod, spec: { ...spec, nodeName }, status: { ...status, conditions } },
    isObject(annotations) ? { annotations: { ...pod.metadata.annotations, ...annotations } } : {},
  );
  if (!route.query.dryRun) state.store.collection(resource).put(bound, bound);
  return created;
}

/** Answers with a token that is unique, but is no JWT and opens nothing. */
export function createToken(state: ClusterState, route: Route): Answer {
  const { resource, name = '', namespace } = route;
  const spec = partOf(bodyOf(route), 'spec');
  requireObject(state, route);
  const expirationSeconds = Number(spec.expirationSeconds ?? 3600);
  if (expirationSeconds < 600) {
    const message = 'may not specify a duration less than 10 minutes';
    throw invalid({ resource, name }, [issueAt(['spec', 'expirationSeconds'], message)]);
  }
  const hasAudiences = isList(spec.audiences) && spec.audiences.length > 0;
  const audiences = hasAudiences ? spec.audiences : ['https://kubernetes.default.svc'];
  const now = state.now();
  const body = {
    kind: 'TokenRequest',
    apiVersion: 'authentication.k8s.io/v1',
    metadata: { name, namespace, creationTimestamp: now },
    spec: { boundObjectRef: null, ...spec, audiences, expirationSeconds },
    status: {
      token: route.query.dryRun ? '' : `fake-token-${randomUUID()}`,
      expirationTimestamp: toTime(new Date(Date.parse(now) + expirationSeconds * 1000)),
    },
  };
  return { status: 201, body };
}
