import { randomInt } from 'node:crypto';
import { issueAt } from '../fieldpath/path.js';
import { ValidationError } from '../internal/errors.js';
import { equalJson, isList, isObject, type JsonObject } from '../internal/json.js';
import { applyConfiguration } from '../merge/apply.js';
import { type Manager, readManagers, writeManagers } from '../merge/managers.js';
import { type Managed, trackUpdate, type Write } from '../merge/write.js';
import { patchContentTypes, type PatchForm } from '../patch/patch-form.js';
import { applyPatchBody } from '../patch/patch-object.js';
import type { Resource } from '../schema/resource.js';
import type { Schema } from '../schema/schema.js';
import { addressed, checkConfiguration, checkKnownFields, checkObject } from './checks.js';
import {
  type Answer,
  type ClusterState,
  findObject,
  readObject,
  requireObject,
} from './cluster-state.js';
import { blankObject } from './decode.js';
import { crdType, groupResource, isNamespace, namespaceType, type TypeMeta } from './kinds.js';
import { partOf } from './object-parts.js';
import type { Route } from './route.js';
import {
  alreadyExists,
  applyConflict,
  badRequest,
  forbidden,
  invalid,
  notFound,
  preconditionFailed,
  refusal,
} from './status.js';
import { type AnyObject, withMetadata } from './store.js';
import { prepareCreate, prepareUpdate } from './strategy.js';
import { isCreatedByUpdate, needsVersion } from './update-rules.js';

/** Who makes a request, for the merge engine. */
function writeOf(state: ClusterState, { resource, subresource, query }: Route): Write {
  return { resource, subresource, manager: query.fieldManager ?? 'unknown', time: state.now() };
}

/** The owners after a replace or a patch. An object without any stays so until its next apply. */
export function ownersAfterUpdate(
  state: ClusterState,
  route: Route,
  live: Managed,
  next: JsonObject,
): Manager[] {
  return live.managers.length > 0 ? trackUpdate(live, next, writeOf(state, route)) : [];
}

/** An object and its owners after an apply. Throws a 409 for conflicts, unless the apply is forced. */
export function afterApply(
  state: ClusterState,
  route: Route,
  live: Managed,
  config: JsonObject,
): Managed {
  const { object } = live;
  let { managers } = live;
  if (managers.length === 0) {
    const blank = { object: blankObject(route.resource), managers };
    managers = trackUpdate(blank, object, {
      ...writeOf(state, route),
      manager: 'before-first-apply',
    });
  }
  const result = applyConfiguration({ object, managers }, config, writeOf(state, route));
  if (result.conflicts.length > 0 && route.query.force !== 'true') {
    throw applyConflict(result.conflicts);
  }
  return result;
}

/** An object with the given managers as its `managedFields`. */
export function withManagers(object: AnyObject, managers: readonly Manager[]): AnyObject {
  const entries = writeManagers(managers);
  return withMetadata(object, { managedFields: entries.length > 0 ? entries : undefined });
}

/** Stores an object, or removes one that is being deleted and that nothing holds any more. */
function store(
  state: ClusterState,
  resource: Resource,
  written: AnyObject,
  object: AnyObject,
): AnyObject {
  const collection = state.store.collection(resource);
  const { deletionTimestamp, finalizers } = object.metadata;
  const isHeld = finalizers ?? (isNamespace(resource) && partOf(object, 'spec').finalizers);
  // A built-in kind is encoded from its Go type, so it reads back as it was written.
  if (!deletionTimestamp || isHeld)
    return collection.put(resource.custom ? written : object, object);
  collection.remove(object.metadata);
  return object;
}

/** Throws a 403 if a new object's namespace or CRD is being deleted. */
function checkNotTerminating(state: ClusterState, route: Route, object: AnyObject): void {
  const { resource, namespace } = route;
  const subject = { resource, name: object.metadata.name ?? '' };
  const isTerminating = (type: TypeMeta, name: string): boolean => {
    const holder = state.kinds.find(type);
    return !!holder && !!findObject(state, { resource: holder, name })?.metadata.deletionTimestamp;
  };
  if (namespace !== undefined && isTerminating(namespaceType, namespace)) {
    const why = `unable to create new content in namespace ${namespace} because it is being terminated`;
    const message = `namespace ${namespace} is being terminated`;
    throw forbidden(subject, why, [
      { reason: 'NamespaceTerminating', message, field: 'metadata.namespace' },
    ]);
  }
  if (resource.custom && isTerminating(crdType, groupResource(resource))) {
    throw forbidden(subject, 'create not allowed while custom resource definition is terminating');
  }
}

