import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type { Session } from '../client/session.js';
import { asError } from '../internal/errors.js';
import type { ContextLogger } from '../internal/logger.js';
import { aString, checkOptions, expecting, oneOf, required } from '../internal/options.js';
import { currentScope, runInScope } from '../internal/work-scope.js';
import { patchContentTypes } from '../patch/patch-form.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { anySchema } from '../schema/schema.js';
import { toTime } from '../schema/time.js';
import { isMissingObject } from '../transport/errors.js';
import type { ApiRequest } from '../transport/request.js';
import type { EventOptions } from './controller-options.js';

/** Written by hand, since the library imports no generated code. */
export const eventResource: Resource = {
  apiVersion: 'v1',
  kind: 'Event',
  plural: 'events',
  scope: 'Namespaced',
  verbs: ['create', 'patch'],
  subresources: [],
  custom: false,
  schema: anySchema,
};

// The first five are client-go's.
const burst = 25;
const refillMs = 300_000;
const messagesBeforeCombining = 10;
const combiningWindowMs = 600_000;
const maxRemembered = 4096;
const maxUnsent = 4096;
const maxMessageLength = 1024;
const requestsAtOnce = 8;

const eventRules = {
  type: oneOf('Normal', 'Warning'),
  reason: required(aString),
  message: required(expecting('a string', (message) => typeof message === 'string')),
  object: expecting('an object as the server returned it', (object) =>
    Boolean((object as Partial<KubeObject> | null)?.metadata?.name),
  ),
};

/** Gives a key's value, made if need be, and forgets the key that has been unused for longest. */
function remember<Value>(values: Map<string, Value>, key: string, make: () => Value): Value {
  const value = values.get(key) ?? make();
  values.delete(key);
  values.set(key, value);
  if (values.size > maxRemembered) values.delete(values.keys().next().value as string);
  return value;
}

/** One Event on the server, which counts the repeats of what it says. */
interface Series {
  readonly name: string;
  readonly about: Readonly<Record<'apiVersion' | 'kind' | 'name' | 'namespace' | 'uid', string>>;
  readonly type: string;
  readonly reason: string;
  readonly firstTimestamp: string;
  latest: { readonly count: number; readonly message: string; readonly lastTimestamp: string };
  isCreated: boolean;
}

/** An Event's name must be a DNS subdomain, which the name of its object need not be. */
function eventName(objectName: string): string {
  const isUsable = /^[a-z\d]+([-.][a-z\d]+)*$/.test(objectName) && objectName.length <= 236;
  return `${isUsable ? objectName : 'event'}.${randomBytes(8).toString('hex')}`;
}

function shortened(message: string): string {
  if (message.length <= maxMessageLength) return message;
  return `${message.slice(0, maxMessageLength - 3).replace(/\p{Surrogate}$/u, '')}...`;
}

/** Writes Events in the background, counting repeats, combining similar ones and limiting spam. */
export class EventRecorder {
  readonly #session: Session;
  readonly #logger: ContextLogger;
  /** The writes belong to the controller, not to the reconcile that happens to set them off. */
  readonly #scope = currentScope();
  readonly #closing = new AbortController();
  readonly #budgets = new Map<string, { tokens: number; at: number }>();
  readonly #similar = new Map<string, { messages: Set<string>; at: number }>();
  readonly #series = new Map<string, Series>();
  readonly #unsent = new Set<Series>();
  #isFailing = false;
  /** Resolves when nothing is left to send; `undefined` when nothing is. */
  sending: Promise<void> | undefined;

  constructor(session: Session, logger: ContextLogger) {
    this.#session = session;
    this.#logger = logger;
  }

  /** Never throws. */
  record(reconciled: KubeObject, event: EventOptions): void {
    try {
      checkOptions(event, eventRules);
      this.#add(event.object ?? reconciled, event);
    } catch (error) {
      const err = asError(error);
      this.#logger.error({ err }, `Could not record an Event: ${err.message}`);
    }
  }

  /** Drops what is not yet sent. */
  close(): void {
    this.#unsent.clear();
    this.#closing.abort();
  }

