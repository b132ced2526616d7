import { itemIdentity } from '../fieldpath/element.js';
import { getEntry, isList, isPlainObject, type JsonObject, setEntry } from '../internal/json.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';

/**
 * Merges an applied value into a live one, as server-side apply does before it prunes. Objects merge
 * entry by entry, keyed lists upsert, sets unite, and everything else is replaced. Neither input is
 * changed, and the result shares with them whatever needed no merging.
 */
export function mergeValues(schema: Schema, live: unknown, applied: unknown): unknown {
  if (applied === undefined) return live;
  if (typeof live !== 'object' || live === null || schema.atomic) return applied;
  // On a container that merges, null owns the container and removes nothing from it.
  if (isList(live)) {
    if (!schema.listType || live.length === 0) return applied;
    if (applied === null) return live;
    return isList(applied) ? mergeLists(schema, live, applied) : applied;
  }
  if (applied === null) return Object.keys(live).length > 0 ? live : null;
  // What is not JSON, such as a Date, is kept for validation to name.
  return isPlainObject(applied) ? mergeObjects(schema, live as JsonObject, applied) : applied;
}

function mergeObjects(schema: Schema, live: JsonObject, applied: JsonObject): JsonObject {
  const merged = { ...live };
  for (const name of Object.keys(applied)) {
    let value = applied[name];
    if (value === undefined) continue;
    // A scalar replaces whatever is there.
    const current = typeof value === 'object' ? getEntry(live, name) : undefined;
    if (typeof current === 'object') {
      value = mergeValues(entrySchema(schema, name) ?? anySchema, current, value);
    }
    setEntry(merged, name, value);
  }
  return merged;
}

/**
 * Applied items come out in the applied order, and the other live items keep their places among
 * them: live `a,b,x,y` and applied `b,a` give `b,x,y,a`.
 */
function mergeLists(schema: Schema, live: unknown[], applied: unknown[]): unknown[] {
  // An item without a key matches nothing. It is kept, for validation to name.
  const identify = (item: unknown): unknown => itemIdentity(schema, item) ?? Symbol();
  const liveIds = live.map(identify);
  const appliedIds = applied.map(identify);
  const isApplied = new Set(appliedIds);
  const liveItems = new Map<unknown, unknown>();
  // Live duplicates are replaced by the applied item, not merged with it.
  liveIds.forEach((id, index) => {
    const { size } = liveItems;
    if (liveItems.set(id, live[index]).size === size) liveItems.set(id, undefined);
  });
  const shared = appliedIds.filter((id) => liveItems.has(id));

  const merged: unknown[] = [];
  let liveIndex = 0;
  let sharedIndex = 0;
  appliedIds.forEach((id, index) => {
    const nextShared = shared[sharedIndex];
    // Pass live items up to the next one that both lists hold; new items go just before it.
    while (liveIndex < live.length) {
      const liveId = liveIds[liveIndex];
      if (liveId === nextShared && liveId !== id) break;
      liveIndex++;
      if (!isApplied.has(liveId)) merged.push(live[liveIndex - 1]);
      else if (liveId === id || nextShared === undefined) break;
    }
    if (id === nextShared) sharedIndex++;
    merged.push(mergeValues(itemSchema(schema), liveItems.get(id), applied[index]));
  });
  for (; liveIndex < live.length; liveIndex++) {
    if (!isApplied.has(liveIds[liveIndex])) merged.push(live[liveIndex]);
  }
  return merged;
}
