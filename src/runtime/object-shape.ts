import {
  cloneJson,
  equalJson,
  getEntry,
  isList,
  isObject,
  isPlainObject,
  type JsonObject,
  setEntry,
} from '../internal/json.js';
import { markPartial } from '../internal/partial-objects.js';
import type { KubeObject } from '../schema/resource.js';
import { copyDeeply, freezeDeeply } from './deep-json.js';
import type { Subscription } from './subscription.js';

/** Turns an object from the server, whose parts are frozen, into the frozen one that users get. */
export type Shape = (object: KubeObject) => KubeObject;

/** Caches and controllers work from these, so no transform can take them away. */
const essentialMetadata = [
  'name',
  'namespace',
  'uid',
  'resourceVersion',
  'generation',
  'deletionTimestamp',
  'ownerReferences',
] as const;

/** A copy in which the parts that equal the original's are the original's, which other objects share. */
function reuseParts(value: unknown, original: unknown): unknown {
  if (equalJson(value, original)) return original;
  if (isList(value) && isList(original)) {
    return value.map((item, index) => reuseParts(item, original[index]));
  }
  if (!isPlainObject(value) || !isObject(original)) return cloneJson(value);
  const copy: JsonObject = {};
  for (const [name, entry] of Object.entries(value)) {
    if (entry !== undefined) setEntry(copy, name, reuseParts(entry, getEntry(original, name)));
  }
  return copy;
}

function transformed(object: KubeObject, transform: (object: KubeObject) => unknown): KubeObject {
  const given = transform(copyDeeply(object));
  if (!isPlainObject(given)) {
    throw new TypeError('The transform must return a plain object, and cannot be async.');
  }
  const metadata: JsonObject = isObject(given.metadata) ? { ...given.metadata } : {};
  for (const name of essentialMetadata) metadata[name] = object.metadata[name];
  const { apiVersion, kind } = object;
  return freezeDeeply(reuseParts({ ...given, apiVersion, kind, metadata }, object)) as KubeObject;
}

/** @param report Gets what a transform throws. The object is then kept as it came. */
export function shapeOf(
  { target, metadataOnly, transform }: Subscription,
  report?: (error: unknown) => void,
): Shape {
  const { apiVersion, kind } = target.resource;
  return (given) => {
    let object = metadataOnly ? { apiVersion, kind, metadata: given.metadata } : given;
    Object.freeze(object);
    try {
      if (transform) object = transformed(object, transform);
    } catch (error) {
      report?.(error);
    }
    if (metadataOnly || transform) markPartial(object);
    return object;
  };
}

/** All that a watch without `keepObjects` remembers of an object. */
export function identityOf({ apiVersion, kind, metadata }: KubeObject): KubeObject {
  const { name, namespace, uid, resourceVersion } = metadata;
  const identity = {
    apiVersion,
    kind,
    metadata: cloneJson({ name, namespace, uid, resourceVersion }),
  };
  markPartial(identity);
  return freezeDeeply(identity as KubeObject);
}
