import { startTimer } from '../internal/abort.js';
import { aWholeNumber, checkOptions } from '../internal/options.js';
import { ApiError } from '../transport/errors.js';
import { formatBody } from '../transport/rest-client.js';
import { atVersion, type ClusterState } from './cluster-state.js';
import { matchesRequest, type RequestFilter } from './failures.js';
import { inRequestedForm, selectionOf, selectObjects } from './read.js';
import type { Route } from './route.js';
import { badRequest, statusBody } from './status.js';
import { type AnyObject, type Change, withMetadata } from './store.js';

/** How long a watch event takes to arrive: milliseconds, or a function that is asked for each. */
export type WatchDelay = number | (() => number);

/** Keeps watch events from their clients. */
export interface WatchHold {
  /** Lets the oldest events of each held watch through, one by default, and holds the rest. */
  step(count?: number): void;
  /** Ends the hold. The events that it kept arrive in order. */
  release(): void;
}

/** One watch response: JSON lines, which arrive in order once they are due and not held. */
export class WatchStream implements AsyncIterable<string> {
  readonly route: Route;
  /** Aborted when the server has nothing more to send. */
  readonly ended: AbortSignal;
  readonly #ending = new AbortController();
  readonly #watches: OpenWatches;
  #queue: { readonly line: string; timer?: NodeJS.Timeout | undefined }[] = [];
  /** How many events may pass a hold. */
  #allowance = 0;
  #isFinishing = false;
  #unread = '';
  #failure: { readonly reason: unknown } | undefined;
  #wake: (() => void) | undefined;

  constructor(route: Route, watches: OpenWatches) {
    this.route = route;
    this.ended = this.#ending.signal;
    this.#watches = watches;
  }

  /** How many events will arrive without the test doing anything. */
  get pending(): number {
    const { length } = this.#queue;
    return length > 0 && this.#watches.isHeld(this) ? Math.min(length, this.#allowance) : length;
  }

  send(type: string, object: object): void {
    const line = this.#watches.lineOf(type, object);
    const delayMs = this.#watches.nextDelayMs();
    const arrive = (): void => {
      event.timer = undefined;
      this.deliver();
    };
    const event = { line, timer: delayMs > 0 ? startTimer(delayMs, arrive) : undefined };
    if (this.#queue.push(event) === 1) this.deliver();
  }

  /** Hands the reader what is due, after letting some more events past a hold. */
  deliver(allowed = 0): void {
    this.#allowance = Math.min(this.#allowance + allowed, this.#queue.length);
    const { pending } = this;
    let count = 0;
    while (count < pending && !this.#queue[count]?.timer) count++;
    for (const { line } of this.#queue.splice(0, count)) this.#unread += line;
    this.#allowance = Math.max(this.#allowance - count, 0);
    if (this.#isFinishing && this.#queue.length === 0) this.end();
    this.#wake?.();
  }

  /** Ends the response once the events so far have arrived. */
  finish(): void {
    this.#isFinishing = true;
    this.deliver();
  }

  /** Ends the response. Events that have not arrived are lost, so the client asks for them again. */
  end(lastLine = ''): void {
    for (const { timer } of this.#queue) clearTimeout(timer);
    this.#queue = [];
    this.#unread += lastLine;
    this.#ending.abort();
    this.#wake?.();
  }

  /** Ends the response with an error for its reader. */
  abort(reason: unknown): void {
    this.#failure = { reason };
    this.end();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<string> {
    while (true) {
      if (this.#failure) throw this.#failure.reason;
      const lines = this.#unread;
      this.#unread = '';
      if (lines) yield lines;
      else if (this.ended.aborted) return;
      else await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }
}

/** The open watches of a cluster, and what slows their events. */
export class OpenWatches {
  delay: WatchDelay = 0;
  readonly streams: Set<WatchStream> = new Set();
  readonly #holds = new Set<{ readonly filter: RequestFilter }>();
  #last = { type: '', object: {}, line: '' };

  /** An event as text. Each watch of a kind sends the same one in turn, so the last is kept. */
  lineOf(type: string, object: object): string {
    if (this.#last.object !== object || this.#last.type !== type) {
      this.#last = { type, object, line: `${formatBody({ type, object })}\n` };
    }
    return this.#last.line;
  }

  open(route: Route): WatchStream {
    const stream = new WatchStream(route, this);
    this.streams.add(stream);
    stream.ended.addEventListener('abort', () => this.streams.delete(stream));
    return stream;
  }

  nextDelayMs(): number {
    return typeof this.delay === 'number' ? this.delay : this.delay();
  }

  isHeld({ route }: WatchStream): boolean {
    for (const { filter } of this.#holds) if (matchesRequest(filter, route)) return true;
    return false;
  }

  hold(filter: RequestFilter): WatchHold {
    const hold = { filter };
    this.#holds.add(hold);
    const deliver = (allowed: number): void => {
      for (const stream of this.streams) {
        if (matchesRequest(filter, stream.route)) stream.deliver(allowed);
      }
    };
    return {
      step: (count = 1) => {
        checkOptions({ count }, { count: aWholeNumber(1) });
        deliver(count);
      },
      release: () => {
        this.#holds.delete(hold);
        deliver(0);
      },
    };
  }
}

/** Ends the first list of a watch that asked for `sendInitialEvents`. */
function initialEventsEnd({ store }: ClusterState, { apiVersion, kind }: Route): AnyObject {
  const annotations = { 'k8s.io/initial-events-end': 'true' };
  return { apiVersion, kind, metadata: { resourceVersion: String(store.revision), annotations } };
}

/** Opens a watch, which runs until its timeout, or until it is ended. */
export function openWatch(state: ClusterState, route: Route, watches: OpenWatches): WatchStream {
  const { resourceVersion = '', timeoutSeconds, sendInitialEvents } = route.query;
  if (!/^\d*$/.test(resourceVersion)) {
    throw badRequest(`invalid resource version: ${JSON.stringify(resourceVersion)}`);
  }
  const since = sendInitialEvents === 'true' ? 0 : Number(resourceVersion);
  const collection = state.store.collection(route.resource);
  const isSelected = selectionOf(route);
  const stream = watches.open(route);

  const send = (type: string, object: AnyObject): void =>
    stream.send(type, inRequestedForm(route, object));
  const selected = (stored: AnyObject | undefined): AnyObject | undefined => {
    const object = stored && atVersion(route.resource, stored);
    return object && isSelected(object) ? object : undefined;
  };
  // An object that enters or leaves the selection is added or deleted, as far as the watch knows.
  const report = (change: Change): void => {
    if (change.revision <= since) return;
    const [before, after] = [selected(change.before), selected(change.after)];
    if (after) send(before ? 'MODIFIED' : 'ADDED', after);
    else if (before) {
      send('DELETED', withMetadata(before, { resourceVersion: String(change.revision) }));
    }
  };

  try {
    if (since > 0) collection.changesSince(since).forEach(report);
    else for (const object of selectObjects(state, route)) send('ADDED', object);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // The server has already answered 200 by the time it finds the version too old.
    stream.end(watches.lineOf('ERROR', statusBody(error)));
    return stream;
  }
  if (sendInitialEvents === 'true') send('BOOKMARK', initialEventsEnd(state, route));

  collection.listeners.add(report);
  const timeoutMs = Number(timeoutSeconds) * 1000;
  const timer = timeoutMs > 0 ? startTimer(timeoutMs, () => stream.end()) : undefined;
  stream.ended.addEventListener('abort', () => {
    collection.listeners.delete(report);
    clearTimeout(timer);
  });
  return stream;
}
