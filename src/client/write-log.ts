import { isList, isObject } from '../internal/json.js';
import { isPartial } from '../internal/partial-objects.js';
import { currentScope } from '../internal/work-scope.js';
import { type KubeObject, type Resource, splitApiVersion } from '../schema/resource.js';
import type { ApiRequest, ApiResponse, Target } from '../transport/request.js';
import {
  compareVersions,
  isDryRun,
  metadataOf,
  objectKey,
  outcomeOf,
  outcomeOfFailure,
  type Write,
  type WriteOutcome,
} from './write-outcome.js';

/** Takes the outcome of a write. The write does not resolve until this has. */
export type OutcomeListener = (outcome: WriteOutcome) => Promise<void> | undefined;

/** A running informer's cache, which shows the client's writes to its kind. */
export interface WriteCache {
  /** Told of each write as it begins. It gives nothing for one that cannot concern it. */
  observe(write: Write): OutcomeListener | undefined;
  /** Whether a copy of an object is as new as the cache's; `undefined` if the cache cannot tell. */
  isCurrent(copy: KubeObject): boolean | undefined;
}

/** How the server rewrote an applier's last apply to an object. */
export interface TrustedRewrite {
  readonly applier: string;
  readonly digest: string;
  /** On the clock of `performance.now`. */
  readonly trustedUntil: number;
}

/** What a client knows of one object, beyond what a cache shows. */
interface ObjectRecord {
  /** A resourceVersion that shows every write so far. Without one, only a later read does. */
  version: string | undefined;
  /** A write may have happened that no cache was told of. */
  inDoubt: boolean;
  /** The tick at which the last write ended. */
  writtenAt: number;
  inFlight: number;
  /** On the clock of `performance.now`. */
  usedAt: number;
  rewrites: readonly TrustedRewrite[] | undefined;
}

type Send = (request: ApiRequest) => Promise<ApiResponse>;

/** Nobody tells a client without an informer that an object is gone, so unused records expire. */
const idleMs = { skipping: 3_600_000, otherwise: 600_000, betweenSweeps: 60_000 };
const maxDeletions = 1000;
const maxAppliers = 8;

/**
 * A client's writes to one kind, at any API version. They go into the running caches, which then
 * tell a stale copy of an object from a current one. Only an object that no cache holds, or that the
 * server rewrote, has a record here. Dropping a record is always safe: from then on, a copy that
 * no cache confirms must have been read after the writes that the record stood for.
 */
export class KindWrites {
  /** Whether the program skips writes to this kind, so that records are worth keeping longer. */
  skips = false;
  /** Until when the defaults in the kind's schema are taken to be the server's. */
  defaultsTrustedUntil: number | undefined;
  readonly #caches = new Set<WriteCache>();
  readonly #inFlight = new Map<Write, OutcomeListener[]>();
  readonly #records = new Map<string, ObjectRecord>();
  /** The keys of recent deletions, whose records are dropped in batches. */
  #deletions: string[] = [];
  /** By its metadata, the tick up to which a copy shows every write; -1 if it was never stored. */
  readonly #readAt = new WeakMap<object, number>();
  readonly #created = new WeakSet<object>();
  /** A logical clock, which orders the beginnings and ends of requests. */
  #tick = 0;
  /** The tick of the latest write that is no longer on record. */
  #forgottenAt = 0;
  #collectionDeletedAt = 0;
  #deletingCollections = 0;
  #sweptAt = performance.now();

  get caches(): ReadonlySet<WriteCache> {
    return this.#caches;
  }

  /** How many objects have a record. */
  get size(): number {
    return this.#records.size;
  }

  /** Passes writes to a cache, those in flight included. Returns a function that ends that. */
  addCache(cache: WriteCache): () => void {
    this.#caches.add(cache);
    for (const [write, listeners] of this.#inFlight) {
      const listener = cache.observe(write);
      if (listener) listeners.push(listener);
    }
    return () => void this.#caches.delete(cache);
  }

  /** Whether a caller's copy of an object shows every write that this client has made to it. */
  isCurrent(target: Target, copy: KubeObject): boolean {
    this.skips = true;
    const { resourceVersion } = copy.metadata;
    const readAt = this.#readAt.get(copy.metadata) ?? 0;
    if (!resourceVersion || readAt < 0 || isPartial(copy) || this.#deletingCollections > 0) {
      return false;
    }
    const cached = this.#askCaches(copy);
    const key = objectKey(target);
    const record = this.#records.get(key);
    if (record) {
      record.usedAt = performance.now();
      if (cached === false || record.inFlight > 0) return false;
      if (record.version) return compareVersions(resourceVersion, record.version) >= 0;
      return (cached === true && !record.inDoubt) || readAt >= record.writtenAt;
    }
    if (cached !== undefined) return cached;
    const isCurrent = readAt >= this.#forgottenAt;
    if (isCurrent) this.#readAt.set(copy.metadata, this.#tick);
    // The read that may follow then has a record in which to leave its version.
    else this.#open(key);
    return isCurrent;
  }

