import { KubeApplyError } from '../internal/errors.js';

/** One reason for a failure, often with the field at fault. */
export interface StatusCause {
  readonly reason?: string;
  readonly message?: string;
  readonly field?: string;
}

/** The API server's account of a failure. */
export interface ApiStatus {
  readonly code: number;
  /** Such as `NotFound`, `AlreadyExists`, `Conflict`, `Invalid`, `Forbidden` or `Expired`. */
  readonly reason: string;
  readonly message: string;
  readonly details?: {
    readonly name?: string;
    readonly group?: string;
    readonly kind?: string;
    readonly uid?: string;
    readonly causes?: readonly StatusCause[];
    readonly retryAfterSeconds?: number;
  };
}

/**
 * The server refused a request.
 *
 * @example
 * if (error instanceof ApiError && error.reason === 'AlreadyExists') return;
 */
export class ApiError extends KubeApplyError {
  override readonly name: string = 'ApiError';
  /** The HTTP status code. */
  readonly code: number;
  /** Such as `NotFound`, `AlreadyExists`, `Conflict`, `Invalid`, `Forbidden` or `Expired`. */
  readonly reason: string;
  /** The server's Status, without the objects and Secret values that it echoed. */
  readonly status: ApiStatus;

  constructor(status: ApiStatus, message: string = status.message) {
    super(message);
    this.code = status.code;
    this.reason = status.reason;
    this.status = status;
  }
}

/** A field that another manager owns, with a different value. */
export interface Conflict {
  readonly manager: string;
  /** Such as `spec.template.spec.containers[name=db].image`. */
  readonly path: string;
}

/** An apply would change fields that other managers own. Leave them out, or pass `force`. */
export class ConflictError extends ApiError {
  override readonly name: string = 'ConflictError';
  readonly conflicts: readonly Conflict[];

  constructor(status: ApiStatus, conflicts: readonly Conflict[], message?: string) {
    super(status, message);
    this.conflicts = conflicts;
  }
}

/** Whether the server said that the object is missing, rather than its whole kind. */
export function isMissingObject(error: unknown): boolean {
  return error instanceof ApiError && error.code === 404 && Boolean(error.status.details?.name);
}

/** No usable answer came from the server. */
export class ConnectionError extends KubeApplyError {
  override readonly name: string = 'ConnectionError';
  /** Node's code for the fault, such as `ECONNREFUSED` or `CERT_HAS_EXPIRED`. */
  readonly code: string;
  /** Whether the request may have reached the server, so that a write may have happened. */
  readonly sent: boolean;

  constructor(message: string, code: string, sent: boolean) {
    super(message);
    this.code = code;
    this.sent = sent;
  }
}

/** A call took longer than the client's `timeoutMs`. */
export class TimeoutError extends ConnectionError {
  override readonly name: string = 'TimeoutError';

  constructor(message: string, sent: boolean = true) {
    super(message, 'ETIMEDOUT', sent);
  }
}

/** A kubeconfig, a token file or a credential plugin could not be used. */
export class CredentialsError extends KubeApplyError {
  override readonly name = 'CredentialsError';
}

/** The client was closed before or during the call. */
export class ClientClosedError extends KubeApplyError {
  override readonly name = 'ClientClosedError';

  constructor() {
    super('The client is closed.');
  }
}

/** The cluster serves no such kind. */
export class UnknownKindError extends KubeApplyError {
  override readonly name = 'UnknownKindError';
}
