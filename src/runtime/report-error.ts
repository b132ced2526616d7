import { asError } from '../internal/errors.js';
import type { ContextLogger } from '../internal/logger.js';

/**
 * Gives a failure to the user's `onError`, or else to the logger. If the handler throws or rejects,
 * the logger gets both errors. It never rejects.
 */
export async function reportError(
  logger: ContextLogger,
  what: string,
  error: Error,
  onError: ((error: Error) => unknown) | undefined,
): Promise<void> {
  const log = (subject: string, err: Error): void =>
    logger.error({ err }, `${subject} failed: ${err.message}`);
  try {
    if (onError) await onError(error);
    else log(what, error);
  } catch (thrown) {
    log(what, error);
    if (thrown !== error) log('onError', asError(thrown));
  }
}