  /** Whether an object is the response to the write that created it. */
  wasCreated({ metadata }: KubeObject): boolean {
    return this.#created.has(metadata);
  }

  rewrite(target: Target, applier: string): TrustedRewrite | undefined {
    return this.#records.get(objectKey(target))?.rewrites?.find((one) => one.applier === applier);
  }

  /** Replaces what is known of an applier's last apply. */
  keepRewrite(target: Target, applier: string, rewrite: TrustedRewrite | undefined): void {
    const key = objectKey(target);
    const record = rewrite ? this.#open(key) : this.#records.get(key);
    if (!record) return;
    const others = record.rewrites?.filter((one) => one.applier !== applier) ?? [];
    const rewrites = rewrite ? [...others, rewrite].slice(-maxAppliers) : others;
    record.rewrites = rewrites.length > 0 ? rewrites : undefined;
  }

  /** Drops an object's record, as when a cache has seen it deleted. */
  forget(key: string): void {
    const record = this.#records.get(key);
    if (record?.inFlight !== 0) return;
    this.#records.delete(key);
    this.#forgottenAt = Math.max(this.#forgottenAt, record.writtenAt);
  }

  /** Sends a read, and notes when its objects were read. */
  async read(request: ApiRequest, send: Send): Promise<ApiResponse> {
    const startedAt = this.#tick;
    const response = await send(request);
    const { body } = response;
    const isPage = !metadataOf(body)?.name && isObject(body);
    const objects = isPage && isList(body.items) ? body.items : [body];
    for (const object of objects) {
      const metadata = metadataOf(object);
      if (!metadata) continue;
      this.#readAt.set(metadata, startedAt);
      const record = this.#records.get(objectKey(metadata));
      if (record && !record.version && startedAt >= record.writtenAt) {
        record.version = metadata.resourceVersion;
        record.inDoubt = false;
      }
    }
    return response;
  }

  /** Sends a dry run. Its response has the stored version, but other contents. */
  async preview(request: ApiRequest, send: Send): Promise<ApiResponse> {
    const response = await send(request);
    const metadata = metadataOf(response.body);
    if (metadata) this.#readAt.set(metadata, -1);
    return response;
  }

  /** Sends a write, and ends once every cache shows it. */
  async write(write: Write, send: Send): Promise<ApiResponse> {
    const { request, target } = write;
    const startedAt = this.#tick;
    const record = target.name === undefined ? undefined : this.#open(objectKey(target));
    const deletesCollection = !record && request.method === 'DELETE';
    if (record) record.inFlight++;
    if (deletesCollection) this.#deletingCollections++;
    const listeners: OutcomeListener[] = [];
    for (const cache of this.#caches) {
      const listener = cache.observe(write);
      if (listener) listeners.push(listener);
    }
    this.#inFlight.set(write, listeners);

    let response: ApiResponse | undefined;
    let outcome: WriteOutcome = { type: 'unknown' };
    try {
      response = await send(request);
      outcome = outcomeOf(write, response);
      return response;
    } catch (error) {
      outcome = outcomeOfFailure(write, error);
      throw error;
    } finally {
      this.#inFlight.delete(write);
      if (listeners.length > 0) await Promise.all(listeners.map(async (tell) => tell(outcome)));
      if (record) record.inFlight--;
      if (deletesCollection) this.#endCollectionDeletion(target, outcome, startedAt);
      else this.#endWrite(target, outcome, startedAt, metadataOf(response?.body));
    }
  }

