export type { ApplyOptions, ManifestOptions } from '../client/apply/apply-methods.js';
export type { ForceOptions } from '../client/apply/apply-request.js';
export type {
  ConditionOf,
  DiffOptions,
  MigrateOptions,
  Migration,
} from '../client/ownership/ownership-methods.js';
export type { FieldChange } from '../ownership/changes.js';
export { conditionFor } from '../ownership/condition.js';
export type { Diff } from '../ownership/diff.js';
export { extract, type ExtractOptions } from '../ownership/extract.js';
export { type FieldOwner, type OwnedField, owners } from '../ownership/owners.js';
export { OwnershipError } from '../ownership/ownership-error.js';
