import { itemIdentity, itemSegment, positionsIn } from '../fieldpath/element.js';
import type { Path } from '../fieldpath/path.js';
import { getEntry, isList, isObject, isPlainObject, type JsonObject } from '../internal/json.js';
import { isSecret } from '../internal/secrets.js';
import { isCrd } from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import {
  type CheckContext,
  checkUnknownField,
  checkValue,
  misplacedDirective,
} from './check-value.js';
import { scaleSchema } from './scale.js';
import {
  confusionAdvice,
  deletePrefix,
  fieldOf,
  hasDirective,
  ignoredKeys,
  isDirective,
  type KeyedSchema,
  mergeRule,
} from './strategic/lists.js';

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

/** The merged lists with one key in which the server lets that key repeat. */
const listsWithRepeats = new Set<unknown>([
  'addresses',
  'env',
  'hostAliases',
  'imagePullSecrets',
  'secrets',
]);

/** Checks the body of a merge or strategic patch. */
export function checkMergeBody(schema: Schema, patch: JsonObject, context: CheckContext): void {
  checkObject(schema, patch, [], context, false);
  for (const name of ['apiVersion', 'kind'] as const) {
    const expected = context.resource[name];
    const isOther = patch[name] !== undefined && patch[name] !== expected;
    if (isOther && schema !== scaleSchema()) context.report([name], `expected ${expected}`);
  }
  if (isSecret(context.resource) && patch.stringData !== undefined) {
    const { stringData } = patch;
    if (stringData === null || Object.values(stringData).includes(null)) {
      context.report(['stringData'], 'is never stored, so null deletes nothing; delete from data');
    }
  }
  const { spec } = patch;
  if (context.form === 'strategic' && isCrd(context.resource) && isObject(spec)) {
    const versions = entrySchema(entrySchema(schema, 'spec') ?? anySchema, 'versions');
    const replaces = (value: unknown): boolean => hasDirective(value, 'replace');
    if (!isList(spec.versions) || mergeRule(versions ?? anySchema, false)) return;
    if (replaces(spec) || spec.versions.some(replaces)) return;
    context.report(
      ['spec', 'versions'],
      'a strategic patch replaces this list, and deletes every version and property that it ' +
        "leaves out; merge it by name with mergeKeys { 'spec.versions': 'name' } " +
        "(--merge-key spec.versions=name), or add the item { $patch: 'replace' }",
    );
  }
}

/** @param mayBeCopied The server may take this part as it is, nulls included. */
function checkObject(
  schema: Schema,
  patch: JsonObject,
  path: Path,
  context: CheckContext,
  mayBeCopied: boolean,
): void {
  const isStrategic = context.form === 'strategic';
  for (const [name, value] of Object.entries(patch)) {
    const at = [...path, name];
    if (isDirective(name) && (isStrategic || !schema.fields?.().has(name))) {
      if (isStrategic) checkDirective(schema, patch, name, path, context);
      else context.report(at, misplacedDirective(context));
      continue;
    }
    const entry = entrySchema(schema, name);
    if (!entry) {
      if (checkUnknownField(schema, name, path, context))
        checkField(anySchema, value, at, context, mayBeCopied);
    } else checkField(entry, value, at, context, mayBeCopied);
  }
}

function checkField(
  schema: Schema,
  value: unknown,
  path: Path,
  context: CheckContext,
  mayBeCopied: boolean,
): void {
  const isStrategic = context.form === 'strategic';
  if (value === null) {
    if (mayBeCopied) context.dependsOnObject();
  } else if (isPlainObject(value) && (schema.type === 'object' || schema.type === 'any')) {
    const isReplaced = isStrategic && schema.patchStrategy === 'replace';
    checkObject(schema, value, path, context, mayBeCopied || isReplaced);
  } else if (isStrategic && isList(value) && (schema.type === 'list' || schema.type === 'any')) {
    checkList(schema, value, path, context);
  } else checkValue(schema, value, path, context, 'whole');
}

function checkList(list: KeyedSchema, patch: unknown[], path: Path, context: CheckContext): void {
  const rule = mergeRule(list, context.resource.custom);
  const items = patch.filter((item, index) => {
    if (!hasDirective(item, 'replace')) return true;
    if (Object.keys(item as JsonObject).length > 1) {
      const message = "{ $patch: 'replace' } must be an item of its own, or this item is discarded";
      context.report([...path, itemSegment(rule ?? list, item, index)], message);
    }
    return false;
  });
  const replaces = items.length < patch.length;
  if (replaces || list.mergeKeys) context.dependsOnObject();
  if (!rule || (replaces && rule.keys === undefined)) {
    // What is missing from a CRD's versions is beside the point if they were meant to be merged.
    const isMeantToMerge = !replaces && isCrd(context.resource) && path.at(-1) === 'versions';
    checkValue(list, items, path, context, isMeantToMerge ? 'part' : 'whole');
  } else if (patch.length === 0) {
    context.report(path, 'this list is merged, so [] changes nothing; null clears it');
  } else if (!rule.keys) {
    items.forEach((item, index) => {
      checkValue(itemSchema(list), item, [...path, index], context, 'whole');
    });
  } else {
    if (ignoredKeys(list, rule).length > 0 || listsWithRepeats.has(path.at(-1))) {
      context.dependsOnObject();
    }
    checkKeyedItems(list, rule, items, replaces, path, context);
  }
}

function checkKeyedItems(
  list: Schema,
  rule: Schema,
  items: unknown[],
  replaces: boolean,
  path: Path,
  context: CheckContext,
): void {
  const seen = new Set<unknown>();
  items.forEach((item, index) => {
    const at = [...path, itemSegment(rule, item, index)];
    if (!isPlainObject(item)) {
      context.report(at, 'expected an object');
      return;
    }
    const identity = itemIdentity(rule, item);
    const keys = rule.keys?.join(', ') ?? '';
    if (identity === undefined && !replaces) {
      context.report(at, `needs ${keys}, by which this list is merged`);
    }
    if (item.$patch === 'delete') {
      context.dependsOnObject();
      const { $patch, ...fields } = item;
      checkValue(itemSchema(list), fields, at, context, 'part');
      return;
    }
    if (!replaces && identity !== undefined && seen.has(identity)) {
      context.report(at, `two items have this ${keys}, and would become one; ${confusionAdvice}`);
    }
    seen.add(identity);
    checkObject(itemSchema(list), item, at, context, true);
  });
}
