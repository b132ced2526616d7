import { hash } from 'node:crypto';
import { isList, isObject } from '../internal/json.js';
import type { KubeObject } from '../schema/resource.js';

// Most of a watch event is the same as the object's last version. Keeping that text would double a
// cache, so a value that was costly to parse keeps a fingerprint of it.

const fingerprints = new WeakMap<object, { readonly length: number; readonly digest: string }>();

const digestOf = (text: string): string => hash('sha256', text, 'binary');

/** Notes the text that a frozen value was parsed from. */
export function keepFingerprint(value: object, text: string): void {
  fingerprints.set(value, { length: text.length, digest: digestOf(text) });
}

/** The values in an object that may have a fingerprint. */
export function sectionsOf(object: KubeObject): unknown[] {
  const sections: unknown[] = Object.values(object);
  const { managedFields } = object.metadata;
  if (isList(managedFields)) {
    for (const entry of managedFields) if (isObject(entry)) sections.push(entry.fieldsV1);
  }
  return sections;
}

/** The length of the text that a value was parsed from, if the same text starts at an offset. */
export function matchedLength(value: unknown, source: string, start: number): number | undefined {
  const fingerprint = fingerprints.get(value as object);
  if (!fingerprint) return undefined;
  const { length, digest } = fingerprint;
  const isClosed = source[start + length - 1] === (isList(value) ? ']' : '}');
  return isClosed && digestOf(source.slice(start, start + length)) === digest ? length : undefined;
}
