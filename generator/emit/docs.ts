import type { Schema } from '../../src/schema/schema.js';

const width = 94;

// A sentence that starts with the word, or that says it of the thing itself. A line break alone
// starts no sentence, since the descriptions of CRDs are wrapped.
const deprecations = [
  /(?:^[[(*\s]*|\.\s*)deprecated\b/i,
  /\n[ \t]*(?:Deprecated|DEPRECATED)\b/,
  /\bthis\s(?:api|field|property|type)\s(?:is|has\sbeen)\s(?:now\s)?deprecated/i,
];

/** Whether a field, a type or a kind is deprecated. Kubernetes says so only in prose. */
export function isDeprecated({
  deprecated,
  description = '',
}: Pick<Schema, 'deprecated'> & { readonly description?: string | undefined }): boolean {
  return (
    deprecated ??
    (/deprecated/i.test(description) && deprecations.some((sign) => sign.test(description)))
  );
}

function wrap(line: string): string {
  let wrapped = '';
  let start = 0;
  while (line.length - start > width) {
    const before = line.lastIndexOf(' ', start + width);
    const space = before > start ? before : line.indexOf(' ', start + width);
    if (space < 0) break;
    wrapped += `${line.slice(start, space).trimEnd()}\n`;
    for (start = space; line[start] === ' ';) start++;
  }
  return wrapped + line.slice(start);
}

/** Text that stays a comment: it cannot end one, start a tag or hide what follows. */
function commentText(text: string): string {
  return text
    .replaceAll('*/', '*\\/')
    .replace(/@(?<![A-Za-z\d]@)/g, '\\@')
    .replace(/\r\n?|[\u0085\u2028\u2029]/g, '\n')
    .replace(/[^\P{Cc}\n]|[\p{Cs}\p{Bidi_Control}]/gu, ' ')
    .split('\n')
    .map((line) => wrap(line.trimEnd()))
    .join('\n')
    .trim();
}

const code = (name: string): string => `\`${name}\``;

/** How apply merges a field and records its owners, where that is not plain from its type. */
function mergeNote({
  type,
  listType,
  keys = [],
  keyDefaults = {},
  atomic,
  values,
}: Schema): string {
  if (listType === 'set') return 'Merges as a set: each member has its own owners.';
  if (listType === 'map') {
    const key = (name: string): string =>
      Object.hasOwn(keyDefaults, name)
        ? `${code(name)} (default ${JSON.stringify(String(keyDefaults[name]))})`
        : code(name);
    return `Merges item by item, keyed by ${keys.map(key).join(' and ')}.`;
  }
  if (type === 'list' || atomic) return 'Atomic: replaced whole, and owned as one.';
  return values ? 'Merges key by key.' : '';
}

function comment(description = '', notes: readonly string[]): string[] {
  const paragraphs = [description, ...notes].map(commentText).filter(Boolean);
  if (isDeprecated({ description })) paragraphs.push('@deprecated');
  return paragraphs.length > 0 ? [paragraphs.join('\n\n')] : [];
}

/** The TSDoc of a field and its setter, as ts-morph takes it. */
export function fieldDocs(field: Schema): string[] {
  return comment(field.description, [mergeNote(field)]);
}

/** The TSDoc of a type, as ts-morph takes it. */
export function typeDocs(description: string | undefined, note: string): string[] {
  return comment(description, [note]);
}
