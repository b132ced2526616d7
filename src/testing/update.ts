import { randomInt } from 'node:crypto';
import { issueAt } from '../fieldpath/path.js';
import { equalJson, isObject } from '../internal/json.js';
import { type Manager, readManagers } from '../merge/managers.js';
import { trackUpdate } from '../merge/update.js';
import { addressed } from './checks.js';
import { type Answer, type ClusterState, readObject, requireObject } from './cluster-state.js';
import { commitCreate, commitUpdate, withManagers } from './commit.js';
import { patched } from './patch.js';
import type { Route } from './route.js';
import { invalid, preconditionFailed, refusal } from './status.js';
import { type AnyObject, withMetadata } from './store.js';
import { blankObject } from './strategy.js';
import { ownersAfterUpdate, writeOf } from './track.js';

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

export function createObject(state: ClusterState, route: Route): Answer {
  const sent = addressed(route, route.body);
  if (sent.metadata.resourceVersion) {
    throw refusal(
      500,
      'InternalError',
      'resourceVersion should not be set on objects to be created',
    );
  }
  const next = withMetadata(readObject(state, route.resource, sent), {
    name: nameFor(route, sent),
  });
  const blank = blankObject(route.resource);
  const before = { object: blank, managers: managersBefore(route, blank, sent) };
  const managers = trackUpdate(before, next, writeOf(state, route));
  return commitCreate(state, route, withManagers(next, managers));
}

/** Writes a whole object over the live one. Its sender comes to own what differs. */
function overwrite(state: ClusterState, route: Route, live: AnyObject, body: unknown): Answer {
  const sent = addressed(route, body);
  const next = readObject(state, route.resource, sent);
  const before = { object: live, managers: managersBefore(route, live, sent) };
  const managers = ownersAfterUpdate(state, route, before, next);
  return commitUpdate(state, route, live, withManagers(next, managers));
}

/** A PUT that names a uid is meant for that object only. */
export function checkSameObject(route: Route, live: AnyObject): void {
  const { resource, name = '', body } = route;
  const uid = isObject(body) && isObject(body.metadata) ? body.metadata.uid : undefined;
  if (!uid || uid === live.metadata.uid) return;
  throw preconditionFailed({ resource, name }, "the uid in the precondition is not the object's");
}

export function replaceObject(state: ClusterState, route: Route): Answer {
  const { resource, name = '' } = route;
  const { metadata } = addressed(route, route.body);
  const live = requireObject(state, route);
  checkSameObject(route, live);
  if (resource.custom && !metadata.resourceVersion) {
    const issue = issueAt(['metadata', 'resourceVersion'], 'must be specified for an update');
    throw invalid({ resource, name }, [issue]);
  }
  return overwrite(state, route, live, route.body);
}

export function patchStored(state: ClusterState, route: Route): Answer {
  const live = requireObject(state, route);
  return overwrite(state, route, live, patched(route, route.resource.schema, live));
}
