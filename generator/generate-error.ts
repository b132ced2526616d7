/** The output folder cannot be brought up to date safely. It was left as it was. */
export class GenerateError extends Error {
  override readonly name = 'GenerateError';
}
