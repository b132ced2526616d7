import { vi } from 'vitest';

/** Retries an assertion until it holds. The limit is long, since it only bounds a failing test. */
export function eventually<Result>(check: () => Result | Promise<Result>): Promise<Result> {
  return vi.waitFor(check, { timeout: 90_000, interval: 20 });
}
