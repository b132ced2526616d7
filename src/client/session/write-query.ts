import { ValidationError } from '../../internal/errors.js';
import type { Session, WriteOptions } from './session.js';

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
