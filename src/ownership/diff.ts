import { canonicalJson, itemIdentity, ownedSegment, positionsIn } from '../fieldpath/element.js';
import type { FieldSet } from '../fieldpath/field-set.js';
import { formatPath, type Path } from '../fieldpath/path.js';
import { equalJson, isList, isObject, type JsonObject } from '../internal/json.js';
import { lazy } from '../internal/lazy.js';
import { hidden, hideSecrets } from '../internal/secrets.js';
import { Duplicates, visitChildren } from '../merge/compare.js';
import { isGranularList, isGranularObject } from '../merge/field-set-of.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import type { Schema } from '../schema/schema.js';
import { untrackedMetadata } from '../schema/server-rules.js';
import { shorten } from '../validate/wording.js';
import { type Applier, fieldsOf } from './applier.js';
import { formatOwnedPath } from './owners.js';

/** One field that an apply would change. Secret values and likely credentials are `(hidden)`. */
export interface FieldChange {
  /** For `reorder`, `before` and `after` list the keys of a list's items in their order. */
  readonly type: 'add' | 'change' | 'remove' | 'reorder';
  /** Such as `spec.template.spec.containers[name=db].image`. */
  readonly path: string;
  readonly before?: unknown;
  readonly after?: unknown;
}

/** What an apply would do. Where it has conflicts, the changes are those of a forced apply. */
export interface Diff {
  /** False if the apply would create the object. */
  readonly exists: boolean;
  readonly changes: readonly FieldChange[];
  /** The fields that the apply could only take by force. */
  readonly conflicts: readonly { readonly manager: string; readonly path: string }[];
  /** The fields that the manager would come to own, whether or not their values change. */
  readonly claimed: readonly string[];
  /** The fields that the manager would no longer own. */
  readonly released: readonly string[];
  /** Why the server would refuse even a forced apply, if it has conflicts and that is so. */
  readonly refusal?: string;
  /** All of it as lines for people; empty if the apply would do nothing. */
  readonly text: string;
}

/** An object without its name and the server's bookkeeping. */
function content({ kind, apiVersion }: Resource, object: KubeObject | undefined): JsonObject {
  const { metadata = {}, ...rest } = object ?? {};
  const entries = Object.entries(metadata).filter(([name]) => !untrackedMetadata.includes(name));
  return { metadata: Object.fromEntries(entries), ...rest, apiVersion, kind };
}

/** Hides the confidential members of `set` lists in a path, which names them by their values. */
function pathHider(objects: readonly JsonObject[]): (path: Path) => Path {
  const members = lazy(() => {
    const found = new Set<unknown>();
    const collect = (value: unknown, shown: unknown): void => {
      if (!isList(value) && !isObject(value)) return;
      for (const [name, entry] of Object.entries(value)) {
        const shownEntry = (shown as JsonObject)[name];
        if (isList(value) && shownEntry === hidden) found.add(entry);
        else collect(entry, shownEntry);
      }
    };
    collect(
      objects,
      objects.map((object) => hideSecrets(object)),
    );
    return found;
  });
  return (path) => {
    const last = path.at(-1);
    const hides = typeof last === 'object' && 'value' in last && members().has(last.value);
    return hides ? path.with(-1, { value: hidden }) : path;
  };
}

/** The items that another list has too, each once, in their order. */
function sharedItems(list: Schema, items: unknown[], others: unknown[]): unknown[] {
  const shared = positionsIn(list, others);
  return items.filter((item) => shared.delete(itemIdentity(list, item)));
}

