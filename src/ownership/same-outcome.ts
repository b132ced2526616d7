import { equalJson, type JsonObject } from '../internal/json.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { type Applier, fieldsOf, otherEntries } from './applier.js';
import { changesBetween } from './changes.js';
import { differences } from './differences.js';
import { digestOf } from './receipt.js';

/**
 * Whether an apply left an object and its ownership as they were. The resourceVersion cannot tell:
 * a dry run never moves it, and it also moves when someone else writes between the read and the apply.
 */
export function isSameOutcome(
  resource: Resource,
  body: JsonObject,
  applier: Applier,
  before: KubeObject,
  after: KubeObject,
): boolean {
  if (!fieldsOf(before, applier).equals(fieldsOf(after, applier))) return false;
  if (before.metadata.resourceVersion === after.metadata.resourceVersion) {
    return (
      changesBetween(resource, before, after).length === 0 &&
      equalJson(otherEntries(before, applier), otherEntries(after, applier))
    );
  }
  const { metadata, ...rest } = body;
  const sent = { ...rest, metadata: { ...(metadata as JsonObject), resourceVersion: undefined } };
  const digest = (object: KubeObject): string =>
    digestOf(differences(resource.schema, sent, object));
  return digest(before) === digest(after);
}
