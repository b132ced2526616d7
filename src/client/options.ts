import { aBoolean, anyValue, aSignal, type OptionRules } from '../internal/options.js';
import { aFieldManager, type Session, type WriteOptions } from './session.js';

/** One `{ force, dryRun, fieldManager }` may serve every call, since each write heeds `dryRun`. */
export const sharedRules: OptionRules = {
  force: aBoolean,
  dryRun: aBoolean,
  fieldManager: aFieldManager,
  signal: aSignal,
};

/** Checked where the request's path and query are made. */
export const selectionRules: OptionRules = {
  namespace: anyValue,
  labelSelector: anyValue,
  fieldSelector: anyValue,
};

/** The query of a create, a replace, a patch or an apply. */
export function writeQuery(
  session: Session,
  { fieldManager = session.fieldManager, dryRun }: WriteOptions = {},
): { fieldManager: string; fieldValidation: string; dryRun: string | undefined } {
  return { fieldManager, fieldValidation: 'Strict', dryRun: dryRun ? 'All' : undefined };
}
