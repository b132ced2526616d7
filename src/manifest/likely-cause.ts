import { TextFault } from './manifest-error.js';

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

/** The fault to report for a document that did not parse: a plain cause, else the parser's own. */
export function likelyCause(text: string, fault: TextFault): TextFault {
  if (isTemplate(text, fault.offset)) {
    const reason =
      'this is a Helm template or the like, not YAML yet; render it first, as with "helm template"';
    return new TextFault(reason, text.indexOf('{{'));
  }
  for (const [pattern, reason] of slips) {
    const offset = text.search(pattern);
    if (offset >= 0 && offset <= fault.offset) return new TextFault(reason, offset);
  }
  return fault;
}
