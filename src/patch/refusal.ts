import { issueAt, type Path } from '../fieldpath/path.js';
import { ValidationError } from '../internal/errors.js';

/** Stops a patch that cannot be applied to the object at hand. */
export type ThrowIssue = (path: Path, message: string) => never;

/** Refuses with a `ValidationError` about a subject such as `patch for Service prod/dns`. */
export function refusalOf(subject: string): ThrowIssue {
  return (path, message) => {
    throw new ValidationError(subject, [issueAt(path, message)]);
  };
}
