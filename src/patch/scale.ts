import { lazy } from '../internal/lazy.js';
import { objectMetaSchema } from '../schema/openapi/object-meta.js';
import type { KubeMetadata } from '../schema/resource.js';
import type { Schema } from '../schema/schema.js';

/** What the `scale` subresource of any kind holds. */
export interface Scale {
  apiVersion: string;
  kind: 'Scale';
  metadata: KubeMetadata;
  /** The server leaves `replicas` out when it is 0. */
  spec: { replicas?: number };
  status: { replicas: number; selector?: string };
}

/** What a patch of the `scale` subresource can hold. */
export interface ScaleFields {
  metadata?: { resourceVersion?: string; uid?: string };
  spec?: { replicas?: number };
}

function struct(fields: Record<string, Schema>): Schema {
  return { type: 'object', fields: lazy(() => new Map(Object.entries(fields))) };
}

export const replicasSchema: Schema = { type: 'integer', format: 'int32', minimum: 0 };

export const scaleSchema: () => Schema = lazy(() => {
  const text: Schema = { type: 'string' };
  return struct({
    apiVersion: text,
    kind: text,
    metadata: objectMetaSchema,
    spec: struct({ replicas: replicasSchema }),
    status: struct({ replicas: replicasSchema, selector: text }),
  });
});
