/** @module kube-apply/manifest */

export { ManifestError, type Position } from './manifest-error.js';
export { type Manifest, readManifests, type ReadManifestsOptions } from './read-manifests.js';
