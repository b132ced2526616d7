/** The base class of every error that this library defines. */
export class KubeApplyError extends Error {
  override readonly name: string = 'KubeApplyError';
}

/** One thing that is wrong with a value. */
export interface Issue {
  /** Where it is, such as `spec.containers[name=db].image`. Empty for the value as a whole. */
  readonly path: string;
  /** What was expected, what was given, and a hint where one is plain. */
  readonly message: string;
}

/** An issue as one line. */
export function formatIssue({ path, message }: Issue): string {
  return path ? `${path}: ${message}` : message;
}

/** The input is wrong, and nothing was sent to the server. */
export class ValidationError extends KubeApplyError {
  override readonly name = 'ValidationError';
  /** Every fault that was found. */
  readonly issues: readonly Issue[];

  /** @param subject What was refused, such as `StatefulSet prod/db`. */
  constructor(subject: string, issues: readonly Issue[]) {
    const separator = issues.length > 1 ? '\n  ' : ' ';
    super(`Invalid ${subject}:${separator}${issues.map(formatIssue).join(separator)}`);
    this.issues = issues;
  }
}

/** What was thrown, as an `Error`. */
export function asError(thrown: unknown): Error {
  try {
    if (
      thrown instanceof Error &&
      typeof thrown.message === 'string' &&
      typeof (thrown.stack ?? '') === 'string'
    )
      return thrown;
  } catch {
    // A getter or a revoked proxy has thrown, and would again in the log line.
  }
  // An object may have no `toString`, and its fields may hold anything.
  const isPrimitive = Object(thrown) !== thrown;
  const message = isPrimitive ? String(thrown) : 'An object that is not a usable Error was thrown.';
  return new Error(message, { cause: thrown });
}
