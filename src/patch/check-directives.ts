import { itemIdentity, itemSegment } from '../fieldpath/list-item.js';
import type { Path } from '../fieldpath/path.js';
import { getEntry, isList, isObject, type JsonObject } from '../internal/json.js';
import { entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import type { CheckContext } from './check-context.js';
import { checkUnknownField, checkValue } from './check-value.js';
import { deletePrefix, fieldOf, isDirective } from './directives.js';
import { mergeRule, positionsIn } from './list-rule.js';

/** Checks one directive of an object in a strategic merge patch. */
export function checkDirective(
  schema: Schema,
  patch: JsonObject,
  name: string,
  path: Path,
  context: CheckContext,
): void {
  // The server obeys a directive only inside an object that exists. Elsewhere it drops the whole
  // object for `$patch`, and takes the others for fields.
  context.dependsOnObject();
  const value = patch[name];
  const fail = (message: string): void => context.report([...path, name], message);
  if (name === '$patch') {
    if (path.length === 0) fail('the whole object cannot be replaced or deleted by a patch');
    else if (value !== 'replace' && value !== 'delete') fail('expected "replace" or "delete"');
    else if (value === 'delete' && Object.keys(patch).length > 1) {
      fail('"delete" discards the fields beside it');
    }
  } else if (!isList(value)) fail('expected a list');
  else if (name === '$retainKeys') {
    for (const key of value) {
      if (typeof key !== 'string') fail('expected a list of field names');
      else if (!entrySchema(schema, key)) checkUnknownField(schema, key, [...path, name], context);
    }
    const retained = new Set(value);
    for (const [key, entry] of Object.entries(patch)) {
      if (entry === null || isDirective(key) || retained.has(key)) continue;
      fail(`must list "${key}", since the patch sets it`);
    }
  } else checkListDirective(schema, patch, name, value, path, context);
}

function checkListDirective(
  schema: Schema,
  patch: JsonObject,
  name: string,
  items: unknown[],
  path: Path,
  context: CheckContext,
): void {
  const at = [...path, name];
  const fail = (message: string): void => context.report(at, message);
  const field = fieldOf(name);
  const list = entrySchema(schema, field);
  if (!list) {
    checkUnknownField(schema, field, at, context);
    return;
  }
  const rule = mergeRule(list, context.resource.custom);
  if (!rule) {
    fail(`${field} is not a merged list; give all of it instead`);
    return;
  }
  const deletes = name.startsWith(deletePrefix);
  if (deletes && rule.keys) {
    fail("delete an object by its key, with $patch: 'delete'");
    return;
  }

  items.forEach((item, index) => {
    checkValue(itemSchema(list), item, [...at, itemSegment(rule, item, index)], context, 'part');
    if (itemIdentity(rule, item) === undefined) fail(`each item needs ${String(rule.keys)}`);
  });
  const given = getEntry(patch, field);
  if (given === null) {
    fail(`the patch also deletes ${field}`);
    return;
  }
  const positions = positionsIn(rule, items);
  const ranks = (isList(given) ? given : [])
    .filter((item) => !isObject(item) || item.$patch === undefined)
    .map((item) => positions.get(itemIdentity(rule, item)) ?? -1);
  if (deletes) {
    if (ranks.some((rank) => rank >= 0)) fail('the patch both adds and deletes a value');
  } else if (items.length > 0 && ranks.some((rank, index) => rank <= (ranks[index - 1] ?? -1))) {
    fail(`must name each item that the patch gives in ${field}, in the same order`);
  }
}
