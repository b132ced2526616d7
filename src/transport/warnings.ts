/** Enough for a program's distinct warnings, and a bound for those that name each object. */
const maxRemembered = 1000;

/** The text of a `Warning: 299 - "text"` header. */
export function warningText(header: string): string {
  const quoted = /^\d{3} \S+ "((?:[^"\\]|\\.)*)"/.exec(header)?.[1];
  return quoted?.replace(/\\(.)/g, '$1') ?? header;
}

/** The default handler, which prints each distinct warning once. */
export function warnOnce(): (message: string) => void {
  const seen = new Set<string>();
  return (message) => {
    if (seen.has(message)) return;
    if (seen.size >= maxRemembered) seen.clear();
    seen.add(message);
    console.warn(`Warning: ${message}`);
  };
}
