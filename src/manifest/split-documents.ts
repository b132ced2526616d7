/** A stretch of a text, as offsets for `slice`. */
export interface TextRange {
  readonly start: number;
  readonly end: number;
}

/** A `---` or `...` line, up to its end unless a document begins on it. */
const separator = /(?<![^\n\r])\uFEFF?(?:---|\.\.\.)(?:[ \t]*(?:#[^\n\r]*)?(?:\r\n?|\n|$)|[ \t]+)/g;

/** What lies between the separators of a YAML stream, empty stretches and comments included. */
export function splitYaml(text: string): TextRange[] {
  const ranges: TextRange[] = [];
  const add = (start: number, end: number): void => {
    // Files that were joined with `cat` may each bring a byte order mark.
    if (end > start) ranges.push({ start: text[start] === '\uFEFF' ? start + 1 : start, end });
  };
  let start = 0;
  for (const match of text.matchAll(separator)) {
    add(start, match.index);
    start = match.index + match[0].length;
  }
  add(start, text.length);
  return ranges;
}

/** Cuts JSON objects that follow one another, as `jq` and `kubectl -o json` print them. */
export function splitJson(text: string, { start, end }: TextRange): TextRange[] {
  const ranges: TextRange[] = [];
  const nextObject = /\s*(?=\{)/y;
  let depth = 0;
  let inString = false;
  for (let index = start; index < end; index++) {
    const character = text[index];
    if (character === '"') inString = !inString;
    else if (inString) index += character === '\\' ? 1 : 0;
    else if (character === '{') depth++;
    else if (character === '}' && --depth === 0) {
      nextObject.lastIndex = index + 1;
      if (!nextObject.test(text)) break;
      ranges.push({ start, end: nextObject.lastIndex });
      start = nextObject.lastIndex;
    }
  }
  return [...ranges, { start, end }];
}
