import type { KubeObject, Resource } from '../schema/resource.js';
import { anySchema } from '../schema/schema.js';

export interface LeaseSpec {
  holderIdentity?: string;
  leaseDurationSeconds?: number;
  acquireTime?: string;
  renewTime?: string;
  leaseTransitions?: number;
}

export type Lease = KubeObject & { spec?: LeaseSpec };

/** Written by hand, since the library imports no generated code. Unknown fields pass unchanged. */
export const leaseResource: Resource<{
  full: Lease;
  apply: Partial<Lease>;
  builder: never;
  scope: 'Namespaced';
  supports: Record<'get' | 'create' | 'update', true>;
}> = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  plural: 'leases',
  scope: 'Namespaced',
  verbs: ['get', 'create', 'update'],
  subresources: [],
  custom: false,
  schema: anySchema,
};
