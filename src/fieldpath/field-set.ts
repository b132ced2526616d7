import { isObject, type JsonObject } from '../internal/json.js';
import { type Element, elementOf, segmentOf } from './element.js';
import type { Path } from './path.js';

const noChildren: ReadonlyMap<Element, FieldSet> = new Map();

/**
 * An immutable set of paths, held as a tree. A path can be a member without the paths below it, and
 * the other way round. No child is empty, and results share subtrees with their operands.
 */
export class FieldSet {
  static readonly empty: FieldSet = new FieldSet(false);
  /** The set of the root path alone. */
  static readonly leaf: FieldSet = new FieldSet(true);

  /** Whether the path that leads to this node is itself in the set. */
  readonly member: boolean;
  readonly children: ReadonlyMap<Element, FieldSet>;

  /** @param children None of them may be empty. */
  constructor(member: boolean, children: ReadonlyMap<Element, FieldSet> = noChildren) {
    this.member = member;
    this.children = children;
  }

  /** As the constructor, but the sets without children are shared. */
  static node(member: boolean, children: ReadonlyMap<Element, FieldSet> | undefined): FieldSet {
    if (children) return new FieldSet(member, children);
    return member ? FieldSet.leaf : FieldSet.empty;
  }

  /** The set of a few given paths. */
  static of(...paths: Path[]): FieldSet {
    const single = (path: Path): FieldSet =>
      path.reduceRight(
        (child, segment) => new FieldSet(false, new Map([[elementOf(segment), child]])),
        FieldSet.leaf,
      );
    return FieldSet.unionOf(paths.map(single));
  }

  /** The union of any number of sets, in time linear in their total size. */
  static unionOf(sets: readonly FieldSet[]): FieldSet {
    const filled = sets.filter((set) => !set.isEmpty);
    if (filled.every((set) => set === filled[0])) return filled[0] ?? FieldSet.empty;
    const groups = new Map<Element, FieldSet[]>();
    for (const set of filled) {
      for (const [element, child] of set.children) {
        const group = groups.get(element);
        if (group) group.push(child);
        else groups.set(element, [child]);
      }
    }
    const children = new Map<Element, FieldSet>();
    for (const [element, group] of groups) children.set(element, FieldSet.unionOf(group));
    return new FieldSet(
      filled.some((set) => set.member),
      children,
    );
  }

  get isEmpty(): boolean {
    return !this.member && this.children.size === 0;
  }

  /** The paths that start with an element, without that element. */
  child(element: Element): FieldSet {
    return this.children.get(element) ?? FieldSet.empty;
  }

  /** The paths that start with a path, without that prefix. */
  at(path: Path): FieldSet {
    return path.reduce<FieldSet>((set, segment) => set.child(elementOf(segment)), this);
  }

  has(path: Path): boolean {
    return this.at(path).member;
  }

  /** The same set with the root path in it. */
  asMember(): FieldSet {
    if (this.children.size === 0) return FieldSet.leaf;
    return this.member ? this : new FieldSet(true, this.children);
  }

  union(other: FieldSet): FieldSet {
    return FieldSet.unionOf([this, other]);
  }

  intersection(other: FieldSet): FieldSet {
    if (other.children.size < this.children.size) return other.intersection(this);
    return this.mapChildren(this.member && other.member, (child, element) =>
      child.intersection(other.child(element)),
    );
  }

  /** The paths that are not in the other set. Paths below a removed one stay. */
  difference(other: FieldSet): FieldSet {
    if (other === this) return FieldSet.empty;
    if (other.isEmpty) return this;
    return this.mapChildren(this.member && !other.member, (child, element) =>
      child.difference(other.child(element)),
    );
  }

  /** The paths that are neither in the other set nor below one of its paths. */
  outside(other: FieldSet): FieldSet {
    if (other.member) return FieldSet.empty;
    if (other.isEmpty) return this;
    return this.mapChildren(this.member, (child, element) => child.outside(other.child(element)));
  }

  equals(other: FieldSet): boolean {
    if (this === other) return true;
    if (this.member !== other.member || this.children.size !== other.children.size) return false;
    for (const [element, child] of this.children) {
      if (!child.equals(other.child(element))) return false;
    }
    return true;
  }

  /** Every member, each before the members below it. */
  paths(): Path[] {
    const paths: Path[] = [];
    const visit = (set: FieldSet, path: Path): void => {
      if (set.member) paths.push(path);
      for (const [element, child] of set.children) visit(child, [...path, segmentOf(element)]);
    };
    visit(this, []);
    return paths;
  }

  /** A node with each of this one's children replaced. Those that come out empty are dropped. */
  mapChildren(member: boolean, map: (child: FieldSet, element: Element) => FieldSet): FieldSet {
    if (this.children.size === 0) return FieldSet.node(member, undefined);
    let children: Map<Element, FieldSet> | undefined;
    for (const [element, child] of this.children) {
      const mapped = map(child, element);
      if (!mapped.isEmpty) (children ??= new Map()).set(element, mapped);
    }
    return FieldSet.node(member, children);
  }
}

/** What Go's JSON encoder escapes and `JSON.stringify` does not. */
const escapedByGo = /[<>&\u2028\u2029]/g;

function readElement(text: string): Element {
  return text[0] === 'f' || !text.includes('\\') ? text : elementOf(segmentOf(text));
}

function writeElement(element: Element): string {
  if (element.startsWith('f:')) return element;
  return element.replace(
    escapedByGo,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

function readChildren(node: JsonObject): Map<Element, FieldSet> | undefined {
  let children: Map<Element, FieldSet> | undefined;
  for (const text in node) {
    const child = node[text];
    // Like the server, pass over kinds of element that a later release may add.
    if (text[1] !== ':' || !'fkvi'.includes(text.charAt(0)) || !isObject(child)) continue;
    const below = readChildren(child);
    (children ??= new Map()).set(readElement(text), FieldSet.node(!below || '.' in child, below));
  }
  return children;
}

/** Reads the `fieldsV1` of a `managedFields` entry. */
export function readFieldsV1(fieldsV1: unknown): FieldSet {
  return isObject(fieldsV1) ? FieldSet.node(false, readChildren(fieldsV1)) : FieldSet.empty;
}

/** Writes a set as the `fieldsV1` of a `managedFields` entry, with sorted keys. */
export function writeFieldsV1(set: FieldSet): JsonObject {
  if (set.children.size === 0) return {};
  const node: JsonObject = set.member ? { '.': {} } : {};
  for (const element of [...set.children.keys()].sort()) {
    node[writeElement(element)] = writeFieldsV1(set.child(element));
  }
  return node;
}
