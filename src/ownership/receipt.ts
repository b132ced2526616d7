import { hash } from 'node:crypto';
import { elementOf } from '../fieldpath/element.js';
import type { JsonObject } from '../internal/json.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { type Difference, differences } from './differences.js';

/**
 * What the server made of an apply, where it did not store it as sent: it drops `false`, fills in
 * defaults and runs webhooks, and no schema says where. If an object differs from a configuration in
 * just these ways, applying the configuration again gives the same object.
 */
export interface Receipt {
  /** Of the differences. No value is kept, since it may be large or secret. */
  readonly digest: string;
  /** False while a second identical apply might still give another result. */
  readonly settled: boolean;
}

export function digestOf(found: readonly Difference[]): string {
  const lines = found.map(({ path, sent, stored }) => elementOf({ value: [path, sent, stored] }));
  return hash('sha256', lines.sort().join('\n'), 'base64');
}

/** An object without entries gets them on its next apply if it has any field, so each version counts. */
export function receiptDigest(found: readonly Difference[], { metadata }: KubeObject): string {
  return digestOf(found) + (metadata.managedFields ? '' : (metadata.resourceVersion ?? ''));
}

/** Whether a place is decoded into Go types, as are built-in kinds and all root metadata. */
export function isGoTyped(resource: Resource, { path }: Difference): boolean {
  return !resource.custom || path[0] === 'metadata';
}

/** Pruning the last field of a container takes the container too, and the next apply restores it. */
function mayComeBack(resource: Resource, difference: Difference): boolean {
  const { schema, sent, stored } = difference;
  if (typeof sent !== 'object' || sent === null || (stored ?? null) !== null) return false;
  return !isGoTyped(resource, difference) || schema.fields !== undefined;
}

/** The receipt of an apply, or `undefined` when the answer speaks for itself. */
export function receiptOf(
  resource: Resource,
  body: JsonObject,
  answer: KubeObject,
  previous: Receipt | undefined,
): Receipt | undefined {
  const found = differences(resource.schema, body, answer);
  if (found.length === 0 && answer.metadata.managedFields) return undefined;
  const digest = receiptDigest(found, answer);
  const settled = digest === previous?.digest || !found.some((one) => mayComeBack(resource, one));
  return { digest, settled };
}
