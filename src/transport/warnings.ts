/** The texts of `Warning: 299 - "text"` headers. */
export function warningTexts(headers: readonly string[]): string[] {
  return headers.map((header) => {
    const quoted = /^\d{3} \S+ "((?:[^"\\]|\\.)*)"/.exec(header)?.[1];
    return quoted?.replace(/\\(.)/g, '$1') ?? header;
  });
}
