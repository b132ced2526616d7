import type { Resource } from './resource.js';

/** The metadata that only the server writes. */
export const serverMetadata: readonly string[] = [
  'creationTimestamp',
  'deletionGracePeriodSeconds',
  'deletionTimestamp',
  'generation',
  'selfLink',
];

/** Whether the server drops the `status` of a new object. A kubelet registers its Node with one. */
export function ignoresFirstStatus({ subresources, apiVersion, kind }: Resource): boolean {
  return subresources.includes('status') && !(apiVersion === 'v1' && kind === 'Node');
}

/** Whether a write to an object that exists leaves its `spec` as it was. */
export function hasFixedSpec({ custom, kind }: Resource): boolean {
  return !custom && (kind === 'Namespace' || kind === 'CertificateSigningRequest');
}
