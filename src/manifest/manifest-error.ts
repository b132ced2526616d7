import { KubeApplyError } from '../internal/errors.js';

/** A place in a file. Both numbers start at 1. */
export interface Position {
  readonly line: number;
  readonly column: number;
}

/** A place as editors and terminals link it: `file:line:column`. */
export function formatPlace(source: string, position?: Position): string {
  return position ? `${source}:${position.line}:${position.column}` : source;
}

/** An input cannot be read. The message never quotes its text, which may be a Secret's. */
export class ManifestError extends KubeApplyError {
  override readonly name = 'ManifestError';
  /** The file, URL or `<stdin>`. */
  readonly source: string;
  /** The message without the place. */
  readonly reason: string;
  readonly position: Position | undefined;

  constructor(source: string, reason: string, position?: Position) {
    super(`${formatPlace(source, position)}: ${reason}`);
    this.source = source;
    this.reason = reason;
    this.position = position;
  }
}

/** A fault at an offset into one document, before its file and line are known. */
export class TextFault extends Error {
  readonly offset: number;

  constructor(reason: string, offset: number) {
    super(reason);
    this.offset = offset;
  }
}
