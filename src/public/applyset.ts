export type { ApplyChildren, ApplyChildrenOptions } from '../applyset/children.js';
export { type Readiness, readiness } from '../applyset/readiness.js';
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
} from '../applyset/types.js';
