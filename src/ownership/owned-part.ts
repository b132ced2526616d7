import { groupItems } from '../fieldpath/element.js';
import type { FieldSet } from '../fieldpath/field-set.js';
import { itemKey } from '../fieldpath/list-item.js';
import { formatPath } from '../fieldpath/path.js';
import { getEntry, isList, isObject, type JsonObject, setEntry } from '../internal/json.js';
import { isGranularList, isGranularObject } from '../merge/field-set-of.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { OwnershipError } from './ownership-error.js';

/** One place in an object. */
interface Place {
  readonly schema: Schema;
  /** What the manager owns there, and what everyone else does. */
  readonly own: FieldSet;
  readonly others: FieldSet;
  /** Go types hold it, as they do built-in kinds and the metadata of any resource. */
  readonly isGoTyped: boolean;
}

/** The part of an object that a manager owns, such that applying it gives the same ownership. */
export function ownedPart(
  resource: Resource,
  live: KubeObject,
  own: FieldSet,
  others: FieldSet,
): JsonObject {
  const schema = { ...resource.schema, embedded: true };
  return ownedEntries({ schema, own, others, isGoTyped: !resource.custom }, { ...live });
}

/**
 * The server drops empty values, yet they stay owned. For a scalar or a struct only null is sure to
 * be dropped again: `false` or `0` would be stored if the field is a pointer.
 */
function droppedValue({ schema, own, others, isGoTyped }: Place): unknown {
  // Sending the field counts as adding it, which would conflict with its other owners.
  if (own.children.size > 0 || !others.isEmpty) return undefined;
  if (!isGoTyped) return schema.type === 'any' && !schema.nullable ? null : undefined;
  if (schema.type === 'list' && !schema.listType) return [];
  return schema.values ? {} : null;
}

function ownedValue(place: Place, live: unknown): unknown {
  if (live === undefined) return droppedValue(place);
  if (isGranularList(place.schema, live)) return ownedItems(place, live);
  if (!isGranularObject(place.schema, live)) return live;
  const owned = ownedEntries(place, live);
  return place.own.member || Object.keys(owned).length > 0 ? owned : undefined;
}

function ownedEntries(parent: Place, live: JsonObject): JsonObject {
  const owned: JsonObject = {};
  for (const [element, own] of parent.own.children) {
    if (!element.startsWith('f:')) continue;
    const name = element.slice(2);
    const schema = entrySchema(parent.schema, name) ?? anySchema;
    const isGoTyped = parent.isGoTyped || (name === 'metadata' && parent.schema.embedded === true);
    const stored = getEntry(live, name);
    let value = ownedValue(
      { schema, own, others: parent.others.child(element), isGoTyped },
      stored,
    );
    // In a declared field an empty list owns nothing. Null owns the list, and leaves its items.
    const ownsListAlone = schema.listType && own.children.size === 0 && isList(stored);
    if (ownsListAlone && stored.length > 0 && parent.schema.fields?.().has(name)) value = null;
    if (value !== undefined) setEntry(owned, name, value);
  }
  return owned;
}

function ownedItems({ schema: list, own, others, isGoTyped }: Place, live: unknown[]): unknown[] {
  const owned: unknown[] = [];
  for (const [element, [item, ...duplicates]] of groupItems(list, live)) {
    const below = own.child(element);
    if (below.isEmpty) continue;
    const key = itemKey(list, item);
    if (key && duplicates.length > 0) {
      const where = formatPath([{ key }]);
      throw new OwnershipError(`The object has several items ${where}, which no apply can hold.`);
    }
    const place = {
      schema: itemSchema(list),
      own: below.asMember(),
      others: others.child(element),
      isGoTyped,
    };
    const part = ownedValue(place, item);
    // Naming an item that holds nothing of the manager's would claim it.
    if (!below.member && isObject(part) && Object.keys(part).length === 0) continue;
    owned.push(key && isObject(part) ? { ...neededKey(list, key), ...part } : part);
  }
  return owned;
}

/** A key field that has its default is implied, and naming it would claim it. */
function neededKey({ keyDefaults = {} }: Schema, key: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(key).filter(([name, value]) => value !== getEntry(keyDefaults, name)),
  );
}