  #endWrite(target: Target, outcome: WriteOutcome, startedAt: number, returned?: object): void {
    const isStored = outcome.type === 'stored';
    const name = target.name ?? (isStored ? outcome.object.metadata.name : undefined);
    // A refusal changes nothing, but a 404 shows that the object is gone.
    if (name === undefined || (outcome.type === 'refused' && !outcome.missing)) return;
    const key = objectKey({ name, namespace: target.namespace });
    const record = this.#open(key);
    const version = isStored ? outcome.object.metadata.resourceVersion : undefined;
    // Of writes that overlapped, any may have landed last. A lone one is right even after a restore.
    const wasAlone = startedAt >= Math.max(record.writtenAt, this.#collectionDeletedAt);
    if (wasAlone || !version) record.version = version;
    else if (record.version && !(compareVersions(record.version, version) >= 0)) {
      record.version = version;
    }
    record.inDoubt = outcome.type === 'unknown' || (record.inDoubt && !record.version);
    record.writtenAt = ++this.#tick;
    if (returned) this.#readAt.set(returned, isStored ? startedAt : -1);
    if (returned && isStored && outcome.created) this.#created.add(returned);
    if (record.inDoubt) return;
    if (isStored) {
      if (!record.rewrites && this.#askCaches(outcome.object)) this.forget(key);
    } else if (this.#caches.size > 0) this.forget(key);
    else this.#noteDeletion(key);
  }

  /** Dropping each record at once would make every copy that was read before it look stale. */
  #noteDeletion(key: string): void {
    if (this.#deletions.push(key) <= maxDeletions) return;
    for (const one of this.#deletions) if (!this.#records.get(one)?.version) this.forget(one);
    this.#deletions = [];
  }

  #endCollectionDeletion(target: Target, outcome: WriteOutcome, startedAt: number): void {
    this.#deletingCollections--;
    if (outcome.type === 'opaque' && outcome.items) {
      for (const { metadata } of outcome.items) {
        this.#endWrite({ ...target, name: metadata.name }, outcome, startedAt);
      }
      return;
    }
    // Nothing says which objects went, so any in the namespace may have.
    const { namespace } = target;
    this.#forgottenAt = this.#collectionDeletedAt = ++this.#tick;
    for (const [key, record] of this.#records) {
      if (namespace !== undefined && !key.startsWith(`${namespace}/`)) continue;
      record.version = undefined;
      record.writtenAt = this.#tick;
      this.forget(key);
    }
  }

  #askCaches(copy: KubeObject): boolean | undefined {
    let verdict: boolean | undefined;
    for (const cache of this.#caches) {
      verdict = cache.isCurrent(copy) ?? verdict;
      if (verdict === false) break;
    }
    return verdict;
  }

  #open(key: string): ObjectRecord {
    const now = performance.now();
    if (now - this.#sweptAt > idleMs.betweenSweeps) this.#sweep(now);
    let record = this.#records.get(key);
    if (!record) {
      record = {
        version: undefined,
        inDoubt: false,
        writtenAt: this.#forgottenAt,
        inFlight: 0,
        usedAt: now,
        rewrites: undefined,
      };
      this.#records.set(key, record);
    }
    record.usedAt = now;
    return record;
  }

  #sweep(now: number): void {
    this.#sweptAt = now;
    const oldest = now - (this.skips ? idleMs.skipping : idleMs.otherwise);
    for (const [key, { usedAt }] of this.#records) if (usedAt < oldest) this.forget(key);
  }
}

/** The subresources whose writes change no stored object. */
const storesNothing: readonly unknown[] = ['token', 'proxy'];

const groupResource = ({ apiVersion, plural }: Resource): string =>
  `${splitApiVersion(apiVersion).group}/${plural}`;

/** A client's writes, by kind. */
export class WriteLog {
  readonly #kinds = new Map<string, KindWrites>();

  of(resource: Resource): KindWrites {
    const name = groupResource(resource);
    let kind = this.#kinds.get(name);
    if (!kind) this.#kinds.set(name, (kind = new KindWrites()));
    return kind;
  }

  /** Whether a caller's copy of an object may stand for the stored one, as far as this client knows. */
  isCurrent(target: Target, copy: KubeObject): boolean {
    return this.of(target.resource).isCurrent(target, copy);
  }

  /** Sends any request, and keeps the record. */
  track(request: ApiRequest, send: Send): Promise<ApiResponse> {
    const { method, target } = request;
    if (typeof target === 'string' || storesNothing.includes(target.subresource)) {
      return send(request);
    }
    if (method === 'GET') {
      // A reflector parses for itself, and may be given an old version, as may a raw request.
      const isPlain = !request.parse && !request.query?.resourceVersion;
      const kind = isPlain && this.#kinds.get(groupResource(target.resource));
      return kind ? kind.read(request, send) : send(request);
    }
    const kind = this.of(target.resource);
    if (isDryRun(request)) return kind.preview(request, send);
    return kind.write({ request, target, scope: currentScope() }, send);
  }
}
