import { isObject, type JsonObject } from '../internal/json.js';
import { type Element, elementOf, segmentOf } from './element.js';
import { FieldSet } from './field-set.js';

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
