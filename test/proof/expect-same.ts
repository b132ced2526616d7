import { formatPath, type Path } from '../../src/fieldpath/path.js';
import { getEntry, type JsonObject } from '../../src/internal/json.js';

function differences(actual: unknown, expected: unknown, path: Path): string[] {
  if (actual === expected) return [];
  const isContainer = (value: unknown) => typeof value === 'object' && value !== null;
  if (
    !isContainer(actual) ||
    !isContainer(expected) ||
    Array.isArray(actual) !== Array.isArray(expected)
  ) {
    return [
      `${formatPath(path)}: got ${JSON.stringify(actual)}, expected ${JSON.stringify(expected)}`,
    ];
  }
  const [left, right] = [actual as JsonObject, expected as JsonObject];
  return [...new Set([...Object.keys(left), ...Object.keys(right)])].flatMap((name) =>
    differences(getEntry(left, name), getEntry(right, name), [...path, name]),
  );
}

/** Throws with a line for each path at which two JSON values differ. */
export function expectSame(actual: unknown, expected: unknown) {
  const lines = differences(actual, expected, []);
  if (lines.length > 0) throw new Error(lines.join('\n'));
}
