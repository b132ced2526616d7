import { apiRoot, type Resource } from '../../src/schema/resource.js';
import type { ServerAccess } from '../support/api-server.js';
import { rawRequest, type RawResponse } from '../support/raw-request.js';

export function collectionPath({ apiVersion, plural, scope }: Resource, namespace: string) {
  return `/${apiRoot(apiVersion)}${scope === 'Namespaced' ? `/namespaces/${namespace}` : ''}/${plural}`;
}

/** What the server says to a strict dry run: a create for `full`, an apply for `apply`. */
export function dryRun(
  access: ServerAccess,
  resource: Resource,
  object: { metadata?: { name?: string } },
  as: 'apply' | 'full',
  namespace = 'default',
) {
  const collection = collectionPath(resource, namespace);
  const query = '?dryRun=All&fieldValidation=Strict&fieldManager=test';
  if (as === 'full') return rawRequest(access, 'POST', collection + query, object);
  const path = `${collection}/${encodeURIComponent(object.metadata?.name ?? '')}${query}&force=true`;
  return rawRequest(access, 'PATCH', path, object, 'application/apply-patch+yaml');
}

/** The issues in a refusal, with the server's own paths. */
export function causesOf({
  status,
  json,
  text,
}: RawResponse): { field: string; message: string; reason: string }[] {
  if (status >= 300 && status !== 422) throw new Error(text);
  return json.details?.causes ?? [];
}

export async function inBatches<Item>(items: Item[], work: (item: Item) => Promise<void>) {
  const queue = items.values();
  await Promise.all(
    Array.from({ length: 16 }, async () => {
      for (const item of queue) await work(item);
    }),
  );
}
