/** Keyed by metadata, which a shallow copy of an object still shares. */
const partialMetadata = new WeakSet<object>();

/** Notes that an object lacks parts of the stored one, through `metadataOnly` or a `transform`. */
export function markPartial(object: { readonly metadata: object }): void {
  partialMetadata.add(object.metadata);
}

/** Whether an object must not stand for the stored one, as when extracting, skipping or replacing. */
export function isPartial(object: { readonly metadata?: object | null }): boolean {
  return partialMetadata.has(object.metadata as object);
}
