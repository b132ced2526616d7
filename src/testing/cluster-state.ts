import type { JsonObject } from '../internal/json.js';
import type { Resource } from '../schema/resource.js';
import { decode } from './decode.js';
import { setDefaults } from './defaults.js';
import type { ServedKinds } from './kinds.js';
import type { ServiceAddresses } from './service-addresses.js';
import { notFound } from './status.js';
import type { AnyObject, Location, Store } from './store.js';

/** What every handler of a request works on. */
export interface ClusterState {
  readonly store: Store;
  readonly kinds: ServedKinds;
  readonly addresses: ServiceAddresses;
  readonly collectsGarbage: boolean;
  /** The present, as a Time. */
  now(): string;
  /** Fills in the test's own defaults, in place. */
  defaults(object: AnyObject): void;
}

/** A successful answer. */
export interface Answer {
  readonly status: number;
  readonly body: unknown;
  readonly warnings?: readonly string[] | undefined;
}

/** An object as the server reads it, from a request or from etcd: decoded, and with defaults. */
export function readObject(
  state: ClusterState,
  resource: Resource,
  given: JsonObject,
  isApplied = false,
): AnyObject {
  const object = decode(resource, given, isApplied);
  state.defaults(object);
  setDefaults(resource, object);
  return object;
}

/** A stored object in the version that a request asks for. Versions differ only by their schema. */
export function atVersion(resource: Resource, object: AnyObject): AnyObject {
  const { apiVersion } = resource;
  return object.apiVersion === apiVersion ? object : decode(resource, { ...object, apiVersion });
}

/** The object that a request addresses, if it exists. */
export function findObject(
  { store }: ClusterState,
  target: Location & { readonly resource: Resource },
): AnyObject | undefined {
  const object = store.collection(target.resource).get(target);
  return object && atVersion(target.resource, object);
}

/** The object that a request addresses. Throws a 404 if it does not exist. */
export function requireObject(
  state: ClusterState,
  target: Location & { readonly resource: Resource },
): AnyObject {
  const object = findObject(state, target);
  if (!object) throw notFound({ resource: target.resource, name: target.name ?? '' });
  return object;
}
