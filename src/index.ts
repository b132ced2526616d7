// Kinds, builders and values
export type { Builder, Owner } from './builder/builder-types.js';
export type {
  ApplyOf,
  BuilderOf,
  Configuration,
  FullOf,
  KubeMetadata,
  KubeObject,
  Ref,
  Resource,
  ResourceWith,
  Stored,
} from './schema/resource.js';
export { type MicroTime, type Time, toMicroTime, toTime } from './schema/time.js';
export type { Base64, IntOrString, Quantity } from './schema/wire-types.js';

// Validation
export { validate, type ValidateOptions } from './validate/validate.js';
export { type Issue, ValidationError } from './internal/errors.js';

// The client
export {
  ApiError,
  type ApiStatus,
  type Conflict,
  ConflictError,
  type StatusCause,
} from './transport/errors.js';
export {
  ClientClosedError,
  ConnectionError,
  CredentialsError,
  TimeoutError,
} from './transport/errors.js';
export type { ConnectOptions } from './transport/connect-options.js';
export type { KubeConfigLike } from './transport/auth/kube-config.js';
export type { DeleteCollectionOptions, DeleteOptions } from './client/write.js';
export type { ListOptions, ObjectList } from './client/read.js';
export type { SelectorOptions } from './client/selectors.js';
export type { CallOptions, ClientOptions, WriteOptions } from './transport/session.js';
export { connect } from './connect.js';
export type { Client } from './connect.js';
export { UnknownKindError } from './client/discovery/kind-resolver.js';

// Apply and ownership
export type { ApplyOptions, ManifestOptions } from './client/apply-methods.js';
export type { ForceOptions } from './client/apply-request.js';
export type {
  ConditionOf,
  DiffOptions,
  MigrateOptions,
  Migration,
} from './client/ownership-methods.js';
export type { FieldChange } from './ownership/changes.js';
export { conditionFor } from './ownership/conditions.js';
export type { Diff } from './ownership/diff.js';
export { extract, type ExtractOptions } from './ownership/extract.js';
export { type FieldOwner, type OwnedField, owners } from './ownership/owners.js';
export { OwnershipError } from './ownership/applier.js';

// Patches
export type { PatchOptions, UpdateOptions } from './client/patch-methods.js';
export { createPatch } from './patch/create-patch.js';
export type { JsonPatchBuilder } from './patch/json/builder.js';
export type { JsonPatchOperation } from './patch/json/operation.js';
export type { PatchForm } from './patch/patch-form.js';
export { patchObject, type PatchObjectOptions } from './patch/patch-object.js';
export type {
  JsonPatch,
  MergeKeys,
  MergePatch,
  OfflinePatch,
  Patch,
  StrategicPatch,
} from './patch/patch-types.js';
export type { Scale } from './patch/scale.js';

// Watches, informers and controllers
export type { WaitOptions, WatchOptions } from './runtime/watch-methods.js';
export type { WatchEvent } from './runtime/store.js';
export type {
  ControllerOptions,
  ReconcileContext,
  Reconciler,
  ReconcileResult,
} from './runtime/controller-options.js';
export { type LeaderSignal, LeadershipLostError } from './runtime/leader-election.js';
export { type LeaderOptions, runAsLeader } from './runtime/leader-election.js';
export { runController } from './runtime/controller.js';
export { related, type Trigger } from './runtime/triggers.js';
export type { Informer, InformerEvents, InformerOptions } from './runtime/informer-types.js';
