import { hash } from 'node:crypto';
import { isList, isObject } from '../internal/json.js';
import type { KubeObject } from '../schema/resource.js';

// Most of a watch event is the same as the object's last version. Keeping that text would double a
// cache, so a large value keeps a fingerprint of it: its length, then its SHA-256.

/** A shorter text is parsed about as quickly as it is hashed. */
const minLength = 512;
const digestLength = 32;

const fingerprints = new WeakMap<object, string>();

const digestOf = (text: string): string => hash('sha256', text, 'binary');

/** Notes the text that a frozen value was parsed from. */
export function keepFingerprint(value: object, source: string, start: number, end: number): void {
  if (end - start < minLength) return;
  // `join` gives one flat string, where `+` would keep three.
  fingerprints.set(value, [end - start, digestOf(source.slice(start, end))].join(''));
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
  const length = Number(fingerprint.slice(0, -digestLength));
  const isClosed = source[start + length - 1] === (isList(value) ? ']' : '}');
  return isClosed && fingerprint.endsWith(digestOf(source.slice(start, start + length)))
    ? length
    : undefined;
}
