import { isList, type JsonObject, setEntry } from '../internal/json.js';

// Nothing here recurses: one custom resource that nests deeper than the stack must not stop the
// watch of all the others.

export function freezeDeeply<Value>(root: Value): Value {
  const pending: unknown[] = [root];
  for (let value = pending.pop(); value; value = pending.pop()) {
    for (const entry of Object.values(Object.freeze(value))) {
      if (typeof entry === 'object' && entry !== null) pending.push(entry);
    }
  }
  return root;
}

/** A copy of parsed JSON that is not frozen and shares no part, even with itself. */
export function copyDeeply<Value>(root: Value): Value {
  const holder = { root };
  const pending: JsonObject[] = [holder];
  for (let copy = pending.pop(); copy; copy = pending.pop()) {
    for (const [name, entry] of Object.entries(copy)) {
      if (typeof entry !== 'object' || entry === null) continue;
      const inner = isList(entry) ? entry.slice() : { ...entry };
      setEntry(copy, name, inner);
      pending.push(inner);
    }
  }
  return holder.root;
}

export function equalDeeply(first: object, second: object): boolean {
  const pending: [unknown, unknown][] = [[first, second]];
  for (let pair = pending.pop(); pair; pair = pending.pop()) {
    const [left, right] = pair;
    if (typeof left !== 'object' || typeof right !== 'object' || !left || !right) return false;
    const entries: [string, unknown][] = Object.entries(left);
    if (entries.length !== Object.keys(right).length) return false;
    for (const [name, entry] of entries) {
      const other: unknown = Reflect.get(right, name);
      if (!Object.is(entry, other)) pending.push([entry, other]);
    }
  }
  return true;
}
