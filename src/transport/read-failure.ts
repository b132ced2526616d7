import { isList, isObject, type JsonObject } from '../internal/json.js';
import { redactorFor, redactStatus } from '../internal/redact.js';
import { http } from '../network/node-http.js';
import { ApiError, type ApiStatus, ConflictError } from './errors.js';
import { type ApiRequest, describeRequest } from './request.js';

/** A proxy's error page is of no use past its first lines. */
const maxPlainText = 500;

/** A gateway or an aggregated API may call something a Status that has another shape. */
function isStatus(body: unknown): body is JsonObject {
  if (!isObject(body) || body.kind !== 'Status') return false;
  const hasTexts = (part: unknown): boolean =>
    isObject(part) &&
    [part.reason, part.message, part.field].every(
      (text) => text === undefined || typeof text === 'string',
    );
  const causes = (isObject(body.details) ? body.details.causes : undefined) ?? [];
  return hasTexts(body) && isList(causes) && causes.every(hasTexts);
}

function parseStatus(text: string): JsonObject | undefined {
  try {
    const body: unknown = JSON.parse(text);
    return isStatus(body) ? body : undefined;
  } catch {
    return undefined;
  }
}

/** The manager in `conflict with "m" using apps/v1`. */
function managerIn(message = ''): string {
  const quoted = /"((?:[^"\\]|\\.)*)"/.exec(message)?.[1];
  return quoted?.replace(/\\(["\\])/g, '$1') ?? message;
}

function statusOf(request: ApiRequest, code: number, text: string): ApiStatus {
  const redact = redactorFor(request);
  const phrase = http.STATUS_CODES[code] ?? 'Unknown';
  const defaults = {
    reason: code === 500 ? 'InternalError' : phrase.replaceAll(' ', ''),
    message: phrase,
  };
  const status = parseStatus(text);
  if (status) return redactStatus({ ...defaults, ...status, code }, redact);
  return { ...defaults, code, message: redact(text).trim().slice(0, maxPlainText) || phrase };
}

/** The error for an answer that is not 2xx. Its body may be a Status, or plain text. */
export function readFailure(
  request: ApiRequest,
  code: number,
  text: string,
  retryAfterSeconds?: number,
): ApiError {
  let status = statusOf(request, code, text);
  if (retryAfterSeconds !== undefined) {
    status = { ...status, details: { ...status.details, retryAfterSeconds } };
  }
  const message = `${describeRequest(request)}: ${code} ${status.reason}: ${status.message}`;
  const conflicts = (status.details?.causes ?? [])
    .filter((cause) => cause.reason === 'FieldManagerConflict')
    .map((cause) => ({ manager: managerIn(cause.message), path: cause.field ?? '' }));
  return conflicts.length > 0
    ? new ConflictError(status, conflicts, message)
    : new ApiError(status, message);
}
