/** No usable answer came from the server. */
export class ConnectionError extends Error {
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

  constructor(message: string) {
    super(message, 'ETIMEDOUT', true);
  }
}

/** A kubeconfig, a token file or a credential plugin could not be used. */
export class CredentialsError extends Error {
  override readonly name = 'CredentialsError';
}

/** The client was closed before or during the call. */
export class ClientClosedError extends Error {
  override readonly name = 'ClientClosedError';

  constructor() {
    super('The client is closed.');
  }
}
