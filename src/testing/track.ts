import type { JsonObject } from '../internal/json.js';
import { applyConfiguration } from '../merge/apply.js';
import type { Manager } from '../merge/managers.js';
import { trackUpdate } from '../merge/update.js';
import type { Managed, Write } from '../merge/write.js';
import type { ClusterState } from './cluster-state.js';
import type { Route } from './route.js';
import { applyConflict } from './status.js';
import { blankObject } from './strategy.js';

/** Who makes a request, for the merge engine. */
export function writeOf(state: ClusterState, { resource, subresource, query }: Route): Write {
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
