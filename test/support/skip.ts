import { describe, it } from 'vitest';

/**
 * `describe` for tests that need something which a machine may lack. Without it, the suite is one
 * skipped test, and a line on stderr names the suite and what is missing.
 */
export function describeIf(isPresent: unknown, needs: string) {
  return (name: string, tests: () => void) =>
    describe(name, () => {
      if (isPresent) return tests();
      process.stderr.write(`SKIPPED: "${name}" needs ${needs}.\n`);
      it.skip(`needs ${needs}`, () => undefined);
    });
}
