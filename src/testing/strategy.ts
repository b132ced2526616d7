// What the server does to an object between decoding and validating it: Go's `PrepareForCreate` and
// `PrepareForUpdate`.

import { randomUUID } from 'node:crypto';
import { issueAt } from '../fieldpath/path.js';
import { cloneJson, equalJson, isList, type JsonObject } from '../internal/json.js';
import type { Resource } from '../schema/resource.js';
import { ignoresFirstStatus, rulesOf, withoutIgnoredChanges } from '../schema/server-rules.js';
import type { ClusterState } from './cluster-state.js';
import { blankObject } from './decode.js';
import { templateGeneration } from './defaults.js';
import { checkDefinition } from './kinds.js';
import { ensureObject, objectsIn, partOf } from './object-parts.js';
import type { Route } from './route.js';
import { invalid } from './status.js';
import { type AnyObject, withMetadata } from './store.js';

function qosClass(spec: JsonObject): string {
  const containers = [...objectsIn(spec.containers), ...objectsIn(spec.initContainers)];
  const amounts = (spec.resources ? [spec] : containers).flatMap((holder) =>
    ['cpu', 'memory'].map((name) =>
      ['requests', 'limits'].map((side) => partOf(partOf(holder, 'resources'), side)[name] ?? '0'),
    ),
  );
  if (amounts.flat().every((amount) => amount === '0')) return 'BestEffort';
  const isGuaranteed = amounts.every(([request, limit]) => limit !== '0' && request === limit);
  return isGuaranteed ? 'Guaranteed' : 'Burstable';
}

function generateJobSelector({ metadata: { name, uid }, ...job }: AnyObject): void {
  const spec = ensureObject(job, 'spec');
  if (spec.manualSelector) return;
  const labels = ensureObject(spec, 'template', 'metadata', 'labels');
  for (const prefix of ['', 'batch.kubernetes.io/']) {
    labels[`${prefix}controller-uid`] ??= uid;
    labels[`${prefix}job-name`] ??= name;
  }
  ensureObject(spec, 'selector', 'matchLabels')['batch.kubernetes.io/controller-uid'] ??= uid;
}

/** Changes a decoded object in place. There is no `live` one in a create. */
type KindStrategy = (object: AnyObject, live: AnyObject | undefined, state: ClusterState) => void;

/** For writes to the main resource of built-in kinds. */
const kindStrategies: Readonly<Record<string, KindStrategy>> = {
  CustomResourceDefinition(crd) {
    const spec = ensureObject(crd, 'spec');
    const names = ensureObject(spec, 'names');
    names.singular ??= String(names.kind).toLowerCase();
    names.listKind ??= `${String(names.kind)}List`;
    spec.conversion ??= { strategy: 'None' };
    const { storedVersions } = partOf(crd, 'status');
    const stored = objectsIn(spec.versions).flatMap(({ storage, name }) => (storage ? [name] : []));
    const versions = new Set([...(isList(storedVersions) ? storedVersions : []), ...stored]);
    crd.status = { ...partOf(crd, 'status'), storedVersions: [...versions] };
  },
  DaemonSet(daemonSet, live) {
    const isSame =
      live && equalJson(partOf(live, 'spec').template, partOf(daemonSet, 'spec').template);
    const count = Number(live?.metadata.annotations?.[templateGeneration] ?? 0) + (isSame ? 0 : 1);
    ensureObject(daemonSet, 'metadata', 'annotations')[templateGeneration] = String(count);
  },
  Job(job, live) {
    if (!live) generateJobSelector(job);
  },
  Namespace(namespace, live) {
    if (live) return;
    const { finalizers } = partOf(namespace, 'spec');
    namespace.spec = {
      finalizers: [...new Set(isList(finalizers) ? finalizers : []).add('kubernetes')],
    };
  },
  PersistentVolume(volume, live, state) {
    if (!live) volume.status = { phase: 'Pending', lastPhaseTransitionTime: state.now() };
  },
  Pod(pod, live, state) {
    if (live) return;
    const spec = partOf(pod, 'spec');
    const gated = {
      type: 'PodScheduled',
      status: 'False',
      reason: 'SchedulingGated',
      message: 'Scheduling is blocked due to non-empty scheduling gates',
      lastTransitionTime: state.now(),
    };
    const conditions = spec.schedulingGates ? [gated] : undefined;
    pod.status = { phase: 'Pending', qosClass: qosClass(spec), conditions };
  },
  Service: (service, live, state) =>
    state.addresses.assign(ensureObject(service, 'spec'), live && partOf(live, 'spec')),
};

function applyKindStrategy(
  state: ClusterState,
  resource: Resource,
  object: AnyObject,
  live?: AnyObject,
): void {
  if (!resource.custom) kindStrategies[resource.kind]?.(object, live, state);
  checkDefinition(resource, object);
}

/** The first generation of an object, if its kind counts them. */
export function firstGeneration(resource: Resource): number | undefined {
  return rulesOf(resource).generation && 1;
}

/** A new object with the metadata that the server sets, and no status if that is a subresource. */
export function prepareCreate(
  state: ClusterState,
  resource: Resource,
  object: AnyObject,
): AnyObject {
  const prepared = withMetadata(object, {
    uid: randomUUID(),
    resourceVersion: undefined,
    generation: firstGeneration(resource),
    creationTimestamp: state.now(),
    deletionTimestamp: undefined,
    deletionGracePeriodSeconds: undefined,
    selfLink: undefined,
  });
  if (ignoresFirstStatus(resource)) {
    delete prepared.status;
    if (!resource.custom) prepared.status = blankObject(resource).status;
  }
  applyKindStrategy(state, resource, prepared);
  return prepared;
}

