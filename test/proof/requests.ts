import { patchContentTypes } from '../../src/patch/patch-form.js';
import type { DynamicResource } from '../../src/schema/resource.js';
import { targetPath } from '../../src/transport/request.js';
import type { TransportRequest } from '../../src/transport/transport.js';
import type { Step } from './steps.js';
import type { Json } from './twins.js';

export interface ObjectTarget {
  resource: DynamicResource;
  namespace: string;
  name: string;
}

/** Replaces lists and maps whole, but keeps the rest of a pod template, which has to stay valid. */
function replaceFields(live: Json, fields: Json): Json {
  if (!fields?.template || !live?.template) return { ...live, ...fields };
  return {
    ...live,
    ...fields,
    template: { ...live.template, spec: { ...live.template.spec, ...fields.template.spec } },
  };
}

/** The request of a step. A replace starts from the live object of the server that it is for. */
export function requestOf(
  target: ObjectTarget,
  { action, manager, force, subresource, body }: Step,
  live: Json,
  query = '',
): TransportRequest {
  const { resource, name, namespace } = target;
  const type =
    subresource === 'scale'
      ? { apiVersion: 'autoscaling/v1', kind: 'Scale' }
      : { apiVersion: resource.apiVersion, kind: resource.kind };
  const whole = { ...type, ...body, metadata: { ...(body.metadata as object), name, namespace } };
  const request = (
    method: TransportRequest['method'],
    data: unknown,
    contentType = 'application/json',
    more = '',
  ) => ({
    method,
    path: `${targetPath({ ...target, name: method === 'POST' ? undefined : name, subresource })}?fieldManager=${manager}${more}${query}`,
    headers: { 'content-type': contentType },
    body: JSON.stringify(data),
  });
  switch (action) {
    case 'apply':
    case 'again':
      return request('PATCH', whole, 'application/apply-patch+yaml', force ? '&force=true' : '');
    case 'create':
      return request('POST', whole);
    case 'replace': {
      const metadata = { ...whole.metadata, resourceVersion: live?.metadata.resourceVersion };
      if (subresource === 'scale') return request('PUT', { ...whole, metadata });
      const spec = body.spec ? { spec: replaceFields(live?.spec, body.spec) } : {};
      return request('PUT', {
        ...live,
        ...whole,
        ...spec,
        metadata: { ...live?.metadata, ...metadata },
      });
    }
    case 'untrack':
      return request('PATCH', { metadata: { managedFields: [{}] } }, patchContentTypes.merge);
    default:
      return request('PATCH', body, patchContentTypes[action]);
  }
}
