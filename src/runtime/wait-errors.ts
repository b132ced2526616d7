import { KubeApplyError } from '../internal/errors.js';
import type { KubeObject } from '../schema/resource.js';
import { TimeoutError } from '../transport/errors.js';

/** `waitFor` ran out of time. It wrote nothing, and the network need not be at fault. */
export class WaitTimeoutError extends TimeoutError {
  override readonly name: string = 'WaitTimeoutError';
  override readonly code: string = 'ERR_WAIT_TIMEOUT';
  /** The object as it was last seen, if it existed. */
  declare readonly object: KubeObject | undefined;

  constructor(message: string, object: KubeObject | undefined) {
    super(message, false);
    holdObject(this, object);
  }
}

/** The object that `waitFor` was waiting on has failed, so it will not become ready as it is. */
export class NotReadyError extends KubeApplyError {
  override readonly name = 'NotReadyError';
  declare readonly object: KubeObject;

  constructor(message: string, object: KubeObject) {
    super(message);
    holdObject(this, object);
  }
}

/** Not enumerable, so that logging the error does not print a Secret. */
function holdObject(error: Error, value: KubeObject | undefined): void {
  Object.defineProperty(error, 'object', { value });
}
