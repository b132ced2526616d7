import { TextFault } from './manifest-error.js';

const helmAction =
  /\{\{-? *(?:\$?\.(?:Values|Release|Chart)\b|(?:include|template|toYaml|define) )/;
const bareAction = /(?<=^|[:-] )[ \t]{0,256}\{\{/m;

/**
 * Explains why a document did not parse, if it is a template. Braces alone prove nothing, since
 * alerting rules and the like hold them in strings.
 */
export function templateFault(text: string, fault: TextFault): TextFault | undefined {
  const lineStart = text.lastIndexOf('\n', fault.offset - 1) + 1;
  const lineEnd = text.indexOf('\n', fault.offset);
  const line = text.slice(lineStart, lineEnd < 0 ? undefined : lineEnd);
  if (!helmAction.test(text) && !bareAction.test(line) && !/^\{\{/m.test(text)) return undefined;
  const reason =
    'this is a Helm template or the like, not YAML yet; render it first, as with "helm template"';
  return new TextFault(reason, text.indexOf('{{'));
}
