import { equalJson } from '../../src/internal/json.js';
import type { DynamicResource } from '../../src/schema/resource.js';
import type { Schema } from '../../src/schema/schema.js';

const branchLists = ['allOf', 'anyOf', 'oneOf'] as const;

/** A schema's own rules as plain data, without its children and its documentation. */
function ownRules(schema: Schema): unknown {
  const { fields, items, values, allOf, anyOf, oneOf, not, ...rest } = schema;
  const { description, definition, alternatives, pattern, required, ...rules } = rest;
  return { ...rules, pattern: pattern?.source, required: required?.toSorted() };
}

/** Every child schema, by what it adds to a path. */
function children(schema: Schema): Map<string, Schema> {
  const found = new Map<string, Schema>();
  for (const [name, field] of schema.fields?.() ?? []) found.set(`.${name}`, field);
  if (schema.items) found.set('[]', schema.items);
  if (schema.values) found.set('[*]', schema.values);
  if (schema.not) found.set('(not)', schema.not);
  for (const list of branchLists) {
    schema[list]?.forEach((branch, index) => found.set(`(${list} ${index})`, branch));
  }
  return found;
}

/** The shallowest path at which two schemas differ in more than documentation. */
export function schemaDifference(leftRoot: Schema, rightRoot: Schema): string | undefined {
  // Named types are recursive, and each has one `fields` function.
  const compared = new Map<unknown, unknown>();
  const queue = [{ left: leftRoot, right: rightRoot, path: '' }];
  for (const { left, right, path } of queue) {
    if (!equalJson(ownRules(left), ownRules(right))) return path;
    if (left.fields && right.fields && compared.get(left.fields) === right.fields) continue;
    compared.set(left.fields, right.fields);
    const [ours, theirs] = [children(left), children(right)];
    for (const step of new Set([...ours.keys(), ...theirs.keys()])) {
      const [one, other] = [ours.get(step), theirs.get(step)];
      if (!one || !other) return path + step;
      queue.push({ left: one, right: other, path: path + step });
    }
  }
  return undefined;
}

/** What two definitions of one kind disagree about, if anything. */
export function kindDifference(left: DynamicResource, right: DynamicResource): string | undefined {
  if (left.plural !== right.plural) return 'its plural';
  if (left.scope !== right.scope) return 'its scope';
  if (!equalJson(left.subresources.toSorted(), right.subresources.toSorted())) {
    return 'its subresources';
  }
  const path = schemaDifference(left.schema, right.schema);
  return path === undefined ? undefined : path.replace(/^\./, '') || 'its top level';
}
