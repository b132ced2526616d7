import { elementOf, itemElement, segmentOf } from '../fieldpath/element.js';
import type { FieldSet } from '../fieldpath/field-set.js';
import { isList, isObject } from '../internal/json.js';
import { hideSecrets } from '../internal/secrets.js';
import { formatYaml } from '../manifest/format-yaml.js';
import { type Manager, readManagers } from '../merge/managers.js';
import type { KubeObject } from '../schema/resource.js';
import type { Schema } from '../schema/schema.js';

/** Styles a manager's label. The number tells managers apart. */
export type Paint = (label: string, index: number) => string;

/** The place of each manager's field set that the drawing has reached. */
type Cursors = readonly FieldSet[];

interface Line {
  text: string;
  /** Indexes of managers. */
  readonly owners: readonly number[];
}

/** A longer line does not push every other comment to the right. */
const maxColumn = 72;

/** A scalar or an empty container on one line, without a character that could steer a terminal. */
function inline(value: unknown): string {
  const text = formatYaml(value).trimEnd();
  if (!text.includes('\n')) return text;
  const escape = (one: string): string => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(/[\p{Cc}\u2028\u2029]/gu, escape);
}

/** Finds an item among each manager's fields. The keys there say which fields identify it. */
function itemFinder(cursors: Cursors): (item: unknown) => Cursors {
  const lists = new Map<string, Schema & { keys: string[] }>();
  for (const element of cursors.flatMap((set) => [...set.children.keys()])) {
    const segment = segmentOf(element);
    if (typeof segment !== 'object' || !('key' in segment)) continue;
    const keys = Object.keys(segment.key);
    // Go leaves out an empty string, but records it in a key.
    const keyDefaults = Object.fromEntries(keys.map((name) => [name, '']));
    lists.set(JSON.stringify(keys), { type: 'list', keys, keyDefaults });
  }
  const longestFirst = [...lists.values()].sort(
    (left, right) => right.keys.length - left.keys.length,
  );
  return (item) => {
    const element = longestFirst
      .map((list) => itemElement(list, item))
      .find((key) => cursors.some((set) => set.children.has(key)));
    return cursors.map((set) => set.child(element ?? elementOf({ value: item })));
  };
}

const ownersAt = (cursors: Cursors): number[] =>
  cursors.flatMap((set, index) => (set.member ? [index] : []));

const hasChildren = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && Object.keys(value).length > 0;

/** The server drops `labels: {}` or `paused: false`, yet they stay owned. They become comments. */
function drawAbsent(lines: Line[], object: object, cursors: Cursors, indent: string): void {
  for (const element of new Set(cursors.flatMap((set) => [...set.children.keys()]))) {
    const name = segmentOf(element);
    if (typeof name !== 'string' || Object.hasOwn(object, name)) continue;
    const owners = cursors.flatMap((set, index) => (set.children.has(element) ? [index] : []));
    lines.push({ text: `${indent}# ${inline(name)}: (absent)`, owners });
  }
}

function draw(lines: Line[], container: object, cursors: Cursors, indent: string): void {
  if (!isList(container)) {
    for (const [name, value] of Object.entries(container) as [string, unknown][]) {
      const below = cursors.map((set) => set.child(elementOf(name)));
      const text = `${indent}${inline(name)}:${hasChildren(value) ? '' : ` ${inline(value)}`}`;
      lines.push({ text, owners: ownersAt(below) });
      if (hasChildren(value)) draw(lines, value, below, isList(value) ? indent : `${indent}  `);
      else if (isObject(value)) drawAbsent(lines, value, below, `${indent}  `);
    }
    drawAbsent(lines, container, cursors, indent);
    return;
  }
  const find = itemFinder(cursors);
  for (const item of container) {
    const below = find(item);
    if (hasChildren(item)) drawItem(lines, item, below, indent);
    else lines.push({ text: `${indent}- ${inline(item)}`, owners: ownersAt(below) });
  }
}

/** The dash shares the first field's line, unless that would hide who owns the item itself. */
function drawItem(lines: Line[], item: object, cursors: Cursors, indent: string): void {
  const start = lines.length;
  draw(lines, item, cursors, `${indent}  `);
  const first = lines[start] as Line;
  const owners = ownersAt(cursors);
  if (owners.every((owner) => first.owners.includes(owner))) {
    first.text = `${indent}- ${first.text.slice(indent.length + 2)}`;
  } else lines.splice(start, 0, { text: `${indent}-`, owners });
}

function labelOf(
  { manager, operation, subresource, apiVersion }: Manager,
  live: KubeObject,
): string {
  const notes = [
    operation === 'Update' && 'update',
    subresource,
    apiVersion !== live.apiVersion && apiVersion,
  ].filter(Boolean);
  const label = notes.length > 0 ? `${manager} (${notes.join(', ')})` : manager;
  return label.replace(/\p{C}/gu, '?');
}

/** An object as YAML with the managers of each field in a comment. It needs no schema. */
export function drawOwners(live: KubeObject, paint: Paint = (label) => label): string {
  const { managedFields, ...metadata } = live.metadata;
  const managers = readManagers(managedFields);
  const names = [...new Set(managers.map(({ manager }) => manager))].sort();
  const labels = managers.map((one) => paint(labelOf(one, live), names.indexOf(one.manager)));
  const { apiVersion, kind } = live;
  const object = { ...{ apiVersion, kind, metadata }, ...live, metadata };
  const shown = hideSecrets(object) as object;
  const lines: Line[] = [];
  draw(
    lines,
    shown,
    managers.map(({ fields }) => fields),
    '',
  );

  const column = lines
    .filter(({ text, owners }) => owners.length > 0 && text.length <= maxColumn)
    .reduce((widest, { text }) => Math.max(widest, text.length), 0);
  const withComment = ({ text, owners }: Line): string =>
    owners.length === 0
      ? text
      : `${text.padEnd(column)}  # ${owners.map((index) => labels[index]).join(', ')}`;
  return lines.map((line) => `${withComment(line)}\n`).join('');
}
