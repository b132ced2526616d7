/** A leader could not renew its Lease in time, or another replica holds it. */
export class LeadershipLostError extends Error {
  override readonly name = 'LeadershipLostError';
}

/** Aborted when a leader must stop: on a shutdown, or on losing the lease. */
export interface LeaderSignal extends AbortSignal {
  /** Aborted only on losing the lease, when there is no time to finish anything. */
  readonly lost: AbortSignal;
}
