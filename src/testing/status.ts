import { serverPath, serverValue } from '../fieldpath/path.js';
import { formatIssue, type Issue } from '../internal/errors.js';
import type { Manager } from '../merge/managers.js';
import { type Resource, splitApiVersion } from '../schema/resource.js';
import { ApiError, type StatusCause } from '../transport/errors.js';

/** The object that a failure is about. */
export interface Subject {
  readonly resource: Resource;
  readonly name: string;
}

/** A failure without details. */
export function refusal(code: number, reason: string, message: string): ApiError {
  return new ApiError({ code, reason, message });
}

export function badRequest(message: string): ApiError {
  return refusal(400, 'BadRequest', message);
}

/** A Status names its object by `kind`, which is mostly the plural, and by group. */
export function detailsOf(
  { resource, name }: Subject,
  kind: string = resource.plural,
): { name: string; group?: string; kind: string } {
  const { group } = splitApiVersion(resource.apiVersion);
  return { name, ...(group && { group }), kind };
}

function describe(subject: Subject, kind: string = subject.resource.plural): string {
  const { group } = detailsOf(subject);
  return `${kind}${group ? `.${group}` : ''} ${JSON.stringify(subject.name)}`;
}

function failure(subject: Subject, code: number, reason: string, message: string): ApiError {
  return new ApiError({ code, reason, message, details: detailsOf(subject) });
}

export function notFound(subject: Subject): ApiError {
  return failure(subject, 404, 'NotFound', `${describe(subject)} not found`);
}

export function alreadyExists(subject: Subject): ApiError {
  return failure(subject, 409, 'AlreadyExists', `${describe(subject)} already exists`);
}

export function forbidden(subject: Subject, why: string, causes?: StatusCause[]): ApiError {
  const message = `${describe(subject)} is forbidden: ${why}`;
  const details = { ...detailsOf(subject), ...(causes && { causes }) };
  return new ApiError({ code: 403, reason: 'Forbidden', message, details });
}

/** A precondition on the uid or the resource version does not hold. */
export function preconditionFailed(subject: Subject, why: string): ApiError {
  const message = `Operation cannot be fulfilled on ${describe(subject)}: ${why}`;
  return failure(subject, 409, 'Conflict', message);
}

export function invalid(
  subject: Subject,
  issues: readonly (Issue & { readonly reason?: string | undefined })[],
): ApiError {
  const { kind } = subject.resource;
  const causes = issues.map(({ path, message, reason = 'FieldValueInvalid' }) => ({
    reason,
    message,
    field: path,
  }));
  return new ApiError({
    code: 422,
    reason: 'Invalid',
    message: `${describe(subject, kind)} is invalid: ${issues.map(formatIssue).join(', ')}`,
    details: { ...detailsOf(subject, kind), causes },
  });
}

function describeManager({ manager, subresource, operation, apiVersion }: Manager): string {
  const where = subresource ? ` with subresource "${subresource}"` : '';
  return serverValue(manager) + where + (operation === 'Update' ? ` using ${apiVersion}` : '');
}

/** An apply would change these fields of these managers. */
export function applyConflict(conflicts: readonly Manager[]): ApiError {
  const causes: StatusCause[] = [];
  const lines: string[] = [];
  for (const owner of conflicts) {
    const who = describeManager(owner);
    lines.push(`conflicts with ${who}:`);
    for (const field of owner.fields.paths().map(serverPath)) {
      causes.push({ reason: 'FieldManagerConflict', message: `conflict with ${who}`, field });
      lines.push(`- ${field}`);
    }
  }
  const [first] = causes as [Required<StatusCause>];
  const summary =
    causes.length === 1
      ? `1 conflict: ${first.message}: ${first.field}`
      : `${causes.length} conflicts: ${lines.join('\n')}`;
  const message = `Apply failed with ${summary}`;
  return new ApiError({ code: 409, reason: 'Conflict', message, details: { causes } });
}

const statusType = { kind: 'Status', apiVersion: 'v1', metadata: {} };

/** The answer to a request that has no object to give. */
export const successBody: object = { ...statusType, status: 'Success' };

/** The Status object that carries a failure over the wire. */
export function statusBody({ status }: ApiError): object {
  return { ...statusType, status: 'Failure', ...status };
}
