/** The range of an exponential backoff. */
export interface BackoffLimits {
  /** The longest first delay. */
  readonly initialMs: number;
  /** No delay is longer. */
  readonly maxMs: number;
}

/**
 * The milliseconds to wait after a failure; `attempt` is 0 for the first. The ceiling doubles each
 * time, and the delay lies in its upper half, so that clients spread out but never spin.
 */
export function backoffDelay(attempt: number, { initialMs, maxMs }: BackoffLimits): number {
  const ceiling = Math.min(maxMs, initialMs * 2 ** Math.min(attempt, 64));
  return (ceiling / 2) * (1 + Math.random());
}
