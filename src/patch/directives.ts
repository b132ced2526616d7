import { isObject } from '../internal/json.js';

/** Followed by a list's name: the order that its items are to take. */
export const orderPrefix = '$setElementOrder/';

/** Followed by the name of a merged list of scalars: the values to take out of it. */
export const deletePrefix = '$deleteFromPrimitiveList/';

/** Whether an entry of a strategic merge patch is an instruction rather than data. */
export function isDirective(name: string): boolean {
  return (
    name === '$patch' ||
    name === '$retainKeys' ||
    name.startsWith(orderPrefix) ||
    name.startsWith(deletePrefix)
  );
}

/** The field that an entry is about: itself, or the list that a directive names. */
export function fieldOf(name: string): string {
  return isDirective(name) ? name.slice(name.indexOf('/') + 1) : name;
}

/** Whether a value is an object with the given `$patch` directive. */
export function hasDirective(value: unknown, directive: 'delete' | 'replace'): boolean {
  return isObject(value) && value.$patch === directive;
}
