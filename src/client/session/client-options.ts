import { type Issue, ValidationError } from '../../internal/errors.js';
import type { ClientOptions } from './session.js';
import { segmentFault } from './target.js';
import { checkFieldManager } from './write-query.js';

/** Throws a `ValidationError` for options with which no call could work. */
export function checkClientOptions(options: ClientOptions | undefined): void {
  checkFieldManager(options?.fieldManager);
  const { namespace, timeoutMs, maxRetries } = options ?? {};
  const issues: Issue[] = [];
  const message = namespace === undefined ? undefined : segmentFault(namespace);
  if (message) issues.push({ path: 'namespace', message });
  if (timeoutMs !== undefined && !(typeof timeoutMs === 'number' && timeoutMs > 0)) {
    issues.push({ path: 'timeoutMs', message: 'must be above 0; use Infinity for no limit' });
  }
  if (maxRetries !== undefined && !(Number.isInteger(maxRetries) && maxRetries >= 0)) {
    issues.push({ path: 'maxRetries', message: 'must be a whole number, 0 or more' });
  }
  if (issues.length > 0) throw new ValidationError('options', issues);
}
