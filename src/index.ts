/** @module kube-apply */

// Kinds, builders and values
export type { Builder, Owner } from './builder/builder-types.js';
export type {
  ApplyOf,
  BuilderOf,
  Configuration,
  DynamicBuilder,
  DynamicResource,
  FullOf,
  KubeMetadata,
  KubeObject,
  NamespacedResource,
  Ref,
  Resource,
  ResourceWith,
  Stored,
} from './schema/resource.js';
export { type MicroTime, type Time, toMicroTime, toTime } from './schema/time.js';
export type { Base64, IntOrString, Quantity } from './schema/wire-types.js';

// Errors and validation
export { type Issue, KubeApplyError, ValidationError } from './internal/errors.js';
export {
  ApiError,
  type ApiStatus,
  ClientClosedError,
  type Conflict,
  ConflictError,
  ConnectionError,
  CredentialsError,
  type StatusCause,
  TimeoutError,
  UnknownKindError,
} from './transport/errors.js';
export { type CelEvaluator, validate, type ValidateOptions } from './validate/verdict.js';

// The client
export type { KindOptions } from './client/discovery/kind-reader.js';
export type { LogOptions } from './client/logs.js';
export type { ConnectOptions } from './client/open-session.js';
export type { RawRequest, RawResponse } from './client/raw-request.js';
export type { ListOptions, ObjectList } from './client/read.js';
export type { SelectorOptions } from './client/selectors.js';
export type { ClientOptions, WriteOptions } from './client/session.js';
export type { CertificateDecision, IssuedToken } from './client/subresources.js';
export type { DeleteCollectionOptions, DeleteOptions } from './client/write.js';
export { type Client, connect } from './connect.js';
export type { ContextLogger, LogFields, Logger } from './internal/logger.js';
export type { KubeConfigLike } from './transport/auth/client-node-config.js';
export type { Impersonation } from './transport/auth/impersonation.js';
export type { Middleware, MiddlewareRequest, MiddlewareResponse } from './transport/middleware.js';
export type { CallOptions } from './transport/request.js';

// Apply and ownership
export type { ApplyOptions, ForceOptions, ManifestOptions } from './client/apply-request.js';
export type { DiffOptions, ManifestDiffOptions } from './client/diff.js';
export type { MigrateOptions, Migration } from './client/edits.js';
export type { ConditionOf } from './client/ownership-methods.js';
export { OwnershipError } from './ownership/applier.js';
export { conditionFor } from './ownership/conditions.js';
export type { Diff, FieldChange } from './ownership/diff.js';
export { extract, type ExtractOptions } from './ownership/extract.js';
export { type FieldOwner, type OwnedField, owners } from './ownership/owners.js';

// Patches
export type { PatchOptions } from './client/patch.js';
export type { UpdateOptions } from './client/update.js';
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

// Apply sets
export type { ApplyChildren, ApplyChildrenOptions } from './applyset/children.js';
export { type Readiness, readiness } from './applyset/readiness.js';
export {
  type Applicable,
  ApplySetError,
  type ApplySetOptions,
  type ApplySetResult,
  type DeleteSetOptions,
  DeletionRefusedError,
  type GuardedKind,
  type ObjectOutcome,
  type ObjectResult,
  type SetIssue,
  SetValidationError,
} from './applyset/types.js';

// Watches, informers, controllers and operators
export {
  type ControllerOptions,
  type EventOptions,
  type ReconcileContext,
  type Reconciler,
  type ReconcileResult,
  ReconcileTimeoutError,
  TerminalError,
} from './runtime/controller-options.js';
export {
  annotationsChanged,
  type ChangeFilter,
  generationChanged,
  labelsChanged,
} from './runtime/filters.js';
export type {
  Informer,
  InformerChange,
  InformerEvents,
  InformerOptions,
  MetadataOnly,
  Reshaped,
} from './runtime/informer-types.js';
export {
  type LeaderOptions,
  LeadershipLostError,
  type LeaderSignal,
  runAsLeader,
} from './runtime/leader-election.js';
export type { MetricsRegistry } from './runtime/metrics.js';
export { runController } from './runtime/run-controller.js';
export { type OperatorOptions, runOperator } from './runtime/run-operator.js';
export type { WatchEvent } from './runtime/store.js';
export {
  type ExternalTrigger,
  externalTrigger,
  filtered,
  type FilteredInformer,
  type ReconcileRef,
  related,
  type Trigger,
} from './runtime/triggers.js';
export { NotReadyError, WaitTimeoutError } from './runtime/wait-errors.js';
export type { WaitOptions, WatchOptions } from './runtime/watch-methods.js';
