import { equalJson, type JsonObject } from '../internal/json.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { type Applier, fieldsOf, otherEntries } from './applier.js';
import { differences } from './differences.js';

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
    const rest = (object: KubeObject): unknown => ({
      ...object,
      metadata: {
        ...object.metadata,
        generation: undefined,
        managedFields: otherEntries(object, applier),
      },
    });
    return equalJson(rest(before), rest(after));
  }
  const sent = {
    ...body,
    metadata: { ...(body.metadata as JsonObject), resourceVersion: undefined },
  };
  const found = (object: KubeObject): unknown =>
    differences(resource.schema, sent, object).map(({ path, stored }) => [path, stored]);
  return equalJson(found(before), found(after));
}
