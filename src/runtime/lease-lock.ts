import type { ObjectMethods } from '../client/object-methods.js';
import type { KubeObject, Resource } from '../schema/resource.js';
import { anySchema } from '../schema/schema.js';
import { toMicroTime } from '../schema/time.js';
import { ApiError, isMissingObject } from '../transport/errors.js';
import type { CallOptions } from '../transport/request.js';

export interface LeaseSpec {
  holderIdentity?: string;
  leaseDurationSeconds?: number;
  acquireTime?: string;
  renewTime?: string;
  leaseTransitions?: number;
}

export type Lease = KubeObject & { spec?: LeaseSpec };

/** Written by hand, since the library imports no generated code. Unknown fields pass unchanged. */
export const leaseResource: Resource<{
  full: Lease;
  apply: Partial<Lease>;
  builder: never;
  scope: 'Namespaced';
  supports: Record<'get' | 'create' | 'update', true>;
}> = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  plural: 'leases',
  scope: 'Namespaced',
  verbs: ['get', 'create', 'update'],
  subresources: [],
  custom: false,
  schema: anySchema,
};

/** The part of a client that leader election uses. */
export type LeaseClient = Pick<ObjectMethods, 'find' | 'create' | 'replace'>;

/** Who wants which Lease, and for how long at a time. */
export interface Candidacy {
  readonly ref: { readonly name: string; readonly namespace?: string };
  readonly identity: string;
  readonly leaseSeconds: number;
}

/** Another writer came between the read and the write. */
function isLostRace(error: unknown): boolean {
  return error instanceof ApiError && error.code === 409;
}

/** One replica's view of a Lease. Each write is guarded by the resourceVersion that it read. */
export class LeaseLock {
  readonly #client: LeaseClient;
  readonly #candidacy: Candidacy;
  /** The record that this replica wrote on taking the Lease. */
  #claim: LeaseSpec | undefined;
  #seen = { record: '', expiresAt: 0, seconds: 0 };

  constructor(client: LeaseClient, candidacy: Candidacy) {
    this.#client = client;
    this.#candidacy = candidacy;
  }

  /** Takes the Lease if it is free or has expired, and says whether it did. */
  async acquire(options: CallOptions): Promise<boolean> {
    const lease = await this.#client.find(leaseResource, this.#candidacy.ref, options);
    if (this.#isTaken(lease)) return false;
    const now = toMicroTime(new Date());
    const claim = {
      holderIdentity: this.#candidacy.identity,
      leaseDurationSeconds: this.#candidacy.leaseSeconds,
      acquireTime: now,
      renewTime: now,
      leaseTransitions: lease ? (lease.spec?.leaseTransitions ?? 0) + 1 : 0,
    };
    try {
      await this.#write(lease, claim, options);
    } catch (error) {
      if (isLostRace(error) || (lease && isMissingObject(error))) return false;
      throw error;
    }
    this.#claim = claim;
    return true;
  }

  /** Extends the Lease, and says whether it was still this replica's. */
  async renew(options: CallOptions): Promise<boolean> {
    const lease = await this.#client.find(leaseResource, this.#candidacy.ref, options);
    if (lease && !this.#isMine(lease)) return false;
    await this.#write(lease, { ...this.#claim, renewTime: toMicroTime(new Date()) }, options);
    return true;
  }

  /** Frees the Lease, so that the next leader need not wait for it to expire. */
  async release(options: CallOptions): Promise<void> {
    const lease = await this.#client.find(leaseResource, this.#candidacy.ref, options);
    if (lease && this.#isMine(lease)) await this.#write(lease, { holderIdentity: '' }, options);
  }

  /** The time tells apart two replicas that were given one identity. */
  #isMine({ spec }: Lease): boolean {
    const { holderIdentity, acquireTime } = this.#claim ?? {};
    return spec?.holderIdentity === holderIdentity && spec?.acquireTime === acquireTime;
  }

  /** Clocks differ, so a Lease expires once this replica has seen it unchanged for its duration. */
  #isTaken(lease: Lease | undefined): boolean {
    const { holderIdentity, renewTime, leaseDurationSeconds } = lease?.spec ?? {};
    const record = JSON.stringify([lease?.metadata.uid, holderIdentity, renewTime]);
    const now = performance.now();
    if (record !== this.#seen.record) {
      const heldFor = holderIdentity ? (leaseDurationSeconds ?? this.#candidacy.leaseSeconds) : 0;
      // Deleting a Lease does not stop its holder.
      const seconds = lease ? heldFor : this.#seen.seconds;
      this.#seen = { record, seconds, expiresAt: now + seconds * 1000 };
    }
    return now < this.#seen.expiresAt;
  }

  async #write(lease: Lease | undefined, spec: LeaseSpec, options: CallOptions): Promise<void> {
    await (lease
      ? this.#client.replace(leaseResource, { ...lease, spec: { ...lease.spec, ...spec } }, options)
      : this.#client.create(leaseResource, { metadata: this.#candidacy.ref, spec }, options));
  }
}
