import { asError } from '../client/watch/failures.js';
import { ValidationError } from '../internal/errors.js';
import type { KubeObject } from '../schema/resource.js';
import type { InformerEvents } from './informer.js';

type Events = InformerEvents<KubeObject>;
type Handler<Event extends keyof Events> = (...args: Events[Event]) => unknown;

/** An informer's handlers. Unlike with an `EventEmitter`, one that throws affects no other. */
export class Handlers {
  readonly #warn: (error: Error) => void;
  // The lists are replaced, never changed, so that a handler may add or remove handlers.
  readonly #byEvent: Record<keyof Events, readonly Handler<never>[]> = {
    add: [],
    update: [],
    delete: [],
    change: [],
    error: [],
    stop: [],
  };

  /** @param warn Gets the errors that no handler takes. */
  constructor(warn: (error: Error) => void) {
    this.#warn = warn;
  }

  add<Event extends keyof Events>(event: Event, handler: Handler<Event>): () => void {
    if (!Object.hasOwn(this.#byEvent, event)) {
      const message = `expected ${Object.keys(this.#byEvent).join(', ')}; got "${event}"`;
      throw new ValidationError('informer event', [{ path: '', message }]);
    }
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
    else this.#warn(asError(thrown));
  }

  #failed(event: keyof Events, thrown: unknown): void {
    if (event === 'error') this.#warn(asError(thrown));
    else this.report(thrown);
  }
}
