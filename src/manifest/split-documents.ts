/** A stretch of a text, as offsets for `slice`. */
export interface TextRange {
  readonly start: number;
  readonly end: number;
}

/** A `---` or `...` line, up to its end unless a document begins on it. */
const separator = /(?<![^\n\r])\uFEFF?(?:---|\.\.\.)(?:[ \t]*(?:#[^\n\r]*)?(?:\r\n?|\n|$)|[ \t]+)/g;

/** What lies between the separators of a YAML stream, comments included. */
function* splitYaml(text: string): Generator<TextRange> {
  let start = 0;
  // Files that were joined with `cat` may each bring a byte order mark.
  const upTo = (end: number): TextRange => ({
    start: text[start] === '\uFEFF' ? start + 1 : start,
    end,
  });
  for (const match of text.matchAll(separator)) {
    if (match.index > start) yield upTo(match.index);
    start = match.index + match[0].length;
  }
  if (text.length > start) yield upTo(text.length);
}

/** The text of one document. */
export interface DocumentText {
  readonly range: TextRange;
  /** If it may be JSON, about how many keys and values it has, as `maxValues` counts them. */
  readonly jsonValues?: number;
}

/** The index of the quote that ends a JSON string, or `end`. */
function stringEnd(text: string, opening: number, end: number): number {
  for (let quote = opening; (quote = text.indexOf('"', quote + 1)) >= 0 && quote < end;) {
    let backslashes = 0;
    while (text[quote - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return end;
}

/** Cuts JSON objects that follow one another, as `jq` and `kubectl -o json` print them. */
function* splitJson(text: string, { start, end }: TextRange): Generator<DocumentText> {
  const nextObject = /\s*(?=\{)/y;
  let isStream = /^\s*\{\s*["}]/.test(text.slice(start, end));
  let depth = 0;
  let jsonValues = 1;
  for (let index = start; index < end; index++) {
    const character = text[index];
    if (character === ' ') continue;
    if (character === '"') index = stringEnd(text, index, end);
    else if (character === ',' || character === ':' || character === '[') jsonValues++;
    else if (character === '{') {
      jsonValues++;
      depth++;
    } else if (character === '}' && --depth === 0 && isStream) {
      nextObject.lastIndex = index + 1;
      isStream = nextObject.test(text);
      if (!isStream) continue;
      yield { range: { start, end: nextObject.lastIndex }, jsonValues };
      [start, jsonValues] = [nextObject.lastIndex, 1];
    }
  }
  yield { range: { start, end }, jsonValues };
}

/** The documents of a YAML or JSON text, one at a time. Those that hold only comments are among them. */
export function* splitDocuments(text: string): Generator<DocumentText> {
  for (const range of splitYaml(text)) {
    if (/^\s*[[{]/.test(text.slice(range.start, range.end))) yield* splitJson(text, range);
    else yield { range };
  }
}
