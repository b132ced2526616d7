import { listPages, type ObjectList, type PageOptions } from '../client/read.js';
import { selectorQuery } from '../client/selectors.js';
import { compareVersions, objectKey } from '../client/write-outcome.js';
import { linkedAbort, pause } from '../internal/abort.js';
import { backoffDelay } from '../internal/backoff.js';
import { asError } from '../internal/errors.js';
import type { KubeMetadata, KubeObject } from '../schema/resource.js';
import { ApiError, ConnectionError, TimeoutError } from '../transport/errors.js';
import type { Target } from '../transport/request.js';
import { isExpired, isPermanent, retryAfterMs } from '../transport/retry.js';
import type { Shape } from './object-shape.js';
import { SharingParser } from './sharing-parser.js';
import type { ServerEvent } from './store.js';
import type { Subscription } from './subscription.js';
import { BrokenWatchError, metadataAccept, type StreamEvent, watchOnce } from './watch-request.js';

const backoff = { initialMs: 500, maxMs: 30_000 };
const crdPolling = { initialMs: 500, maxMs: 10_000 };

/** How long after an interruption the server's history is checked, so that flapping costs little. */
const historyCheckDelayMs = 5000;

/** What happened next to a subscription. */
export type Progress =
  /** A list begins. The pages of one that did not end are void. */
  | { readonly step: 'listing' }
  | { readonly step: 'page'; readonly items: KubeObject[] }
  /** `served` is false where the kind's CRD is awaited, and any pages are then void. */
  | { readonly step: 'listed'; readonly version: string; readonly served: boolean }
  /** It also comes, with no events, as a watch opens and for a bookmark. */
  | { readonly step: 'watched'; readonly version: string; readonly events: ServerEvent[] }
  /** A watch has ended. If it ran its course, it has given all that happened before `openedAt`. */
  | { readonly step: 'closed'; readonly openedAt: number | undefined }
  | { readonly step: 'failed'; readonly error: Error; readonly permanent: boolean };

/** Where a watch stood, and the newest change that it had given. */
interface Position {
  readonly version: string;
  readonly latest: { readonly metadata: KubeMetadata; readonly deleted: boolean } | undefined;
}

type KeptObjects = ReadonlyMap<string, KubeObject>;

/** Finds an object's name in its text, in the order of a built-in kind or of a custom resource. */
const nameInText =
  /"name":"([^"]{1,253})",(?:"generateName":"[^"]{1,253}",)?"(?:namespace":"([^"]{1,63})|uid|ownerReferences|resourceVersion)"/;

/** Lists, watches, resumes and lists again. It keeps no objects. */
export class Reflector {
  readonly #subscription: Subscription;
  readonly #shape: Shape;
  readonly #parser: SharingParser;
  readonly #kept: KeptObjects;
  /** What was missed cannot be worked out from a list if the reader began at a version. */
  readonly #mayList: boolean;
  #version: string;
  #latest: Position['latest'];
  #mustList: boolean;
  #listedSoFar = 0;
  #watching: AbortController | undefined;
  /** The position at an interruption, until the server is known to have the same history. */
  #unchecked: Position | undefined;
  #checking = false;

  /**
   * @param kept The objects that the reader keeps.
   * @param from Where to start in place of a list. A failure that needs a list is then thrown.
   */
  constructor(subscription: Subscription, shape: Shape, kept: KeptObjects, from?: string) {
    this.#subscription = subscription;
    this.#shape = shape;
    this.#parser = new SharingParser(() => Math.max(kept.size, this.#listedSoFar));
    this.#kept = kept;
    this.#mustList = this.#mayList = from === undefined;
    this.#version = from ?? '';
  }

  /** Ends the watch and lists again. */
  relist(): void {
    this.#mustList = true;
    this.#watching?.abort();
  }

