export {
  ApiError,
  type ApiStatus,
  type Conflict,
  ConflictError,
  type StatusCause,
} from '../client/api-error.js';
export {
  ClientClosedError,
  ConnectionError,
  CredentialsError,
  TimeoutError,
} from '../client/client-errors.js';
export type { ConnectOptions } from '../client/session/connect-options.js';
export type { KubeConfigLike } from '../client/credentials/kube-config.js';
export type { DeleteCollectionOptions, DeleteOptions } from '../client/objects/delete-objects.js';
export type { ListOptions, ObjectList } from '../client/objects/list-pages.js';
export type { SelectorOptions } from '../client/objects/selectors.js';
export type { CallOptions, ClientOptions, WriteOptions } from '../client/session/session.js';
export { connect } from '../connect.js';
export type { Client } from '../create-client.js';
export { UnknownKindError } from '../client/discovery/kind-resolver.js';
