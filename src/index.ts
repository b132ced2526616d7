/** @module kube-apply */

// Kinds, builders and values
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

// Validation
export { type Issue, KubeApplyError, ValidationError } from './internal/errors.js';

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
export type { ConnectOptions } from './client/open-session.js';
export type { DeleteCollectionOptions, DeleteOptions } from './client/write.js';
export type { ListOptions, ObjectList } from './client/read.js';
export type { SelectorOptions } from './client/selectors.js';
export type { ClientOptions, WriteOptions } from './client/session.js';
export type { CallOptions } from './transport/request.js';
export type { ContextLogger, LogFields, Logger } from './internal/logger.js';
export type { Middleware, MiddlewareRequest, MiddlewareResponse } from './transport/middleware.js';
export { connect } from './connect.js';
export type { Client } from './connect.js';
export { UnknownKindError } from './transport/errors.js';

// Apply and ownership
export type { ApplyOptions, ManifestOptions } from './client/apply-request.js';
export type { ForceOptions } from './client/apply-request.js';
export type { ConditionOf } from './client/ownership-methods.js';
export type { MigrateOptions, Migration } from './client/edits.js';
export type { DiffOptions } from './client/diff.js';

// Patches
export type { UpdateOptions } from './client/update.js';
export type { PatchOptions } from './client/patch.js';

// Watches, informers and controllers
export * from './public/caches.js';
export * from './public/controllers.js';
export * from './public/transport.js';
export * from './public/applyset.js';
export * from './public/validation.js';
export * from './public/generator.js';
export * from './public/algorithms.js';
export type { KindOptions } from './client/discovery/kind-reader.js';
export type { ManifestDiffOptions } from './client/diff.js';
export type { LogOptions } from './client/logs.js';
export type { RawRequest, RawResponse } from './client/raw-request.js';
export type { CertificateDecision, IssuedToken } from './client/subresources.js';
export type { MetricsRegistry } from './runtime/metrics.js';
export { type OperatorOptions, runOperator } from './runtime/run-operator.js';