/** Stores a new object whose owners are already worked out. */
function commitCreate(state: ClusterState, route: Route, next: AnyObject): Answer {
  const { resource } = route;
  checkNotTerminating(state, route, next);
  const written = prepareCreate(state, resource, next);
  const warnings = checkObject(route, written);
  if (state.store.collection(resource).get(written.metadata)) {
    throw alreadyExists({ resource, name: written.metadata.name ?? '' });
  }
  const object = readObject(state, resource, written);
  return {
    status: 201,
    body: route.query.dryRun ? object : store(state, resource, written, object),
    warnings,
  };
}

/** A write that would change nothing but the times of its entries keeps the old ones. */
function withoutIdleTimes(live: AnyObject, next: AnyObject): AnyObject {
  const timeless = (object: AnyObject): AnyObject =>
    withMetadata(object, {
      managedFields: object.metadata.managedFields?.map(({ time, ...entry }) => entry),
    });
  return equalJson(timeless(live), timeless(next)) ? live : next;
}

/** Stores the next version of an object, whose owners are already worked out. */
export function commitUpdate(
  state: ClusterState,
  route: Route,
  live: AnyObject,
  next: AnyObject,
): Answer {
  const { resource, name = '' } = route;
  const { resourceVersion } = next.metadata;
  if (!resourceVersion && needsVersion(resource)) {
    const issue = issueAt(['metadata', 'resourceVersion'], 'must be specified for an update');
    throw invalid({ resource, name }, [issue]);
  }
  if (resourceVersion && resourceVersion !== live.metadata.resourceVersion) {
    const why =
      'the object has been modified; please apply your changes to the latest version and try again';
    throw preconditionFailed({ resource, name }, why);
  }
  const written = withoutIdleTimes(live, prepareUpdate(state, route, live, next));
  const warnings = checkObject(route, written, live);
  const object = readObject(state, resource, written);
  const body = route.query.dryRun ? object : store(state, resource, written, object);
  return { status: 200, body, warnings };
}

/** A write by one of the cluster's own controllers, which is not checked. */
export function writeAsController(
  state: ClusterState,
  resource: Resource,
  live: AnyObject,
  next: AnyObject,
  subresource?: string,
  manager = 'kube-controller-manager',
): void {
  const before = { object: live, managers: readManagers(live.metadata.managedFields) };
  const write = { resource, subresource, manager, time: state.now() };
  const managers = before.managers.length > 0 ? trackUpdate(before, next, write) : [];
  const object = withManagers(next, managers);
  store(state, resource, object, object);
}

export function removeFinalizer(
  state: ClusterState,
  resource: Resource,
  object: AnyObject,
  finalizer: string,
): void {
  const others = object.metadata.finalizers?.filter((other) => other !== finalizer);
  const finalizers = others?.length ? others : undefined;
  writeAsController(state, resource, object, withMetadata(object, { finalizers }));
}

/** A document with the merge, strategic or JSON patch of a request applied to it. */
export function patched(route: Route, schema: Schema, document: unknown): unknown {
  const { resource, contentType, body } = route;
  const forms = Object.keys(patchContentTypes) as PatchForm[];
  const form = forms.find((known) => patchContentTypes[known] === contentType);
  if (!form || (form === 'strategic' && resource.custom)) {
    throw refusal(
      415,
      'UnsupportedMediaType',
      `${resource.kind} takes no ${contentType ?? 'body'}`,
    );
  }
  if (!(form === 'json' ? isList(body) : isObject(body))) {
    throw badRequest(`the body is not of the type ${patchContentTypes[form]}`);
  }
  try {
    return applyPatchBody(schema, document, form, body);
  } catch (error) {
    if (!(error instanceof ValidationError)) throw error;
    // The server does not say which operation of a JSON Patch failed.
    const generic = 'the server rejected our request due to an error in our request';
    throw refusal(422, 'Invalid', form === 'json' ? generic : error.message);
  }
}