  /**
   * Runs for as long as the caller reads; it is the caller's to say which failures end that. It
   * throws the signal's reason once that aborts.
   */
  async *run(signal: AbortSignal): AsyncGenerator<Progress, never> {
    const { timeoutSeconds, waitForCrd } = this.#subscription;
    // A watch that ends sooner than this did not work, even if the server ended it cleanly.
    const healthyMs = Math.min(timeoutSeconds * 500, 10_000);
    // Counted apart: the first 410 after a long outage should not inherit the outage's backoff, and
    // a list that succeeds should not reset the backoff of a watch that keeps needing one.
    let failures = 0;
    let relists = 0;
    let failedOpenings = 0;

    while (true) {
      signal.throwIfAborted();
      let openedAt: number | undefined;
      let failure: Error | undefined;
      let isListing = this.#mustList;
      try {
        if (isListing) {
          yield* this.#list(signal);
          isListing = false;
          failures = 0;
        }
        const watching = (this.#watching = linkedAbort(signal));
        try {
          if (this.#mustList) watching.abort();
          const parse = (text: string): unknown => this.#parseEvent(text);
          const batches = watchOnce(this.#subscription, this.#version, parse, watching.signal);
          for await (const batch of batches) {
            if (openedAt === undefined) void this.#checkHistory(signal);
            openedAt ??= performance.now();
            const before = this.#version;
            const events = this.#advance(batch);
            if (this.#version !== before) failures = 0;
            yield { step: 'watched', version: this.#version, events };
          }
        } catch (error) {
          if (!watching.signal.aborted) throw error;
        } finally {
          watching.abort();
        }
      } catch (error) {
        failure = asError(error);
        if (isListing) this.#mustList = true;
      }
      signal.throwIfAborted();

      const lastedMs = openedAt === undefined ? 0 : performance.now() - openedAt;
      const ranItsCourse = !failure && !this.#mustList && lastedMs >= timeoutSeconds * 500;
      if (openedAt !== undefined) {
        yield { step: 'closed', openedAt: ranItsCourse ? openedAt : undefined };
        failedOpenings = 0;
      }
      if (!ranItsCourse && this.#mayList) {
        this.#unchecked ??= { version: this.#version, latest: this.#latest };
      }
      if (lastedMs >= healthyMs) failures = relists = 0;
      if (lastedMs >= healthyMs && !failure) continue;

      const isMissing = waitForCrd && failure instanceof ApiError && failure.code === 404;
      if (isMissing && isListing) {
        yield { step: 'listed', version: '', served: false };
        await pause(backoffDelay(failures++, crdPolling), signal);
        continue;
      }
      if (failure) {
        const isLost = openedAt === undefined ? isExpired(failure) : losesEvents(failure);
        if (isLost && !this.#mayList) throw failure;
        const permanent = isPermanent(failure);
        if (!isExpired(failure) && !isMissing) yield { step: 'failed', error: failure, permanent };
        // While only the watch is refused, lists keep the reader roughly right.
        const wasDown = openedAt === undefined && isOutage(failure, failedOpenings++);
        if (this.#mayList && (isLost || permanent || wasDown)) this.#mustList = true;
      }
      const attempt = this.#mustList && !isListing ? relists++ : failures++;
      await pause(retryAfterMs(failure) + backoffDelay(attempt, backoff), signal);
    }
  }

  /** The pages of a list of the subscription's objects, or of one name or namespace among them. */
  pages(
    { name, namespace = this.#subscription.target.namespace }: Pick<Target, 'name' | 'namespace'>,
    options: PageOptions,
  ): AsyncIterable<ObjectList<KubeObject>> {
    const { session, target, selectors, metadataOnly, pageSize } = this.#subscription;
    const named = name && selectorQuery({ fieldSelector: { 'metadata.name': name } }).fieldSelector;
    return listPages(session, target.resource, {
      ...(namespace === undefined ? { allNamespaces: true } : { namespace }),
      ...(metadataOnly && { accept: metadataAccept('PartialObjectMetadataList') }),
      labelSelector: selectors.labelSelector,
      fieldSelector: [selectors.fieldSelector, named].filter(Boolean).join(),
      pageSize,
      parse: (text) => this.#parser.parse(text),
      ...options,
    });
  }

  async *#list(
    signal: AbortSignal,
    pageSize = this.#subscription.pageSize,
  ): AsyncGenerator<Progress> {
    this.#mustList = false;
    yield { step: 'listing' };
    const options = { signal, pageSize, timeoutMs: this.#subscription.deadlineMs };
    let version: string | undefined;
    let latest: KubeMetadata | undefined;
    try {
      for await (const { items, resourceVersion } of this.pages({}, options)) {
        version ??= resourceVersion;
        this.#listedSoFar += items.length;
        for (const { metadata } of items) {
          const order = compareVersions(
            metadata.resourceVersion ?? '',
            latest?.resourceVersion ?? '',
          );
          if (order > 0) latest = metadata;
        }
        yield { step: 'page', items: items.splice(0).map(this.#shape) };
      }
    } catch (error) {
      if (!isExpired(error) || version === undefined) throw error;
      // Going on from the token in the error would mix two moments. One big page cannot expire.
      yield* this.#list(signal, Infinity);
      return;
    } finally {
      this.#listedSoFar = 0;
    }
    this.#version = version ?? '';
    this.#latest = latest && { metadata: latest, deleted: false };
    this.#unchecked = undefined;
    yield { step: 'listed', version: this.#version, served: true };
  }

  #parseEvent(text: string): unknown {
    // A wrong guess at the object only costs time.
    const [, name, namespace] = nameInText.exec(text) ?? [];
    return this.#parser.parse(text, this.#kept.get(objectKey({ name, namespace })));
  }

  #advance(batch: readonly StreamEvent[]): ServerEvent[] {
    const events: ServerEvent[] = [];
    for (const { type, object } of batch) {
      this.#version = object.metadata.resourceVersion ?? this.#version;
      if (type !== 'BOOKMARK') events.push({ type, object: this.#shape(object) });
    }
    const last = events.at(-1);
    if (last) this.#latest = { metadata: last.object.metadata, deleted: last.type === 'DELETED' };
    return events;
  }

  /**
   * A server whose etcd was restored from an older copy accepts a watch from a version that it never
   * had, and stays silent. It has then lost the newest change that the watch gave, so one small list
   * after each interruption finds out.
   */
  async #checkHistory(signal: AbortSignal): Promise<void> {
    if (!this.#needsCheck() || this.#checking) return;
    this.#checking = true;
    do {
      await pause(historyCheckDelayMs, signal);
      const position: Position | undefined = this.#unchecked;
      if (signal.aborted || !position || this.#mustList) break;
      this.#unchecked = undefined;
      // A server that cannot answer this may have been away, too.
      if (!(await this.#hasHistory(position, signal).catch(() => false))) this.relist();
    } while (this.#needsCheck());
    this.#checking = false;
  }

  #needsCheck(): boolean {
    return this.#unchecked !== undefined;
  }

  async #hasHistory({ version, latest }: Position, signal: AbortSignal): Promise<boolean> {
    const accept = metadataAccept('PartialObjectMetadataList');
    for await (const page of this.pages(latest?.metadata ?? {}, { signal, accept, pageSize: 1 })) {
      if (compareVersions(page.resourceVersion, version) < 0) return false;
      if (!latest) break;
      const stored = page.items[0]?.metadata.resourceVersion;
      if (stored === undefined) return latest.deleted;
      return stored === latest.metadata.resourceVersion || !(compareVersions(stored, version) <= 0);
    }
    return true;
  }
}

/** Whether a watch that failed after it opened would miss a change, or fail again, if it resumed. */
function losesEvents(failure: Error): boolean {
  // The server sends a 500 for an object that it cannot decode, at each replay of that version.
  const isServerFault = failure instanceof ApiError && failure.code >= 500;
  return isServerFault || isExpired(failure) || failure instanceof BrokenWatchError;
}

/** Whether the server seems to have been down, so that it may come back with another history. */
function isOutage(failure: Error, earlierFailures: number): boolean {
  if (failure instanceof ApiError) return failure.code >= 500 && earlierFailures > 0;
  const isRefused = failure instanceof ConnectionError && failure.code === 'ECONNREFUSED';
  return isRefused || failure instanceof TimeoutError || earlierFailures > 0;
}