function resizedSpec(
  { resource, name = '' }: Route,
  live: JsonObject,
  next: JsonObject,
): JsonObject {
  const spec = cloneJson(live);
  for (const list of ['containers', 'initContainers']) {
    const [containers, resized] = [objectsIn(spec[list]), objectsIn(next[list])];
    const [names, resizedNames] = [containers, resized].map((all) => all.map((one) => one.name));
    if (!equalJson(names, resizedNames)) {
      const message = 'containers may not be added, removed, renamed or reordered on resize';
      throw invalid({ resource, name }, [issueAt(['spec', list], message)]);
    }
    resized.forEach(({ resources, resizePolicy }, index) =>
      Object.assign(containers[index] ?? {}, { resources, resizePolicy }),
    );
  }
  return spec;
}

function debuggedSpec(
  { resource, name = '' }: Route,
  live: JsonObject,
  next: JsonObject,
): JsonObject {
  const { ephemeralContainers } = next;
  const isKept = (container: JsonObject): boolean =>
    objectsIn(ephemeralContainers).some((other) => equalJson(other, container));
  if (objectsIn(live.ephemeralContainers).every(isKept)) return { ...live, ephemeralContainers };
  const message = 'existing ephemeral containers may not be changed or removed';
  throw invalid({ resource, name }, [issueAt(['spec', 'ephemeralContainers'], message)]);
}

/** Only `/approval` writes the conditions that approve or deny a request, and never a certificate. */
function signingStatus(route: Route, live: JsonObject, next: JsonObject, now: string): JsonObject {
  const isDecision = ({ type }: JsonObject): boolean => type === 'Approved' || type === 'Denied';
  const isApproval = route.subresource === 'approval';
  const [before, sent] = [objectsIn(live.conditions), objectsIn(next.conditions)];
  const [had, has] = [before, sent].map((all) => all.filter(isDecision).length) as [number, number];
  if (has < had || (has > had && !isApproval)) {
    const message =
      'only approval adds the conditions Approved and Denied, and nothing removes them';
    const subject = { resource: route.resource, name: route.name ?? '' };
    throw invalid(subject, [issueAt(['status', 'conditions'], message)]);
  }
  const conditions = (
    isApproval ? sent : [...before.filter(isDecision), ...sent.filter((one) => !isDecision(one))]
  ).map((condition) => ({
    ...condition,
    lastUpdateTime: condition.lastUpdateTime ?? now,
    lastTransitionTime:
      condition.lastTransitionTime ??
      before.find(({ type, status }) => type === condition.type && status === condition.status)
        ?.lastTransitionTime ??
      now,
  }));
  return { ...(isApproval ? live : next), conditions };
}

/** What an endpoint takes from the object that it is sent. */
function acceptedChanges(
  state: ClusterState,
  route: Route,
  live: AnyObject,
  next: AnyObject,
): AnyObject {
  const { resource, subresource } = route;
  const [liveSpec, nextSpec] = [partOf(live, 'spec'), partOf(next, 'spec')];
  if (subresource === 'resize') return { ...live, spec: resizedSpec(route, liveSpec, nextSpec) };
  if (subresource === 'ephemeralcontainers') {
    return { ...live, spec: debuggedSpec(route, liveSpec, nextSpec) };
  }
  if (subresource === 'finalize') return { ...next, status: live.status };
  const accepted = withoutIgnoredChanges(resource, subresource, live, next);
  if (!subresource) applyKindStrategy(state, resource, accepted, live);
  if (!subresource || resource.custom) return accepted;
  const [liveStatus, nextStatus] = [partOf(live, 'status'), partOf(next, 'status')];
  if (resource.kind === 'Pod') {
    return { ...accepted, status: { qosClass: liveStatus.qosClass, ...nextStatus } };
  }
  if (resource.kind !== 'CertificateSigningRequest') return accepted;
  return { ...accepted, status: signingStatus(route, liveStatus, nextStatus, state.now()) };
}

function desiredState(resource: Resource, { metadata, ...content }: AnyObject): unknown {
  return [content, rulesOf(resource).generationCountsAnnotations && metadata.annotations];
}

/** The next version of an object, without the changes that this endpoint does not take. */
export function prepareUpdate(
  state: ClusterState,
  route: Route,
  live: AnyObject,
  next: AnyObject,
): AnyObject {
  const { resource, subresource } = route;
  const prepared = acceptedChanges(state, route, live, next);
  const { uid, resourceVersion, generation, creationTimestamp, deletionTimestamp } = live.metadata;
  const { deletionGracePeriodSeconds } = partOf(live, 'metadata');
  const isNewGeneration =
    subresource !== 'status' &&
    !equalJson(desiredState(resource, live), desiredState(resource, prepared));
  return withMetadata(prepared, {
    uid: prepared.metadata.uid || uid,
    resourceVersion,
    generation: generation && isNewGeneration ? generation + 1 : generation,
    creationTimestamp,
    selfLink: undefined,
    ...(deletionTimestamp && { deletionTimestamp, deletionGracePeriodSeconds }),
    managedFields: next.metadata.managedFields,
  });
}