/** The managers that a write starts from. One to the main resource may set or clear them. */
function managersBefore(route: Route, live: AnyObject, sent: AnyObject): Manager[] {
  const given = route.subresource ? undefined : sent.metadata.managedFields;
  const isReset = equalJson(given, []) || equalJson(given, [{}]);
  return isReset ? [] : readManagers(given ?? live.metadata.managedFields);
}

const nameCharacters = 'bcdfghjklmnpqrstvwxz2456789';

function nameFor({ resource }: Route, { metadata: { name, generateName } }: AnyObject): string {
  if (name) return name;
  if (!generateName) {
    const issue = issueAt(['metadata', 'name'], 'name or generateName is required');
    throw invalid({ resource, name: '' }, [issue]);
  }
  const suffix = Array.from({ length: 5 }, () => nameCharacters[randomInt(nameCharacters.length)]);
  return generateName.slice(0, 58) + suffix.join('');
}

/** The object of a create, a replace or a patch, without the owner references that it repeats. */
function readSent(state: ClusterState, route: Route, sent: AnyObject): AnyObject {
  checkKnownFields(route, sent);
  const object = readObject(state, route.resource, sent);
  const { ownerReferences: owners } = object.metadata;
  if (route.subresource || !isList(owners)) return object;
  const isFirst = (owner: unknown, index: number): boolean =>
    owners.findIndex((other) => equalJson(other, owner)) === index;
  return withMetadata(object, { ownerReferences: owners.filter(isFirst) });
}

export function createObject(state: ClusterState, route: Route): Answer {
  const sent = addressed(route, route.body);
  if (sent.metadata.resourceVersion && route.verb === 'create') {
    throw refusal(
      500,
      'InternalError',
      'resourceVersion should not be set on objects to be created',
    );
  }
  const next = withMetadata(readSent(state, route, sent), { name: nameFor(route, sent) });
  const blank = blankObject(route.resource);
  const before = { object: blank, managers: managersBefore(route, blank, sent) };
  const managers = trackUpdate(before, next, writeOf(state, route));
  return commitCreate(state, route, withManagers(next, managers));
}

/** Writes a whole object over the live one. Its sender comes to own what differs. */
function overwrite(state: ClusterState, route: Route, live: AnyObject, body: unknown): Answer {
  const sent = addressed(route, body);
  const next = readSent(state, route, sent);
  const before = { object: live, managers: managersBefore(route, live, sent) };
  const managers = ownersAfterUpdate(state, route, before, next);
  return commitUpdate(state, route, live, withManagers(next, managers));
}

/** A PUT that names a uid is meant for that object only. */
export function checkSameObject(route: Route, live: AnyObject | undefined): void {
  const { resource, name = '', body } = route;
  const uid = isObject(body) && isObject(body.metadata) ? body.metadata.uid : undefined;
  if (!uid || uid === live?.metadata.uid) return;
  throw preconditionFailed({ resource, name }, "the uid in the precondition is not the object's");
}

export function replaceObject(state: ClusterState, route: Route): Answer {
  const sent = addressed(route, route.body);
  const mayCreate = isCreatedByUpdate(route.resource) && !route.subresource;
  const live = mayCreate ? findObject(state, route) : requireObject(state, route);
  checkSameObject(route, live);
  return live ? overwrite(state, route, live, sent) : createObject(state, route);
}

export function patchStored(state: ClusterState, route: Route): Answer {
  const live = requireObject(state, route);
  return overwrite(state, route, live, patched(route, route.resource.schema, live));
}

/** Applies a configuration to the object that a request addresses, creating it if need be. */
export function applyObject(state: ClusterState, route: Route): Answer {
  const { resource, subresource, name = '' } = route;
  const config = addressed(route, route.body);
  if (config.metadata.managedFields) throw badRequest('metadata.managedFields must be nil');
  const live = findObject(state, route);
  if (!live && subresource) throw notFound({ resource, name });
  if (!live && config.metadata.uid) {
    const why = `uid mismatch: the provided object specified uid ${config.metadata.uid}, and no existing object was found`;
    throw preconditionFailed({ resource, name }, why);
  }

  checkConfiguration(resource.schema, config);
  const managers = readManagers(live?.metadata.managedFields);
  const result = afterApply(
    state,
    route,
    { object: live ?? blankObject(resource), managers },
    config,
  );
  const next = withManagers(readObject(state, resource, result.object, true), result.managers);
  return live ? commitUpdate(state, route, live, next) : commitCreate(state, route, next);
}