/** How an object changes, leaf by leaf. */
function changesBetween(
  root: Schema,
  live: JsonObject,
  result: JsonObject,
  hidePath: (path: Path) => Path,
): FieldChange[] {
  const changes: FieldChange[] = [];
  // The way to the values at hand, and what holds them on either side.
  const path: Path[number][] = [];
  const oldParents: unknown[] = [];
  const newParents: unknown[] = [];

  const reportOrder = (list: Schema, before: unknown[], after: unknown[]): void => {
    const [from, to] = [sharedItems(list, before, after), sharedItems(list, after, before)];
    if (from.every((item, at) => itemIdentity(list, item) === itemIdentity(list, to[at]))) return;
    const name = (item: unknown): string => formatPath(hidePath([ownedSegment(list, item)]));
    changes.push({
      type: 'reorder',
      path: formatPath(path),
      before: from.map(name),
      after: to.map(name),
    });
  };

  const visit = (schema: Schema, left: unknown, right: unknown): void => {
    // Duplicates are shown together, as one list.
    const before = left instanceof Duplicates ? left.items : left;
    const after = right instanceof Duplicates ? right.items : right;
    const areAll = (test: (schema: Schema, value: unknown) => boolean): boolean =>
      (before === undefined || test(schema, before)) &&
      (after === undefined || test(schema, after));
    if (areAll(isGranularObject) || areAll(isGranularList)) {
      if (isList(before) && isList(after)) reportOrder(schema, before, after);
      oldParents.push(before);
      newParents.push(after);
      const hasChildren = visitChildren(schema, before, after, (segment, below, from, to) => {
        path.push(segment);
        visit(below, from, to);
        path.pop();
      });
      oldParents.pop();
      newParents.pop();
      if (hasChildren) return;
    }
    if (equalJson(before, after)) return;
    changes.push({
      type: before === undefined ? 'add' : after === undefined ? 'remove' : 'change',
      path: formatPath(hidePath(path)),
      ...(before !== undefined && { before: hideSecrets(before, path, oldParents) }),
      ...(after !== undefined && { after: hideSecrets(after, path, newParents) }),
    });
  };
  visit(root, live, result);
  return changes;
}

/** How an object and an applier's share of it differ before and after an apply. */
export function compareResult(
  resource: Resource,
  applier: Applier,
  live: KubeObject | undefined,
  result: KubeObject,
): Pick<Diff, 'changes' | 'claimed' | 'released'> {
  const objects = [content(resource, live), content(resource, result)] as const;
  const hidePath = pathHider(objects);
  const [before, after] = [fieldsOf(live, applier), fieldsOf(result, applier)];
  const format = (set: FieldSet): string[] =>
    set.paths().map((path) => formatOwnedPath(resource.schema, hidePath(path)));
  return {
    changes: changesBetween(resource.schema, ...objects, hidePath),
    claimed: format(after.difference(before)),
    released: format(before.difference(after)),
  };
}

/** An atomic value, such as the versions of a CRD, can run to many pages. */
const maxShown = 400;
const leadIn = 60;

function show(value: unknown): string {
  return value === hidden ? hidden : canonicalJson(value);
}

/** Two texts, of which long ones are cut to where they start to differ. */
function showChange(before: string, after: string): string {
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  const start = Math.max(before.length, after.length) > maxShown ? Math.max(0, same - leadIn) : 0;
  const cut = (text: string): string =>
    (start > 0 ? '…' : '') + shorten(text.slice(start), maxShown);
  return `${cut(before)} -> ${cut(after)}`;
}

function formatChange({ type, path, before, after }: FieldChange): string {
  if (type === 'add') return `+ ${path}: ${shorten(show(after), maxShown)}`;
  if (type === 'remove') return `- ${path}: ${shorten(show(before), maxShown)}`;
  if (type === 'change') return `~ ${path}: ${showChange(show(before), show(after))}`;
  return `~ ${path}: reordered as ${(after as string[]).join(' ')}`;
}

/** The paths of the changes, and of everything that holds one of them. */
function changedPaths(changes: readonly FieldChange[]): Set<string> {
  const paths = new Set<string>();
  for (const { path } of changes) {
    paths.add(path);
    for (let end = path.length - 1; end > 0; end--) {
      if (path[end] !== '.' && path[end] !== '[') continue;
      // Its own holders are there already.
      if (paths.has(path.slice(0, end))) break;
      paths.add(path.slice(0, end));
    }
  }
  return paths;
}

/** A diff as text. A change of owner gets a line only where no change of value implies it. */
export function formatDiff(subject: string, diff: Omit<Diff, 'text'>): string {
  const changed = changedPaths(diff.changes);
  const isQuiet = (path: string): boolean => !changed.has(path);
  const lines = [
    ...diff.changes.map(formatChange),
    ...diff.claimed.filter(isQuiet).map((path) => `= ${path}: claimed`),
    ...diff.released.filter(isQuiet).map((path) => `= ${path}: released`),
    ...diff.conflicts.map(({ manager, path }) => `! ${path}: owned by ${JSON.stringify(manager)}`),
    ...(diff.refusal === undefined ? [] : [`! refused even with force: ${diff.refusal}`]),
  ];
  if (diff.exists && lines.length === 0) return '';
  return [diff.exists ? subject : `${subject} (new)`, ...lines].join('\n');
}
