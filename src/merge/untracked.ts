import { FieldSet } from '../fieldpath/field-set.js';
import type { Path } from '../fieldpath/path.js';
import type { Resource } from '../schema/resource.js';

const serverMetadata = [
  'name',
  'namespace',
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'selfLink',
  'managedFields',
];

/** The paths that no manager ever owns. `metadata` is one, though the rest of its fields are not. */
export const neverOwned: FieldSet = /* @__PURE__ */ FieldSet.of(
  ['apiVersion'],
  ['kind'],
  ['metadata'],
  .../* @__PURE__ */ serverMetadata.map((name) => ['metadata', name]),
);

/** The metadata that a write to `/status` leaves alone. Other built-in kinds let it all through. */
const metadataKeptByStatus: Readonly<Record<string, readonly Path[]>> = {
  Deployment: [['metadata', 'labels']],
  Pod: [
    ['metadata', 'deletionTimestamp'],
    ['metadata', 'ownerReferences'],
  ],
  APIService: [['metadata']],
  CustomResourceDefinition: [['metadata']],
  FlowSchema: [['metadata']],
  PriorityLevelConfiguration: [['metadata']],
  ValidatingAdmissionPolicy: [['metadata']],
  VolumeAttachment: [['metadata']],
};

/**
 * The parts of an object that a write to the main resource or to a subresource neither stores nor
 * comes to own, along with everything below them.
 */
export function ignoredFields(resource: Resource, subresource = ''): FieldSet {
  if (subresource === 'status') {
    const metadata = resource.custom ? undefined : metadataKeptByStatus[resource.kind];
    return FieldSet.of(['spec'], ...(metadata ?? []));
  }
  return resource.subresources.includes('status') ? FieldSet.of(['status']) : FieldSet.empty;
}

/** Whether `/status` stores any metadata. Where it does not, its writer still comes to own it. */
export function statusStoresMetadata({ custom, kind }: Resource): boolean {
  return !custom && kind !== 'ResourceClaim' && kind !== 'ServiceCIDR';
}
