import { apiRoot, type Resource } from '../../src/schema/resource.js';
import type { ServerAccess } from '../support/api-server.js';
import { rawRequest } from '../support/raw-request.js';

/** What the server says to a strict dry run: a create for `full`, an apply for `apply`. */
export function dryRun(
  access: ServerAccess,
  resource: Resource,
  object: { metadata?: { name?: string } },
  as: 'apply' | 'full',
  namespace = 'default',
) {
  const scope = resource.scope === 'Namespaced' ? `/namespaces/${namespace}` : '';
  const collection = `/${apiRoot(resource.apiVersion)}${scope}/${resource.plural}`;
  const query = '?dryRun=All&fieldValidation=Strict&fieldManager=test';
  if (as === 'full') return rawRequest(access, 'POST', collection + query, object);
  const path = `${collection}/${encodeURIComponent(object.metadata?.name ?? '')}${query}&force=true`;
  return rawRequest(access, 'PATCH', path, object, 'application/apply-patch+yaml');
}