  #add({ apiVersion, kind, metadata }: KubeObject, event: EventOptions): void {
    const { type = 'Normal', reason } = event;
    const { name = '', namespace = '', uid = '' } = metadata;
    const about = { apiVersion, kind, name, namespace, uid };
    const budgetKey = JSON.stringify([about, type]);
    const reasonKey = budgetKey + JSON.stringify(reason);
    const given = shortened(event.message);
    const isCombined = this.#isOneOfMany(reasonKey, given);
    const message = isCombined ? `(combined from similar events): ${given}` : given;
    const lastTimestamp = toTime(new Date());
    const series = remember(this.#series, isCombined ? reasonKey : `${reasonKey}:${given}`, () => ({
      name: eventName(name),
      about,
      type,
      reason,
      firstTimestamp: lastTimestamp,
      latest: { count: 0, message, lastTimestamp },
      isCreated: false,
    }));
    // A repeat that is not sent still counts in the next that is.
    series.latest = { count: series.latest.count + 1, message, lastTimestamp };
    if (this.#closing.signal.aborted || this.#unsent.size >= maxUnsent) return;
    if (!this.#spend(budgetKey)) return;
    this.#unsent.add(series);
    this.sending ??= runInScope(this.#scope, () => this.#sendAll());
  }

  #isOneOfMany(reasonKey: string, message: string): boolean {
    const now = performance.now();
    const similar = remember(this.#similar, reasonKey, () => ({
      messages: new Set<string>(),
      at: now,
    }));
    const { messages } = similar;
    if (now - similar.at > combiningWindowMs) messages.clear();
    similar.at = now;
    if (messages.add(message).size < messagesBeforeCombining) return false;
    messages.delete(messages.values().next().value as string);
    return true;
  }

  #spend(budgetKey: string): boolean {
    const now = performance.now();
    const budget = remember(this.#budgets, budgetKey, () => ({ tokens: burst, at: now }));
    budget.tokens = Math.min(burst, budget.tokens + (now - budget.at) / refillMs);
    budget.at = now;
    if (budget.tokens < 1) return false;
    budget.tokens--;
    return true;
  }

  async #sendAll(): Promise<void> {
    while (this.#unsent.size > 0) {
      const sends: Promise<void>[] = [];
      for (const series of this.#unsent) {
        this.#unsent.delete(series);
        if (sends.push(this.#send(series)) === requestsAtOnce) break;
      }
      await Promise.all(sends);
    }
    this.sending = undefined;
  }

  async #send(series: Series): Promise<void> {
    try {
      if (!(series.isCreated && (await this.#update(series)))) await this.#create(series);
      this.#isFailing = false;
    } catch (error) {
      // Without the permission every Event fails, and once is enough to say so.
      if (this.#isFailing || this.#closing.signal.aborted) return;
      this.#isFailing = true;
      this.#logger.warn(`Could not record an Event: ${asError(error).message}`);
    }
  }

  async #create(series: Series): Promise<void> {
    const { name, about, type, reason, firstTimestamp, latest } = series;
    const component = this.#session.fieldManager;
    // Set first, since a create whose answer is lost may have happened.
    series.isCreated = true;
    const body = {
      apiVersion: eventResource.apiVersion,
      kind: eventResource.kind,
      metadata: { name },
      involvedObject: { ...about, namespace: about.namespace || undefined },
      ...{ type, reason, firstTimestamp, ...latest },
      source: { component },
      reportingComponent: component,
      reportingInstance: hostname(),
    };
    await this.#request(series, undefined, { method: 'POST', body });
  }

  /** Says whether the Event was still there; the server drops it after an hour. */
  async #update(series: Series): Promise<boolean> {
    const patch = { body: series.latest, contentType: patchContentTypes.merge, idempotent: true };
    try {
      await this.#request(series, series.name, { method: 'PATCH', ...patch });
      return true;
    } catch (error) {
      if (isMissingObject(error)) return false;
      throw error;
    }
  }

  #request(
    { about }: Series,
    name: string | undefined,
    request: Omit<ApiRequest, 'target'>,
  ): Promise<unknown> {
    return this.#session.request({
      ...request,
      // The server keeps the Events of cluster-scoped objects in this namespace.
      target: { resource: eventResource, name, namespace: about.namespace || 'default' },
      query: { fieldManager: this.#session.fieldManager },
      signal: this.#closing.signal,
    });
  }
}
