import { maxContainers, maxDepth } from '../validate/run.js';
import type { Refuse } from './refusal.js';

/** Refuses a value that the recursive steps after it could not get through. */
export function refuseDeepNesting(root: unknown, refuse: Refuse): void {
  let containers = 0;
  const visit = (value: unknown, depth: number): void => {
    if (typeof value !== 'object' || value === null) return;
    if (depth === maxDepth) refuse([], `nested more than ${maxDepth} levels deep, or circular`);
    if (++containers > maxContainers) {
      refuse([], `holds more than ${maxContainers} objects and lists`);
    }
    for (const entry of Object.values(value)) visit(entry, depth + 1);
  };
  visit(root, 0);
}
