import { onTestFinished } from 'vitest';
import { openSession } from '../../src/client/open-session.js';
import { ApiError } from '../../src/transport/errors.js';
import type { ApiResponse } from '../../src/transport/request.js';
import type { ServerAccess } from './api-server.js';

export function refuse(code: number): never {
  throw new ApiError({ code, reason: 'Test', message: `refused with ${code}` });
}

/** A session for one test that records its paths, and lets the test answer for the server. */
export async function observedSession(
  access: ServerAccess,
  intercept: (path: string) => ApiResponse | Promise<ApiResponse> | undefined = () => undefined,
) {
  const paths: string[] = [];
  const warnings: string[] = [];
  const onWarning = (message: string) => void warnings.push(message);
  const session = await openSession({ ...access, fieldManager: 'test', onWarning });
  onTestFinished(() => session.close());
  const send = session.rest.request.bind(session.rest);
  session.rest.request = async (request) => {
    paths.push(String(request.target));
    return intercept(String(request.target)) ?? send(request);
  };
  return { session, paths, warnings };
}
