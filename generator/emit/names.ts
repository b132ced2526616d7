/** The names that were chosen for one module, and that later runs must keep. */
export interface ModuleNames {
  /** By type name, a path to a place where the type occurs, such as `Widget.spec.parts[]`. */
  types: Record<string, string>;
  /** By type name and field, the setters that are not simply `with` plus the capitalised field. */
  setters?: Record<string, Record<string, string>>;
}

/** What keeps generated names stable, by module. It is plain JSON. */
export type Names = Record<string, ModuleNames>;

/** Entries as an object with its keys in order, so that output does not depend on history. */
export function sortedObject<Value>(entries: Iterable<[string, Value]>): Record<string, Value> {
  return Object.fromEntries([...entries].sort(([a], [b]) => (a < b ? -1 : 1)));
}
