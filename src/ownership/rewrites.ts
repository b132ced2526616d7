import { hash } from 'node:crypto';
import { elementOf } from '../fieldpath/element.js';
import type { JsonObject } from '../internal/json.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { type Difference, differences } from './differences.js';
import { isGoTyped, isStoredForm } from './stored-form.js';

/**
 * How the server rewrote an apply: it drops `false`, fills in defaults and runs webhooks, and no
 * schema says where. While an object differs from a configuration in just these ways, applying the
 * configuration again is expected to give the same object.
 */
export interface Rewrite {
  /** Of the differences. No value is kept, since it may be large or secret. */
  readonly digest: string;
  /**
   * How long that can be expected. It is `lasting` where the server's Go types account for it,
   * `changeable` where a webhook or a CRD's default may, and `unconfirmed` where the very next apply
   * may give something else.
   */
  readonly nature: 'lasting' | 'changeable' | 'unconfirmed';
}

export function digestOf(found: readonly Difference[]): string {
  const lines = found.map(({ path, sent, stored }) => elementOf({ value: [path, sent, stored] }));
  return hash('sha256', lines.sort().join('\n'), 'base64');
}

/** An object without entries gets them on its next apply if it has any field, so each version counts. */
export function rewriteDigest(found: readonly Difference[], { metadata }: KubeObject): string {
  return digestOf(found) + (metadata.managedFields ? '' : (metadata.resourceVersion ?? ''));
}

/** Pruning the last field of a container takes the container too, and the next apply restores it. */
function mayComeBack(resource: Resource, difference: Difference): boolean {
  const { schema, sent, stored } = difference;
  if (typeof sent !== 'object' || sent === null || (stored ?? null) !== null) return false;
  return !isGoTyped(resource, difference) || schema.fields !== undefined;
}

/**
 * How an apply was rewritten, or `undefined` when the schema alone explains the response.
 *
 * @param earlierDigest That of the applier's previous apply to the object.
 */
export function rewriteOf(
  resource: Resource,
  body: JsonObject,
  response: { readonly object: KubeObject; readonly created: boolean },
  earlierDigest: string | undefined,
): Rewrite | undefined {
  const { object, created } = response;
  const found = differences(resource.schema, body, object);
  const unexplained = found.filter((one) => !isStoredForm(resource, one, 'schema'));
  if (unexplained.length === 0 && object.metadata.managedFields) return undefined;
  const digest = rewriteDigest(found, object);
  const unusual = unexplained.filter((one) => !isStoredForm(resource, one, 'go-types'));
  // A webhook may act on creation only.
  const mayDiffer =
    (created && unusual.some((one) => !isStoredForm(resource, one, 'crd-defaults'))) ||
    (digest !== earlierDigest && found.some((one) => mayComeBack(resource, one)));
  const nature = unusual.length > 0 ? 'changeable' : 'lasting';
  return { digest, nature: mayDiffer ? 'unconfirmed' : nature };
}
