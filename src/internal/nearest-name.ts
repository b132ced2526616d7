import { distance } from 'fastest-levenshtein';

const longestName = 200;

function simplify(name: string): string {
  return name.toLowerCase().replace(/[-_\s]/g, '');
}

/** Edits between two names. Letters in the wrong order are the commonest slip, and count as one. */
function editsBetween(left: string, right: string): number {
  const edits = distance(left, right);
  const letters = (name: string): string => name.split('').sort().join('');
  return edits === 2 && letters(left) === letters(right) ? 1 : edits;
}

/**
 * The candidate that a name is most likely a slip for, if any is close. Case, dashes and
 * underscores do not count, so `_from` gives `from`.
 */
export function nearestName(name: string, candidates: Iterable<string>): string | undefined {
  if (name.length > longestName) return undefined;
  const wanted = simplify(name);
  let nearest: string | undefined;
  let fewest = Math.max(1, Math.floor(wanted.length / 3)) + 1;
  for (const candidate of candidates) {
    const edits = editsBetween(wanted, simplify(candidate));
    if (edits < fewest) [nearest, fewest] = [candidate, edits];
  }
  return nearest;
}
