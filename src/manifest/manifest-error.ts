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

/** An error at an offset into one document, before its file and line are known. */
export class ParseError extends Error {
  readonly offset: number;

  constructor(reason: string, offset: number) {
    super(reason);
    this.offset = offset;
  }
}

const helmAction =
  /\{\{-? *(?:\$?\.(?:Values|Release|Chart)\b|(?:include|template|toYaml|define) )/;
const bareAction = /(?<=^|[:-] )[ \t]{0,256}\{\{/m;

/** What pasting leaves in a file, which the parser notices only later or not by name. */
const slips: readonly (readonly [RegExp, string])[] = [
  [/^```/m, 'a Markdown code fence is not YAML; remove it'],
  [/^\/[/*]/m, 'comments start with "#" in YAML, and JSON has none'],
  [/\u00a0(?<=^ {0,256}(?:-|[\w./-]{1,256}:)?\u00a0)/m, 'a no-break space; use a plain one'],
];

/** Braces alone prove nothing, since alerting rules and the like hold them in strings. */
function isTemplate(text: string, offset: number): boolean {
  const lineStart = text.lastIndexOf('\n', offset - 1) + 1;
  const lineEnd = text.indexOf('\n', offset);
  const line = text.slice(lineStart, lineEnd < 0 ? undefined : lineEnd);
  return helmAction.test(text) || bareAction.test(line) || /^\{\{/m.test(text);
}

/** The error to report for a document that did not parse: a plain cause, else the parser's own. */
export function likelyCause(text: string, error: ParseError): ParseError {
  if (isTemplate(text, error.offset)) {
    const reason =
      'this is a Helm template or the like, not YAML yet; render it first, as with "helm template"';
    return new ParseError(reason, text.indexOf('{{'));
  }
  for (const [pattern, reason] of slips) {
    const offset = text.search(pattern);
    if (offset >= 0 && offset <= error.offset) return new ParseError(reason, offset);
  }
  return error;
}
