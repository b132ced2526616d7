import { isObject, type JsonObject } from '../internal/json.js';
import { type Element, elementOf, segmentOf } from './element.js';
import { FieldSet } from './field-set.js';

const knownElement = /^[fkvi]:/;
/** What Go's JSON encoder escapes and `JSON.stringify` does not. */
const escapedByGo = /[<>&\u2028\u2029]/g;

function readElement(text: string): Element {
  return text.startsWith('f:') || !text.includes('\\') ? text : elementOf(segmentOf(text));
}

function writeElement(element: Element): string {
  if (element.startsWith('f:')) return element;
  return element.replace(
    escapedByGo,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

function readChildren(node: JsonObject): Map<Element, FieldSet> {
  const children = new Map<Element, FieldSet>();
  for (const text of Object.keys(node)) {
    const child = node[text];
    // Like the server, pass over kinds of element that a later release may add.
    if (knownElement.test(text) && isObject(child))
      children.set(readElement(text), readNode(child));
  }
  return children;
}

function readNode(node: JsonObject): FieldSet {
  const children = readChildren(node);
  return children.size > 0 ? new FieldSet('.' in node, children) : FieldSet.leaf;
}

/** Reads the `fieldsV1` of a `managedFields` entry. */
export function readFieldsV1(fieldsV1: unknown): FieldSet {
  return isObject(fieldsV1) ? new FieldSet(false, readChildren(fieldsV1)) : FieldSet.empty;
}

/** Writes a set as the `fieldsV1` of a `managedFields` entry, with sorted keys. */
export function writeFieldsV1(set: FieldSet): JsonObject {
  const node: JsonObject = set.member && set.children.size > 0 ? { '.': {} } : {};
  for (const element of [...set.children.keys()].sort()) {
    node[writeElement(element)] = writeFieldsV1(set.child(element));
  }
  return node;
}
