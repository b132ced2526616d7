import { itemIdentity, itemKey, itemSegment } from '../fieldpath/list-item.js';
import { formatPath, type Path } from '../fieldpath/path.js';
import { getEntry, isObject } from '../internal/json.js';
import type { Schema } from '../schema/schema.js';
import { hasDirective } from './directives.js';
import { ignoredKeys, positionsIn } from './list-rule.js';
import type { Refuse } from './refusal.js';

/** What to do about items that a strategic merge cannot tell apart. */
export const confusionAdvice: string =
  "give the whole list, with { $patch: 'replace' } as an item of its own, " +
  'or use a JSON Patch or apply';

/** Refuses a patch item whose merge key matches several live items, or a different one. */
export function refuseConfusion(
  list: Schema,
  rule: Schema,
  live: readonly unknown[],
  patch: readonly unknown[],
  path: Path,
  refuse: Refuse,
): void {
  const patchPositions = positionsIn(rule, patch);
  const ignored = ignoredKeys(list, rule);
  const matched = new Set<unknown>();
  live.forEach((item, index) => {
    const identity = itemIdentity(rule, item);
    const given = patch[patchPositions.get(identity) ?? -1];
    if (!isObject(given)) return;
    const fail = (problem: string): never =>
      refuse(
        [...path, itemSegment(rule, given, index)],
        `a strategic merge matches these items by ${rule.keys?.join(', ') ?? ''} alone, ` +
          `and ${problem}; ${confusionAdvice}`,
      );
    // Deleting a repeated key removes every copy, which is right where they are all the same item.
    const removesCopies = hasDirective(given, 'delete') && ignored.length === 0;
    if (matched.has(identity) && !removesCopies) fail('the object has several with this value');
    matched.add(identity);
    const differs = (name: string): boolean => {
      const value = getEntry(given, name) ?? undefined;
      return value !== undefined && value !== itemKey(list, item)?.[name];
    };
    if (ignored.some(differs)) {
      fail(`would take this one for ${formatPath([itemSegment(list, item, index)])}`);
    }
  });
}
