/** An object's `managedFields` cannot answer the question, and a guess could delete fields. */
export class OwnershipError extends Error {
  override readonly name = 'OwnershipError';
}
