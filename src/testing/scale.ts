import { selectorQuery } from '../client/selectors.js';
import { FieldSet } from '../fieldpath/field-set.js';
import { issueAt } from '../fieldpath/path.js';
import { equalJson, isObject, type JsonObject } from '../internal/json.js';
import { isSameManager, type Manager, readManagers } from '../merge/managers.js';
import type { Managed } from '../merge/write.js';
import type { Resource } from '../schema/resource.js';
import type { Schema } from '../schema/schema.js';
import { type Answer, type ClusterState, requireObject } from './cluster-state.js';
import type { Route } from './route.js';
import { invalid, refusal } from './status.js';
import { type AnyObject, withMetadata } from './store.js';
import {
  afterApply,
  checkSameObject,
  commitUpdate,
  ownersAfterUpdate,
  patched,
  withManagers,
} from './write.js';

/** The parts of a Scale, which are also where a scalable kind is taken to keep them. */
interface Scalable {
  readonly metadata?: { readonly uid?: string; readonly resourceVersion?: string };
  readonly spec?: { readonly replicas?: number; readonly selector?: Record<string, string> } | null;
  readonly status?: { readonly replicas?: number; readonly selector?: string };
}

const scaleType = { kind: 'Scale', apiVersion: 'autoscaling/v1' };
const replicasField = FieldSet.of(['spec', 'replicas']);

const struct = (name: string, field: Schema): Schema => {
  const fields = new Map([[name, field]]);
  return { type: 'object', fields: () => fields };
};
const scaleSchema = struct('spec', struct('replicas', { type: 'integer' }));

/** Go leaves out a count of zero, so that nobody owns it after an update. */
const specOf = (replicas: number): JsonObject => (replicas === 0 ? {} : { replicas });

function scaleOf(resource: Resource, object: AnyObject & Scalable): JsonObject {
  const { name, namespace, uid, resourceVersion, creationTimestamp } = object.metadata;
  const selector = resource.custom
    ? object.status?.selector
    : selectorQuery({ labelSelector: object.spec?.selector }).labelSelector;
  return {
    ...scaleType,
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp },
    spec: specOf(object.spec?.replicas ?? 0),
    status: { replicas: object.status?.replicas ?? 0, selector },
  };
}

/** The owners of the parent's `spec.replicas`, as owners of the Scale's. */
function scaleManagers(parents: readonly Manager[]): Manager[] {
  return parents
    .filter(({ fields }) => fields.has(['spec', 'replicas']))
    .map((parent) => ({ ...parent, apiVersion: scaleType.apiVersion, fields: replicasField }));
}

/**
 * The way back. As on the server, a new entry has no time, and an updater is not recognised under
 * the Scale's version, so that it comes back as a second entry.
 */
function parentManagers(
  { apiVersion }: Resource,
  parents: readonly Manager[],
  owners: readonly Manager[],
): Manager[] {
  const holders = new Set(owners.filter(({ fields }) => fields.has(['spec', 'replicas'])));
  const kept = parents.map((parent) => {
    const holder = [...holders].find((owner) => isSameManager(owner, parent));
    if (!holder) return { ...parent, fields: parent.fields.difference(replicasField) };
    holders.delete(holder);
    return { ...parent, fields: parent.fields.union(replicasField) };
  });
  const added = [...holders].map((owner) => ({
    ...owner,
    apiVersion,
    time: undefined,
    fields: replicasField,
  }));
  return [...kept, ...added];
}

/** Where a server has to convert the Scale of a custom resource during an apply, it fails. */
function customScaleError(): Error {
  const message = 'failed to convert the Scale of a custom resource to proper version';
  return refusal(500, 'InternalError', message);
}

function changeScale(
  state: ClusterState,
  route: Route,
  live: Managed,
  spec: Scalable['spec'],
): Managed {
  const resource = { ...route.resource, ...scaleType, custom: false, schema: scaleSchema };
  if (route.verb !== 'apply') {
    const object = { spec: specOf(spec?.replicas ?? 0) };
    return { object, managers: ownersAfterUpdate(state, { ...route, resource }, live, object) };
  }
  const { custom } = route.resource;
  if (custom && live.managers.length === 0) throw customScaleError();
  const applied = afterApply(state, { ...route, resource }, live, { spec });
  if (custom && !equalJson(applied.object, live.object)) throw customScaleError();
  return applied;
}

/** Turns a write of a Scale into a write of `spec.replicas` on its parent. */
function writeScale(state: ClusterState, route: Route, live: AnyObject): Answer {
  const { resource, verb, name = '' } = route;
  if (verb === 'update') checkSameObject(route, live);
  const scale = scaleOf(resource, live);
  const sent = (verb === 'patch' ? patched(route, scaleSchema, scale) : route.body) as Scalable;
  const parents = readManagers(live.metadata.managedFields);
  const before = { object: { spec: scale.spec }, managers: scaleManagers(parents) };
  const after = changeScale(state, route, before, sent.spec);

  const replicas = (after.object as Scalable | null)?.spec?.replicas ?? 0;
  if (!Number.isInteger(replicas) || replicas < 0) {
    const issue = issueAt(['spec', 'replicas'], 'must be greater than or equal to 0');
    throw invalid({ resource, name }, [issue]);
  }
  const uid = sent.metadata?.uid;
  const resourceVersion = sent.metadata?.resourceVersion || live.metadata.resourceVersion;
  const scaled = { ...live, spec: { ...(isObject(live.spec) && live.spec), replicas } };
  const next = withManagers(scaled, parentManagers(resource, parents, after.managers));
  return commitUpdate(state, route, live, withMetadata(next, { uid, resourceVersion }));
}

/** Serves the `scale` subresource. */
export function serveScale(state: ClusterState, route: Route): Answer {
  const live = requireObject(state, route);
  const answer =
    route.verb === 'get' ? { status: 200, body: live } : writeScale(state, route, live);
  return { ...answer, body: scaleOf(route.resource, answer.body as AnyObject) };
}
