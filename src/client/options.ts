import { ValidationError } from '../internal/errors.js';
import { checkOptions } from '../internal/options.js';
import type { Session, WriteOptions } from '../transport/session.js';

const read = ['signal'];
const write = ['dryRun', 'fieldManager', ...read];
const forced = ['force', ...write];
const selection = ['namespace', 'labelSelector', 'fieldSelector'];
const deletion = ['dryRun', 'propagationPolicy', 'gracePeriodSeconds', ...read];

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

const optionsOf: Record<Call, readonly string[]> = {
  read,
  write,
  forced,
  list: [...selection, 'allNamespaces', 'pageSize', ...read],
  delete: ['preconditions', 'ignoreNotFound', ...deletion],
  deleteCollection: [...selection, 'all', ...deletion],
  apply: ['current', ...forced],
  applyManifest: ['namespace', ...forced],
  diff: ['subresource', 'fieldManager', ...read],
  migrateOwnership: ['from', 'subresource', ...write],
  patch: ['subresource', 'mergeKeys', ...write],
  update: ['subresource', 'attempts', ...write],
};

/**
 * Refuses the options that a client's call does not have. One `{ force, dryRun, fieldManager }` may
 * serve every call, since each write heeds `dryRun`.
 */
export function checkCallOptions(call: Call, options: unknown): void {
  checkOptions(options, optionsOf[call], forced);
}

const maxManagerBytes = 128;

function managerFault(name: unknown): string | undefined {
  if (typeof name !== 'string' || name === '') {
    return 'is required: name the program that will own the fields it writes';
  }
  if (Buffer.byteLength(name) > maxManagerBytes) return `must be at most ${maxManagerBytes} bytes`;
  return /\p{C}/u.test(name) ? 'must hold only printable characters' : undefined;
}

/** Returns a field manager's name, or throws a `ValidationError` if the server would refuse it. */
export function checkFieldManager(name: unknown): string {
  const message = managerFault(name);
  if (message) throw new ValidationError('options', [{ path: 'fieldManager', message }]);
  return name as string;
}

/** The query of a create, a replace, a patch or an apply. */
export function writeQuery(
  session: Session,
  { fieldManager, dryRun }: WriteOptions = {},
): { fieldManager: string; fieldValidation: string; dryRun: string | undefined } {
  return {
    fieldManager:
      fieldManager === undefined ? session.fieldManager : checkFieldManager(fieldManager),
    fieldValidation: 'Strict',
    dryRun: dryRun ? 'All' : undefined,
  };
}
