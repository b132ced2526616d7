/** Any text as one capitalised identifier part: `x-list_type` gives `XListType`. It may be empty. */
export function pascalCase(text: string): string {
  return text
    .split(/[\P{ID_Continue}_]+/u)
    .map((word) => word.replace(/^./u, (initial) => initial.toUpperCase()))
    .join('');
}

/** A word as a whole identifier, which cannot be empty, or start with a digit or in lower case. */
export function identifier(word: string): string {
  return /^(?!\p{Ll})\p{ID_Start}/u.test(word) ? word : `_${word}`;
}

const singulars: readonly (readonly [RegExp, string])[] = [
  [/(series|ss|us|is|tls|dns|cors|alias|kubernetes)$/i, '$1'],
  [/(cookie|cache)s$/i, '$1'],
  [/(ss|sh|ch|x|status|alias)es$/i, '$1'],
  [/([^aeiou])ies$/, '$1y'],
  [/(..)s$/, '$1'],
];

/** The name of one item of a list or map: `Containers` gives `Container`. */
export function singular(word: string): string {
  const rule = singulars.find(([ending]) => ending.test(word));
  return rule ? word.replace(...rule) : word;
}

/**
 * The first of `name`, `name2`, `name3` and so on that is free.
 *
 * @param reached Remembers where each search ended, for a caller that may ask for one name often.
 */
export function numbered(
  name: string,
  isFree: (name: string) => boolean,
  reached?: Map<string, number>,
): string {
  if (isFree(name)) return name;
  let count = reached?.get(name) ?? 2;
  while (!isFree(`${name}${count}`)) count++;
  reached?.set(name, count);
  return `${name}${count}`;
}
