import type { Session } from '../client/session.js';
import { asError, ValidationError } from '../internal/errors.js';
import { currentScope, runInScope } from '../internal/work-scope.js';
import type { KubeObject } from '../schema/resource.js';
import type { InformerEvents } from './informer-types.js';

type Events = InformerEvents<KubeObject>;
type Handler<Event extends keyof Events> = (...args: Events[Event]) => unknown;

/** An informer's handlers. Unlike with an `EventEmitter`, one that throws affects no other. */
export class Handlers {
  readonly #session: Session;
  readonly #subject: string;
  // The lists are replaced, never changed, so that a handler may add or remove handlers.
  readonly #byEvent: Record<keyof Events, readonly Handler<never>[]> = {
    add: [],
    update: [],
    delete: [],
    change: [],
    error: [],
    recover: [],
    served: [],
    stop: [],
  };

  /** @param subject Names the informer in the warning for an error that no handler takes. */
  constructor(session: Session, subject: string) {
    this.#session = session;
    this.#subject = subject;
  }

  add<Event extends keyof Events>(event: Event, given: Handler<Event>): () => void {
    if (!Object.hasOwn(this.#byEvent, event)) {
      const message = `expected ${Object.keys(this.#byEvent).join(', ')}; got "${event}"`;
      throw new ValidationError('informer event', [{ path: '', message }]);
    }
    // A handler that a leader adds is part of its work, so its writes end with the Lease.
    const scope = currentScope()?.term?.scope;
    const handler: Handler<Event> = (...args) => runInScope(scope, () => given(...args));
    this.#byEvent[event] = [...this.#byEvent[event], handler];
    return () => {
      this.#byEvent[event] = this.#byEvent[event].filter((other) => other !== handler);
    };
  }

  emit<Event extends keyof Events>(event: Event, ...args: Events[Event]): void {
    for (const handler of this.#byEvent[event] as Handler<Event>[]) {
      try {
        const result = handler(...args);
        if (result instanceof Promise) result.catch((error: unknown) => this.#failed(event, error));
      } catch (error) {
        this.#failed(event, error);
      }
    }
  }

  report(thrown: unknown): void {
    if (this.#byEvent.error.length > 0) this.emit('error', asError(thrown));
    else this.#warn(thrown);
  }

  #failed(event: keyof Events, thrown: unknown): void {
    if (event === 'error') this.#warn(thrown);
    else this.report(thrown);
  }

  #warn(thrown: unknown): void {
    const message = `${this.#subject}: ${asError(thrown).message}`;
    try {
      this.#session.warn(message);
    } catch (error) {
      // An `onWarning` that throws has no call to fail here, and would end the cache.
      this.#session.logger.error({ err: asError(error) }, message);
    }
  }
}
