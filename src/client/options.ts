import {
  aBoolean,
  anObject,
  anyValue,
  aSignal,
  aWholeNumber,
  checkOptions,
  oneOf,
  type OptionRules,
} from '../internal/options.js';
import { aFieldManager, type Session, type WriteOptions } from './session.js';

/** One `{ force, dryRun, fieldManager }` may serve every call, since each write heeds `dryRun`. */
export const sharedRules: OptionRules = {
  force: aBoolean,
  dryRun: aBoolean,
  fieldManager: aFieldManager,
  signal: aSignal,
};
const selection = { namespace: anyValue, labelSelector: anyValue, fieldSelector: anyValue };
const deletion = {
  propagationPolicy: oneOf('Background', 'Foreground', 'Orphan'),
  gracePeriodSeconds: aWholeNumber(0),
  ...sharedRules,
};

const rulesOf = {
  read: sharedRules,
  write: sharedRules,
  forced: sharedRules,
  list: { ...selection, allNamespaces: aBoolean, pageSize: anyValue, ...sharedRules },
  delete: { preconditions: anObject, ignoreNotFound: aBoolean, ...deletion },
  deleteCollection: { ...selection, all: aBoolean, ...deletion },
  apply: { current: anyValue, ...sharedRules },
  applyManifest: { namespace: anyValue, ...sharedRules },
  diff: { subresource: anyValue, ...sharedRules },
  migrateOwnership: { from: anyValue, subresource: anyValue, ...sharedRules },
  patch: { subresource: anyValue, mergeKeys: anyValue, ...sharedRules },
  update: { subresource: anyValue, attempts: anyValue, ...sharedRules },
} satisfies Record<Call, OptionRules>;

type Call =
  | 'read'
  | 'write'
  | 'forced'
  | 'list'
  | 'delete'
  | 'deleteCollection'
  | 'apply'
  | 'applyManifest'
  | 'diff'
  | 'migrateOwnership'
  | 'patch'
  | 'update';

/** Refuses the options that a client's call does not have. */
export function checkCallOptions(call: Call, options: unknown): void {
  checkOptions(options, rulesOf[call]);
}

/** The query of a create, a replace, a patch or an apply. */
export function writeQuery(
  session: Session,
  { fieldManager = session.fieldManager, dryRun }: WriteOptions = {},
): { fieldManager: string; fieldValidation: string; dryRun: string | undefined } {
  return { fieldManager, fieldValidation: 'Strict', dryRun: dryRun ? 'All' : undefined };
}
