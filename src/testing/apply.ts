import { readManagers } from '../merge/managers.js';
import { addressed, checkUniqueItems } from './checks.js';
import { type Answer, type ClusterState, findObject, readObject } from './cluster-state.js';
import { commitCreate, commitUpdate, withManagers } from './commit.js';
import type { Route } from './route.js';
import { badRequest, notFound, preconditionFailed } from './status.js';
import { blankObject } from './strategy.js';
import { afterApply } from './track.js';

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

  checkUniqueItems(resource.schema, config);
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
