export type { PatchOptions, UpdateOptions } from '../client/patch/patch-methods.js';
export { createPatch } from '../patch/create-patch.js';
export type { JsonPatchBuilder } from '../patch/json-builder.js';
export type { JsonPatchOperation } from '../patch/json-operation.js';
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
