import { itemIdentity } from '../fieldpath/list-item.js';
import { equalJson, isList, isObject } from '../internal/json.js';
import { itemSchema, type Schema } from '../schema/schema.js';

function itemMatcher(list: Schema, field: string, wanted: unknown): (item: unknown) => boolean {
  const { keys, keyDefaults = {} } = list;
  if (!keys) {
    if (isObject(wanted) || itemSchema(list).type !== 'object') {
      return (item) => equalJson(item, wanted);
    }
    throw new TypeError(`The items of "${field}" have no key, so give the whole item to remove.`);
  }
  const [only, other] =
    keys.length > 1 ? keys.filter((key) => !Object.hasOwn(keyDefaults, key)) : keys;
  const key = isObject(wanted) || !only || other ? wanted : { [only]: wanted };
  const identity = itemIdentity(list, key);
  if (identity !== undefined) return (item) => itemIdentity(list, item) === identity;
  throw new TypeError(`An item of "${field}" is named by an object with ${keys.join(' and ')}.`);
}

/** A list or a map without one of its items, or `undefined` if that was its last. */
export function removeItem(schema: Schema, field: string, value: unknown, item: unknown): unknown {
  if (isList(value)) {
    const matches = itemMatcher(schema, field, item);
    const kept = value.filter((candidate) => !matches(candidate));
    return kept.length === 0 && value.length > 0 ? undefined : kept;
  }
  if (!isObject(value) || !Object.hasOwn(value, String(item))) return value;
  const { [String(item)]: removed, ...kept } = value;
  return Object.keys(kept).length > 0 ? kept : undefined;
}
