import { itemIdentity, itemSegment } from '../fieldpath/element.js';
import type { PathSegment } from '../fieldpath/path.js';
import { equalJson, getEntry, isList, isObject, type JsonObject } from '../internal/json.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { type Applier, fieldsOf, otherEntries } from './applier.js';

/** A place where an object does not hold, letter for letter, what a configuration sets. */
export interface Difference {
  readonly path: PathSegment[];
  readonly schema: Schema;
  readonly sent: unknown;
  readonly stored: unknown;
}

/**
 * Where merging a configuration into an object would change it. What the configuration does not
 * mention is no difference. It runs after every apply, so a path is made only for what differs.
 */
export function differences(schema: Schema, sent: unknown, stored: unknown): Difference[] {
  const found: Difference[] = [];
  compare(found, schema, sent, stored);
  return found;
}

function compare(found: Difference[], schema: Schema, sent: unknown, stored: unknown): void {
  if (sent === stored || sent === undefined) return;
  const isMap = isObject(stored) && !schema.atomic;
  const isKeyed = isList(stored) && schema.listType !== undefined;
  // Null leaves the contents of a granular container alone.
  if (sent === null && (isMap || isKeyed) && Object.keys(stored).length > 0) return;
  if (isMap && isObject(sent)) {
    for (const name of Object.keys(sent)) {
      const storedEntry = getEntry(stored, name);
      if (sent[name] === storedEntry) continue;
      const start = found.length;
      compare(found, entrySchema(schema, name) ?? anySchema, sent[name], storedEntry);
      if (found.length > start) prefix(found, start, name);
    }
  } else if (isKeyed && isList(sent)) compareItems(found, schema, sent, stored);
  else if (!equalJson(sent, stored)) found.push({ path: [], schema, sent, stored });
}

function prefix(found: Difference[], start: number, segment: PathSegment): void {
  for (let index = start; index < found.length; index++) found[index]?.path.unshift(segment);
}

function compareItems(
  found: Difference[],
  schema: Schema,
  sent: unknown[],
  stored: unknown[],
): void {
  // Most lists are stored as they are, which is quicker to see without the schema.
  if (equalJson(sent, stored)) return;
  const sentIds = sent.map((item) => itemIdentity(schema, item));
  // An apply also adds missing items, collapses duplicates and puts its items in its own order.
  const isInOrder = (items: unknown[]): boolean =>
    items.length === sent.length &&
    items.every((item, index) => itemIdentity(schema, item) === sentIds[index]);
  let matches = stored;
  let isAligned = isInOrder(stored);
  // Usually no other manager has an item here.
  if (!isAligned) {
    const isSent = new Set(sentIds);
    matches = stored.filter((item) => isSent.has(itemIdentity(schema, item)));
    isAligned = isInOrder(matches);
  }
  if (!isAligned) found.push({ path: [], schema, sent, stored: matches });
  else {
    sent.forEach((item, index) => {
      const start = found.length;
      compare(found, itemSchema(schema), item, matches[index]);
      if (found.length > start) prefix(found, start, itemSegment(schema, item, index));
    });
  }
}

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
