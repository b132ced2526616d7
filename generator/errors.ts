import { KubeApplyError } from '../src/internal/errors.js';
import { stderrLogger } from '../src/internal/logger.js';
import type { WarningHandler } from '../src/schema/openapi/api-model.js';

/** The output folder cannot be brought up to date safely. It was left as it was. */
export class GenerateError extends KubeApplyError {
  override readonly name = 'GenerateError';
}

/** A source of schemas is malformed, unreachable, empty or at odds with another. */
export class SourceError extends KubeApplyError {
  override readonly name = 'SourceError';
}

/** Puts the source's name before whatever went wrong in reading it, on one line. */
export function sourceFailure(source: string, cause: unknown): SourceError {
  const text = cause instanceof Error ? cause.message : String(cause);
  const line = text.replaceAll(/\s+/g, ' ').trim();
  return new SourceError(line.startsWith(source) ? line : `${source}: ${line}`, { cause });
}

/** Passes each distinct warning on once, by default to standard error. */
export function warningsTo(
  handler: WarningHandler = (message) => stderrLogger.warn({}, message),
): WarningHandler {
  const heard = new Set<string>();
  return (message) => {
    if (!heard.has(message)) handler(message);
    heard.add(message);
  };
}
