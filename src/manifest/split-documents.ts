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

/** What a text that may be JSON shows before it is parsed. */
export interface JsonSurvey {
  /** About how many keys and values it has, as `maxValues` counts them. */
  values: number;
  /** How deep its lists and objects nest. */
  depth: number;
  /** Whether a number has an exponent or so many digits that a float may round it. */
  mayRound: boolean;
}

/** The text of one document. */
export interface DocumentText {
  readonly range: TextRange;
  readonly json?: JsonSurvey;
}

const emptySurvey = (): JsonSurvey => ({ values: 1, depth: 0, mayRound: false });

/** Every integer of this many digits is below 2^53. */
const safeDigits = 15;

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
  let [depth, digits, json] = [0, 0, emptySurvey()];
  for (let index = start; index < end; index++) {
    const character = text[index] as string;
    if (character === ' ') continue;
    if (character >= '0' && character <= '9') {
      if (++digits > safeDigits) json.mayRound = true;
      continue;
    }
    if (character === '"') index = stringEnd(text, index, end);
    else if (character === ',' || character === ':') json.values++;
    else if (character === '{' || character === '[') {
      json.values++;
      json.depth = Math.max(json.depth, ++depth);
    } else if (character === ']') depth--;
    else if (character === '}' && --depth === 0 && isStream) {
      nextObject.lastIndex = index + 1;
      isStream = nextObject.test(text);
      if (!isStream) continue;
      yield { range: { start, end: nextObject.lastIndex }, json };
      [start, json] = [nextObject.lastIndex, emptySurvey()];
    } else if (digits > 0 && (character === 'e' || character === 'E')) json.mayRound = true;
    digits = 0;
  }
  yield { range: { start, end }, json };
}

/** The documents of a YAML or JSON text, one at a time. Those that hold only comments are among them. */
export function* splitDocuments(text: string): Generator<DocumentText> {
  for (const range of splitYaml(text)) {
    if (/^\s*[[{]/.test(text.slice(range.start, range.end))) yield* splitJson(text, range);
    else yield { range };
  }
}
