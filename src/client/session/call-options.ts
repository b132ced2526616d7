import { checkOptions } from '../../internal/options.js';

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
