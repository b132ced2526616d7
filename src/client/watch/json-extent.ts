export const quote = 0x22;
export const openBrace = 0x7b;
export const closeBrace = 0x7d;
export const openBracket = 0x5b;
export const closeBracket = 0x5d;
export const comma = 0x2c;
const backslash = 0x5c;

function endOfString(text: string, start: number): number {
  let end = start;
  let escaped = true;
  while (escaped) {
    end = text.indexOf('"', end + 1);
    if (end < 0) return text.length;
    escaped = false;
    for (let back = end - 1; text.charCodeAt(back) === backslash; back--) escaped = !escaped;
  }
  return end + 1;
}

function endOfContainer(text: string, start: number): number {
  let at = start;
  let depth = 0;
  do {
    const code = text.charCodeAt(at);
    at = code === quote ? endOfString(text, at) : at + 1;
    if (code === openBrace || code === openBracket) depth++;
    else if (code === closeBrace || code === closeBracket) depth--;
  } while (depth > 0 && at < text.length);
  return at;
}

/** Not with a regular expression, since V8 keeps the text of the last match: a whole page. */
function endOfScalar(text: string, start: number): number {
  let at = start;
  for (; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === comma || code === closeBrace || code === closeBracket) break;
  }
  return at;
}

/** Where the JSON value that starts at a position ends. Whether it is valid is a parser's to say. */
export function endOfValue(text: string, start: number): number {
  const code = text.charCodeAt(start);
  if (code === quote) return endOfString(text, start);
  if (code === openBrace || code === openBracket) return endOfContainer(text, start);
  return endOfScalar(text, start);
}
