import { unescape } from 'node:querystring';
import { ValidationError } from '../internal/errors.js';
import { parseJson } from '../internal/exact-json.js';
import { isObject } from '../internal/json.js';
import {
  anyValue,
  aPositiveNumber,
  aSignal,
  aString,
  checkOptions,
  expecting,
  oneOf,
  required,
} from '../internal/options.js';
import type { Resource } from '../schema/resource.js';
import { anySchema } from '../schema/schema.js';
import type { ApiRequest, CallOptions, Target } from '../transport/request.js';
import type { Session } from './session.js';

/** A request to any path on the server. */
export interface RawRequest extends CallOptions {
  /** `GET` by default. */
  readonly method?: ApiRequest['method'] | undefined;
  /** From the server's root, and escaped: `/apis/metrics.k8s.io/v1beta1/nodes`. */
  readonly path: string;
  /** Escaped for you. Entries that are `undefined` are left out. */
  readonly query?: Readonly<Record<string, string | undefined>> | undefined;
  /** A string is sent as it is, and anything else as JSON. */
  readonly body?: unknown;
  /** `application/json` by default. */
  readonly contentType?: string | undefined;
  /** Any type by default, with JSON preferred. */
  readonly accept?: string | undefined;
  /** Replaces the client's `timeoutMs`. */
  readonly timeoutMs?: number | undefined;
}

/** A response with a 2xx status. */
export interface RawResponse {
  readonly status: number;
  /** The parsed text, or `undefined` if that is not JSON. */
  readonly body: unknown;
  readonly text: string;
}

/** A gateway may resolve dot segments, and so leave the server's path prefix. */
function isPath(path: unknown): boolean {
  if (typeof path !== 'string' || !/^\/(?!\/)[!"$-[\]-~]*$/.test(path)) return false;
  return !/\/(\.|%2e){1,2}(\/|%2f|\?|$)/i.test(path);
}

const rules = {
  method: oneOf('GET', 'POST', 'PUT', 'PATCH', 'DELETE'),
  path: required(expecting('an escaped path from the root, such as /version', isPath)),
  query: expecting(
    'an object of strings',
    (query) =>
      isObject(query) && Object.values(query).every((value) => typeof (value ?? '') === 'string'),
  ),
  body: anyValue,
  contentType: aString,
  accept: aString,
  timeoutMs: aPositiveNumber,
  signal: aSignal,
};

const objectPath =
  /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))(?:\/namespaces\/([^/]+)(?!\/(?:status|finalize)$))?\/([^/]+)(?:\/([^/]+))?(?:\/(.+))?$/;

/** What a path addresses, so that Secrets are kept out of errors and caches hear of a write. */
function targetOf(path: string): Target | string {
  const parts = objectPath.exec(path.replace(/\/$/, '')) as (string | undefined)[] | null;
  if (!parts) return path;
  const [, core, grouped, namespace, plural = '', name, subresource] = parts;
  const resource: Resource = {
    apiVersion: core ?? grouped ?? '',
    kind: core && plural === 'secrets' ? 'Secret' : plural,
    plural,
    scope: namespace ? 'Namespaced' : 'Cluster',
    verbs: [],
    subresources: [],
    custom: false,
    schema: anySchema,
  };
  return { resource, namespace, name: name && unescape(name), subresource };
}

function parseIfJson(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** `client.request`. */
export async function sendRaw(session: Session, raw: RawRequest): Promise<RawResponse> {
  checkOptions(raw, rules);
  const { method = 'GET', path: whole, body, contentType, accept, timeoutMs, signal } = raw;
  const mark = whole.includes('?') ? whole.indexOf('?') : whole.length;
  const path = whole.slice(0, mark);
  const dryRun = new URLSearchParams(whole.slice(mark)).get('dryRun') ?? undefined;
  const query = { dryRun, ...raw.query };
  if (method === 'DELETE' && query.dryRun && body !== undefined) {
    const message =
      'the server ignores this once there is a body, and deletes for real; put it there';
    throw new ValidationError('options', [{ path: 'query.dryRun', message }]);
  }
  const isText = typeof body === 'string';
  let text = '';
  const response = await session.request({
    method,
    target: targetOf(path),
    path: whole,
    query,
    // Text is parsed only so that errors can hide the values in it.
    body: isText ? parseIfJson(body) : body,
    text: isText ? body : undefined,
    ...(contentType && { contentType }),
    accept: accept ?? 'application/json, */*',
    parse: (answer) => parseIfJson((text = answer)),
    timeoutMs,
    signal,
  });
  return { ...response, text };
}
