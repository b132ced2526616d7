import type { Activity } from '../internal/activity.js';
import { type ContextLogger, type Logger, stderrLogger, withFields } from '../internal/logger.js';
import {
  aFunction,
  aPositiveNumber,
  aWholeNumber,
  checkOptions,
  expecting,
  listOf,
  type OptionRule,
  type OptionRules,
  required,
} from '../internal/options.js';
import type { Resource, Verb } from '../schema/resource.js';
import type { Middleware } from '../transport/middleware.js';
import {
  type ApiRequest,
  type ApiResponse,
  type CallOptions,
  objectTarget,
  segmentFault,
  type Target,
} from '../transport/request.js';
import { RestClient } from '../transport/rest-client.js';
import type { Transport } from '../transport/transport.js';
import { KindResolver } from './discovery/kind-resolver.js';
import { WriteLog } from './write-log.js';

/** How a client behaves, whatever it is connected to. */
export interface ClientOptions {
  /** The name under which the server records the fields that you write. At most 128 bytes. */
  readonly fieldManager: string;
  /** The namespace of calls that name none. Otherwise the Pod's, the context's, or `default`. */
  readonly namespace?: string | undefined;
  /** How long a call may take, retries included. 30 seconds by default; `Infinity` for no limit. */
  readonly timeoutMs?: number | undefined;
  /** How often a call is sent again where that is safe. 5 by default. */
  readonly maxRetries?: number | undefined;
  /** Takes everything that the library prints. By default that goes to stderr. */
  readonly logger?: Logger | undefined;
  /** Gets each warning, such as of a deprecated API. By default the logger gets each once. */
  readonly onWarning?: ((message: string) => void) | undefined;
  /** The `User-Agent` header, which audit logs show. `kube-apply` by default. */
  readonly userAgent?: string | undefined;
  /** Runs around each attempt of each request, the first outermost. */
  readonly middleware?: readonly Middleware[] | undefined;
}

/** Options that every write takes. */
export interface WriteOptions extends CallOptions {
  /** Runs the whole request on the server, but stores nothing. */
  readonly dryRun?: boolean;
  /** Replaces the client's field manager for this call. */
  readonly fieldManager?: string;
}

const maxManagerBytes = 128;

/** The server's rule for a field manager's name. */
export const aFieldManager: OptionRule = (name) => {
  if (typeof name !== 'string' || name === '') {
    return 'is required: name the program that will own the fields it writes';
  }
  if (Buffer.byteLength(name) > maxManagerBytes) return `must be at most ${maxManagerBytes} bytes`;
  return /\p{C}/u.test(name) ? 'must hold only printable characters' : undefined;
};

export const clientOptionRules: OptionRules = {
  fieldManager: /* @__PURE__ */ required(aFieldManager),
  namespace: segmentFault,
  timeoutMs: aPositiveNumber,
  maxRetries: /* @__PURE__ */ aWholeNumber(0),
  logger: /* @__PURE__ */ expecting('an object with debug, info, warn and error', (logger) =>
    Object.keys(stderrLogger).every((level) => !aFunction(Reflect.get(Object(logger), level))),
  ),
  onWarning: aFunction,
  userAgent: /* @__PURE__ */ expecting(
    'printable ASCII text',
    (text) => typeof text === 'string' && /^[ -~]+$/.test(text),
  ),
  middleware: /* @__PURE__ */ listOf(aFunction),
};

/** Enough for a program's distinct warnings, and a bound for those that name each object. */
const maxRememberedWarnings = 1000;

/** The state of one client, on which all its methods are built. */
export class Session {
  readonly fieldManager: string;
  /** The namespace of objects that name none. */
  readonly namespace: string;
  readonly logger: ContextLogger;
  readonly rest: RestClient;
  readonly writes: WriteLog = new WriteLog();
  readonly kinds: KindResolver;
  /** What runs in the background, for a test that waits until it is idle. */
  readonly activities: Set<Activity> = new Set();
  /** Counts for metrics. */
  readonly stats = { skippedApplies: 0 };
  /** Aborted by `close`, with the `ClientClosedError` that calls in flight reject with. */
  readonly closed: AbortSignal;
  readonly #onWarning: ClientOptions['onWarning'];
  readonly #warned = new Set<string>();

  constructor(transport: Transport, options: ClientOptions) {
    checkOptions(options, clientOptionRules);
    const { timeoutMs = 30_000, maxRetries = 5, userAgent = 'kube-apply' } = options;
    this.fieldManager = options.fieldManager;
    this.namespace = options.namespace ?? 'default';
    this.logger = withFields(options.logger ?? stderrLogger);
    this.#onWarning = options.onWarning;
    this.rest = new RestClient(transport, {
      timeoutMs,
      maxRetries,
      userAgent,
      middleware: [...(options.middleware ?? [])],
      warn: (message) => this.warn(message),
    });
    this.kinds = new KindResolver(this, transport);
    this.closed = this.rest.closed;
  }

  /**
   * Addresses one object, in the session's namespace if it names none. Throws a `ValidationError`
   * for a missing, empty or slashed name, a namespace on a cluster-scoped kind, or a verb or
   * subresource that the kind lacks.
   */
  target(
    resource: Resource,
    verb: Verb,
    ref: { readonly name?: unknown; readonly namespace?: unknown },
    subresource?: string,
  ): Target & { readonly name: string } {
    return objectTarget(resource, verb, ref, this.namespace, subresource);
  }

  /** Sends a request, and records what it shows of the cluster. */
  request(request: ApiRequest): Promise<ApiResponse> {
    return this.writes.track(request, (tracked) => this.rest.request(tracked));
  }

  /** Sends a request whose response is read as it arrives. */
  stream(request: ApiRequest): Promise<AsyncIterable<string>> {
    return this.rest.stream(request);
  }

  /** Passes a message to `onWarning`, or else to the logger unless it has had it before. */
  warn(message: string): void {
    if (this.#onWarning) this.#onWarning(message);
    else if (!this.#warned.has(message)) {
      if (this.#warned.size >= maxRememberedWarnings) this.#warned.clear();
      this.#warned.add(message);
      this.logger.warn(message);
    }
  }

  close(): Promise<void> {
    this.rest.close();
    return Promise.resolve();
  }
}

/** The field under which a client and its informers hold their session. */
export const sessionField: unique symbol = Symbol('session');

/** The session of a client or of an informer, or `undefined` for anything else. */
export function sessionOf(holder: object): Session | undefined {
  return (holder as { [sessionField]?: Session })[sessionField];
}
