export { conditionFor } from '../ownership/conditions.js';
export type { Diff, FieldChange } from '../ownership/diff.js';
export { extract, type ExtractOptions } from '../ownership/extract.js';
export { type FieldOwner, type OwnedField, owners } from '../ownership/owners.js';
export { OwnershipError } from '../ownership/applier.js';
export { createPatch } from '../patch/create-patch.js';
export type { JsonPatchBuilder } from '../patch/json/builder.js';
export type { JsonPatchOperation } from '../patch/json/operation.js';
export type { PatchForm } from '../patch/patch-form.js';
export { patchObject, type PatchObjectOptions } from '../patch/patch-object.js';
export type {
  JsonPatch,
  MergeKeys,
  MergePatch,
  OfflinePatch,
  Patch,
  StrategicPatch,
} from '../patch/patch-types.js';
export type { Scale } from '../patch/scale.js';
