/** `299 agent "text"`, an optional quoted date, and the comma before the next. */
const warning = /\s*(\d{3}) \S+ +"((?:[^"\\]|\\.)*)"(?: +"[^"]*")?\s*(?:,|$)/gy;

/** The texts in `Warning` headers. As in client-go, only the code 299 is a warning for the user. */
export function warningTexts(headers: readonly string[]): string[] {
  const texts: string[] = [];
  for (const header of headers) {
    for (const [, code, quoted] of header.matchAll(warning)) {
      if (code === '299' && quoted) texts.push(quoted.replace(/\\(.)/g, '$1'));
    }
  }
  return texts;
}
