import { equalJson } from '../internal/json.js';
import type { KubeMetadata, KubeObject } from '../schema/resource.js';
import type { WatchEvent } from './store.js';

/** Says whether a change is worth a reconcile. */
export type ChangeFilter<Item = KubeObject> = (change: WatchEvent<Item>) => unknown;

/** A deletion that waits for finalizers arrives as an update, and must pass like any other. */
function changed(field: keyof KubeMetadata, { object, previous }: WatchEvent): boolean {
  if (!previous) return true;
  const [after, before] = [object.metadata, previous.metadata];
  return (
    after.deletionTimestamp !== before.deletionTimestamp ||
    !equalJson(after[field] ?? {}, before[field] ?? {})
  );
}

/**
 * Passes a change to the spec, but not one to the status or the metadata. Creations and deletions
 * pass, and so does every change to a kind that has no generation, such as a ConfigMap.
 */
export function generationChanged(change: WatchEvent): boolean {
  return !change.object.metadata.generation || changed('generation', change);
}

/** Passes a change to the labels. Creations and deletions pass. */
export function labelsChanged(change: WatchEvent): boolean {
  return changed('labels', change);
}

/** Passes a change to the annotations. Creations and deletions pass. */
export function annotationsChanged(change: WatchEvent): boolean {
  return changed('annotations', change);
}
