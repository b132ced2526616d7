import type { Scale } from '../patch/scale.js';
import type { Resource } from '../schema/resource.js';
import type { Schema } from '../schema/schema.js';
import { findFaults } from '../validate/find-faults.js';
import { refuse } from './apply-body.js';
import { type ForceOptions, sendApply } from './apply-request.js';
import type { Session } from './session.js';

const replicasSchema: Schema = { type: 'integer', format: 'int32', minimum: 0 };

export async function applyScale(
  session: Session,
  resource: Resource,
  ref: { readonly name: string; readonly namespace?: string },
  replicas: unknown,
  options: ForceOptions = {},
): Promise<Scale> {
  const target = session.target(resource, 'patch', ref, 'scale');
  const metadata = { name: target.name };
  const path = ['spec', 'replicas'];
  // The server would take a missing number for zero.
  const faults =
    replicas === undefined || replicas === null
      ? [{ path, message: 'is required' }]
      : findFaults(replicasSchema, replicas, { path });
  refuse(resource, { metadata: target }, faults);
  const body = { apiVersion: 'autoscaling/v1', kind: 'Scale', metadata, spec: { replicas } };
  return (await sendApply(session, target, body, options)).body as Scale;
}
