import { groupItems } from '../fieldpath/element.js';
import { itemKey } from '../fieldpath/list-item.js';
import { formatPath, type Path, type PathSegment } from '../fieldpath/path.js';
import { equalJson, getEntry, type JsonObject } from '../internal/json.js';
import { isGranularList, isGranularObject } from '../merge/field-set-of.js';
import { neverOwned } from '../merge/untracked.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { anySchema, entrySchema, itemSchema, type Schema } from '../schema/schema.js';
import { isSecret } from '../validate/secrets.js';
import { hidden, hideCredentials, isConfidential } from './secret-paths.js';

/** One field that an apply would change. Secret values and likely credentials are `(hidden)`. */
export interface FieldChange {
  /** For `reorder`, `before` and `after` list the keys of a list's items in their order. */
  readonly type: 'add' | 'change' | 'remove' | 'reorder';
  /** Such as `spec.template.spec.containers[name=db].image`. */
  readonly path: string;
  readonly before?: unknown;
  readonly after?: unknown;
}

interface Place {
  readonly path: Path;
  /** The values that hold it, before and after. */
  readonly parents: readonly unknown[];
}

type Report = (type: FieldChange['type'], before: unknown, after: unknown, place: Place) => void;
type Child = [segment: PathSegment, schema: Schema, before: unknown, after: unknown];

function entryPairs(schema: Schema, before: JsonObject, after: JsonObject): Child[] {
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].map((name) => [
    name,
    entrySchema(schema, name) ?? anySchema,
    getEntry(before, name),
    getEntry(after, name),
  ]);
}

function itemPairs(
  list: Schema,
  before: unknown[],
  after: unknown[],
  onReorder: (before: string[], after: string[]) => void,
): Child[] {
  const [oldItems, newItems] = [groupItems(list, before), groupItems(list, after)];
  const segmentOf = (element: string): PathSegment => {
    const [item] = newItems.get(element) ?? oldItems.get(element) ?? [];
    const key = itemKey(list, item);
    return key ? { key } : { value: item };
  };
  const oldOrder = [...oldItems.keys()].filter((element) => newItems.has(element));
  const newOrder = [...newItems.keys()].filter((element) => oldItems.has(element));
  if (!equalJson(oldOrder, newOrder)) {
    const name = (element: string): string => formatPath([segmentOf(element)]);
    onReorder(oldOrder.map(name), newOrder.map(name));
  }
  // Duplicates are shown together, as one list.
  const single = (group?: unknown[]): unknown => (group?.length === 1 ? group[0] : group);
  return [...new Set([...oldItems.keys(), ...newItems.keys()])].map((element) => [
    segmentOf(element),
    itemSchema(list),
    single(oldItems.get(element)),
    single(newItems.get(element)),
  ]);
}

function visit(
  report: Report,
  place: Place,
  schema: Schema,
  before: unknown,
  after: unknown,
): void {
  if (before === after) return;
  const sides = [before, after].filter((side) => side !== undefined);
  let children: Child[] = [];
  if (sides.every((side) => isGranularObject(schema, side))) {
    children = entryPairs(schema, (before ?? {}) as JsonObject, (after ?? {}) as JsonObject);
  } else if (sides.every((side) => isGranularList(schema, side))) {
    const onReorder = (from: string[], to: string[]): void => report('reorder', from, to, place);
    children = itemPairs(
      schema,
      (before ?? []) as unknown[],
      (after ?? []) as unknown[],
      onReorder,
    );
  }
  const parents = [...place.parents, ...sides];
  for (const [segment, ...child] of children) {
    visit(report, { path: [...place.path, segment], parents }, ...child);
  }
  if (children.length > 0 || equalJson(before, after)) return;
  const type = before === undefined ? 'add' : after === undefined ? 'remove' : 'change';
  report(type, before, after, place);
}

/** An object without its identity and the server's bookkeeping. */
function content({ apiVersion, kind, metadata, ...rest }: KubeObject): JsonObject {
  const entries = Object.entries(metadata).filter(([name]) => !neverOwned.has(['metadata', name]));
  return { ...(entries.length > 0 && { metadata: Object.fromEntries(entries) }), ...rest };
}

/** How an object changes, leaf by leaf. */
export function changesBetween(
  resource: Resource,
  live: KubeObject | undefined,
  result: KubeObject,
): FieldChange[] {
  const changes: FieldChange[] = [];
  const report: Report = (type, before, after, { path, parents }) => {
    const show = (value: unknown): unknown => {
      if (isSecret(resource)) return isConfidential(path) ? hidden : value;
      return type === 'reorder' ? value : hideCredentials(value, path, parents);
    };
    changes.push({
      type,
      path: formatPath(path),
      ...(before !== undefined && { before: show(before) }),
      ...(after !== undefined && { after: show(after) }),
    });
  };
  visit(
    report,
    { path: [], parents: [] },
    resource.schema,
    live ? content(live) : {},
    content(result),
  );
  return changes;
}
