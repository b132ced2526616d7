import type { Schema } from '../../src/schema/schema.js';

const width = 94;
const overlongLine = new RegExp(`(?=.{${width + 1}})(.{1,${width}}|\\S+) +`, 'g');

// A sentence that starts with the word, or that says it of the thing itself.
const deprecation =
  /(?:^|[.\n]\s*)deprecated\b|\bthis (?:api|field|property|type) (?:is|has been) (?:now )?deprecated/i;

/** Text that stays a comment: it cannot end one, start a tag or hide what follows. */
function commentText(text: string): string {
  return text
    .replace(/\r\n?|[\u0085\u2028\u2029]/g, '\n')
    .replace(/[^\P{Cc}\n]|\p{Bidi_Control}|\p{Cs}/gu, ' ')
    .replaceAll('*/', '*\\/')
    .replace(/(?<![A-Za-z\d])@/g, '\\@')
    .replace(overlongLine, '$1\n')
    .replace(/(?<! ) +$/gm, '')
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
  if (deprecation.test(description)) paragraphs.push('@deprecated');
  return paragraphs.length > 0 ? [paragraphs.join('\n\n')] : [];
}

/** The TSDoc of a field and its setter, as ts-morph takes it. */
export function fieldDocs(field: Schema): string[] {
  return comment(field.description, [mergeNote(field)]);
}

/** The TSDoc of a type, as ts-morph takes it. */
export function typeDocs(schema: Schema, note = ''): string[] {
  return comment(schema.description, [note]);
}
