import {
  aBoolean,
  aSignal,
  aString,
  aWholeNumber,
  checkOptions,
  expecting,
} from '../internal/options.js';
import type { Ref, Resource } from '../schema/resource.js';
import { toTime } from '../schema/time.js';
import type { ApiRequest, CallOptions } from '../transport/request.js';
import type { Session } from './session.js';

/** Which part of a log to read. */
export interface LogOptions extends CallOptions {
  /** Needed if the Pod has several. */
  readonly container?: string | undefined;
  /** Reads the log of the container's run before its last restart. */
  readonly previous?: boolean | undefined;
  /** Starts this many lines before the end. */
  readonly tailLines?: number | undefined;
  /** Starts this long ago. */
  readonly sinceSeconds?: number | undefined;
  /** Starts at this time. */
  readonly sinceTime?: Date | undefined;
  /** Puts the time before each line. */
  readonly timestamps?: boolean | undefined;
  /** Ends after this many bytes, even inside a line. */
  readonly limitBytes?: number | undefined;
}

const rules = {
  container: aString,
  previous: aBoolean,
  tailLines: aWholeNumber(0),
  sinceSeconds: aWholeNumber(1),
  sinceTime: expecting('a Date', (time) => time instanceof Date && !Number.isNaN(time.getTime())),
  timestamps: aBoolean,
  limitBytes: aWholeNumber(1),
  signal: aSignal,
};

/** A longer line comes in parts, so that a container which never ends one cannot fill the memory. */
const maxLineLength = 16 * 1024 * 1024;

function logRequest(
  session: Session,
  resource: Resource,
  ref: Ref<Resource>,
  options: LogOptions = {},
): ApiRequest {
  checkOptions(options, rules);
  const { signal, sinceTime, ...plain } = options;
  const query: Record<string, string | undefined> = { sinceTime: sinceTime && toTime(sinceTime) };
  for (const [name, value] of Object.entries(plain)) query[name] = value?.toString();
  return { method: 'GET', target: session.target(resource, 'get', ref, 'log'), query, signal };
}

/** `client.logs`. */
export async function readLog(...call: Parameters<typeof logRequest>): Promise<string> {
  const [session] = call;
  return (await session.rest.request({ ...logRequest(...call), parse: String })).body as string;
}

/** `client.followLogs`. */
export async function* followLog(...call: Parameters<typeof logRequest>): AsyncIterable<string> {
  const [session] = call;
  const request = logRequest(...call);
  const query = { ...request.query, follow: 'true' };
  let unfinished = '';
  // The server sends its headers with the first line, which a quiet container may never write.
  for await (const chunk of await session.stream({
    ...request,
    query,
    longRunning: true,
    timeoutMs: Infinity,
  })) {
    const lines = chunk.split('\n');
    lines[0] = unfinished + (lines[0] ?? '');
    unfinished = (lines.at(-1) ?? '').length > maxLineLength ? '' : (lines.pop() ?? '');
    for (const line of lines) {
      request.signal?.throwIfAborted();
      yield line;
    }
  }
  if (unfinished) yield unfinished;
}
