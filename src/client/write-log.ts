import type { Receipt } from '../ownership/receipt.js';
import { type KubeObject, splitApiVersion } from '../schema/resource.js';
import type { ApiRequest, ApiResponse, Target } from '../transport/request.js';

/** What a client knows of its own writes to one object. */
interface Writes {
  /** The newest resourceVersion that a write answered with. */
  version: string;
  inFlight: number;
  /** How many writes left the object in an unknown state: failures and deletions. */
  doubts: number;
  /** How many of those came before a write that has since succeeded. */
  doubtsCleared: number;
  /** The caller has shown an object as new as `version`, so forgetting the rest is harmless. */
  seen: boolean;
  /** The receipt of each writer's last apply. */
  receipts?: Map<string, Receipt>;
}

const maxObjects = 20_000;
const maxWriters = 8;

/** Versions of one resource grow as integers. Where they are not integers, only equality counts. */
function isAtLeast(version: string, other: string): boolean {
  if (version === other || other === '') return true;
  return /^\d+$/.test(version + other) && BigInt(version) > BigInt(other);
}

function kindOf({ resource }: Target): string {
  return `${splitApiVersion(resource.apiVersion).group}/${resource.plural}`;
}

function keyOf(target: Target): string {
  return [kindOf(target), target.namespace ?? '', target.name ?? ''].join('/');
}

const isCertain = (writes: Writes): boolean =>
  writes.inFlight === 0 && writes.doubts === writes.doubtsCleared;

/** A bounded record of a client's writes, which tells a stale object from one that shows them. */
export class WriteLog {
  readonly #objects = new Map<string, Writes>();
  /** Some write is no longer on record, so an object without a record may be stale too. */
  #incomplete = false;
  /** The same for single kinds, after a collection of them was deleted. */
  readonly #incompleteKinds = new Set<string>();
  readonly #limit: number;
  /** The metadata of answers to dry runs, which have the stored version but other contents. */
  readonly #previews = new WeakSet<object>();

  constructor(limit: number = maxObjects) {
    this.#limit = limit;
  }

  receipt(target: Target, writer: string): Receipt | undefined {
    return this.#objects.get(keyOf(target))?.receipts?.get(writer);
  }

  keepReceipt(target: Target, writer: string, receipt: Receipt | undefined): void {
    const writes = this.#objects.get(keyOf(target));
    writes?.receipts?.delete(writer);
    if (!writes || !receipt) return;
    if (!writes.receipts || writes.receipts.size >= maxWriters) writes.receipts = new Map();
    writes.receipts.set(writer, receipt);
  }

  /** Whether an object at this version shows every write that the client has made to it. */
  isUpToDate(target: Target, version: string | undefined): boolean {
    if (!version) return false;
    const writes = this.#objects.get(keyOf(target));
    if (!writes) return !this.#incomplete && !this.#incompleteKinds.has(kindOf(target));
    if (!isCertain(writes) || !isAtLeast(version, writes.version)) return false;
    return (writes.seen = true);
  }

  /** Whether a caller's copy of an object may stand for the stored one, as far as this client knows. */
  isCurrent(target: Target, { metadata }: KubeObject): boolean {
    return !this.#previews.has(metadata) && this.isUpToDate(target, metadata.resourceVersion);
  }

  /** Sends any request but a GET, and keeps the record. */
  async track(
    request: ApiRequest,
    send: (request: ApiRequest) => Promise<ApiResponse>,
  ): Promise<ApiResponse> {
    const { method, target, query } = request;
    if (typeof target === 'string') return send(request);
    if (!query?.dryRun) return this.record(target, method, () => send(request));
    const response = await send(request);
    const metadata = (response.body as Partial<KubeObject> | undefined)?.metadata;
    if (metadata) this.#previews.add(metadata);
    return response;
  }

  /** Sends a write and records how it ended. */
  async record(
    target: Target,
    method: ApiRequest['method'],
    send: () => Promise<ApiResponse>,
  ): Promise<ApiResponse> {
    if (target.name === undefined) {
      if (method === 'DELETE') return send().finally(() => this.#forgetCollection(target));
      const response = await send();
      const name = (response.body as Partial<KubeObject> | undefined)?.metadata?.name;
      if (name) noteAnswer(this.#open({ ...target, name }), response);
      return response;
    }
    const writes = this.#open(target);
    const earlierDoubts = writes.doubts;
    writes.inFlight++;
    try {
      const response = await send();
      if (method === 'DELETE' || !noteAnswer(writes, response)) writes.doubts++;
      else writes.doubtsCleared = Math.max(writes.doubtsCleared, earlierDoubts);
      return response;
    } catch (error) {
      writes.doubts++;
      throw error;
    } finally {
      writes.inFlight--;
    }
  }

  #forgetCollection(target: Target): void {
    const prefix = keyOf(target);
    for (const key of this.#objects.keys()) if (key.startsWith(prefix)) this.#objects.delete(key);
    this.#incompleteKinds.add(kindOf(target));
  }

  #open(target: Target): Writes {
    const key = keyOf(target);
    let writes = this.#objects.get(key);
    if (!writes) {
      if (this.#objects.size >= this.#limit) this.#forgetOldest();
      writes = { version: '', inFlight: 0, doubts: 0, doubtsCleared: 0, seen: false };
      this.#objects.set(key, writes);
    }
    writes.seen = false;
    return writes;
  }

  /** In batches, because a Map finds its first entry ever more slowly as entries are deleted. */
  #forgetOldest(): void {
    for (const [key, writes] of this.#objects) {
      if (this.#objects.size < this.#limit * 0.9) return;
      if (!writes.seen) this.#incomplete = true;
      this.#objects.delete(key);
    }
  }
}

function noteAnswer(writes: Writes, { body }: ApiResponse): boolean {
  const version = (body as Partial<KubeObject> | undefined)?.metadata?.resourceVersion;
  if (version && !isAtLeast(writes.version || '0', version)) writes.version = version;
  return Boolean(version);
}
