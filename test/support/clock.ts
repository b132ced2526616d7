import { onTestFinished, vi } from 'vitest';

/** Moves `performance.now` on for the rest of a test, and stops it there. Timers are left alone. */
export function advanceClock(minutes: number) {
  const later = performance.now() + minutes * 60_000;
  const clock = vi.spyOn(performance, 'now').mockReturnValue(later);
  onTestFinished(() => clock.mockRestore());
}
