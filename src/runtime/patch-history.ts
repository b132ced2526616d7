import { hash } from 'node:crypto';
import { metadataOf, type Write } from '../client/write-outcome.js';
import { stringifyExact } from '../internal/exact-json.js';
import { isList, isObject } from '../internal/json.js';
import type { KubeObject } from '../schema/resource.js';
import { isApply } from './write-effect.js';

/** Digests of who patched which fields, and of the values. The values themselves may be secret. */
interface PatchDigest {
  readonly fields: string;
  readonly values: string;
}

/** Enough for the different patches that one reconcile makes to one object. */
const maxPatches = 8;

/** An apply stands for all of its manager's fields, whichever it names. */
function fieldsOf(write: Write, body: unknown): unknown {
  if (isApply(write)) return undefined;
  return isList(body) ? body.map((step) => isObject(step) && step.path) : namesIn(body);
}

function namesIn(value: unknown): unknown {
  return isObject(value) && Object.entries(value).map(([name, entry]) => [name, namesIn(entry)]);
}

/** Preconditions differ from one patch to the next, but set nothing. */
function withoutPreconditions(body: unknown): unknown {
  if (isList(body)) return body.filter((step) => !isObject(step) || step.op !== 'test');
  const { uid, resourceVersion, ...metadata } = metadataOf(body) ?? {};
  return { ...(body as object), metadata };
}

function digestOf(write: Write): PatchDigest {
  const { request, target } = write;
  const body = withoutPreconditions(request.body);
  const fields = JSON.stringify([
    request.query?.fieldManager,
    target.subresource,
    fieldsOf(write, body),
  ]);
  return {
    fields: hash('sha1', fields, 'base64'),
    values: hash('sha1', stringifyExact(body), 'base64'),
  };
}

export function isPatch({ request }: Write): boolean {
  return request.method === 'PATCH' && request.body !== undefined;
}

/**
 * The client's patches that each cached object is known to hold. A metadata-only or transformed
 * object may not show what a patch changed, but one that gives those fields other values has
 * changed something.
 */
export class PatchHistory {
  readonly #byObject = new WeakMap<KubeObject, readonly PatchDigest[]>();

  /** Notes that a write was answered with the version of `object`, which came after `previous`. */
  note(write: Write, object: KubeObject, previous: KubeObject | undefined): void {
    const earlier = (previous && this.#byObject.get(previous)) ?? [];
    const latest = isPatch(write) ? [digestOf(write)] : [];
    const kept = earlier.filter(({ fields }) => fields !== latest[0]?.fields);
    const digests = kept.concat(latest).slice(-maxPatches);
    if (digests.length > 0) this.#byObject.set(object, digests);
  }

  /** Whether a write gives other values to fields that the client was the last to set. */
  mustChange(write: Write, object: KubeObject): boolean {
    const earlier = this.#byObject.get(object);
    if (!earlier || !isPatch(write)) return false;
    const { fields, values } = digestOf(write);
    return earlier.some((one) => one.fields === fields && one.values !== values);
  }
}
