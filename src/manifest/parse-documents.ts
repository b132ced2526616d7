import type { Path } from '../fieldpath/path.js';
import { isList, isObject } from '../internal/json.js';
import {
  Budget,
  maxBytes,
  maxDepth,
  maxDocuments,
  tooLarge,
  tooManyDocuments,
  walk,
} from './limits.js';
import { listItems } from './list-items.js';
import { offsetFinder, positionFinder } from './locate.js';
import { likelyCause, ManifestError, ParseError, type Position } from './manifest-error.js';
import { parseYaml } from './parse-yaml.js';
import {
  type DocumentText,
  type JsonSurvey,
  splitDocuments,
  type TextRange,
} from './split-documents.js';

/** The YAML or JSON document in which a value was written. */
export interface DocumentOrigin {
  /** The text of the whole file. */
  readonly text: string;
  /** The document in `text`, with its comments and without the `---` lines around it. */
  readonly range: TextRange;
  readonly format: 'json' | 'yaml';
  /** The whole document, which for an item of a `List` is the list. */
  readonly root: unknown;
  /** The way from `root` to the value: empty, or such as `['items', 2]`. */
  readonly path: readonly (string | number)[];
  /** Where a key is given for the second time in one object. As with kubectl, the last one wins. */
  readonly repeatedKeys: readonly Position[];
}

/** One value from a file: a document, or an item of a `List`. */
export interface ManifestDocument {
  /** JSON data, in which integers beyond 2^53 are bigints. */
  readonly value: unknown;
  /** The file, URL or `<stdin>`, for messages. */
  readonly source: string;
  readonly origin: DocumentOrigin;
  /** Where a path into the value is written, or else the nearest part of it that is. */
  locate(path: Path): Position;
}

interface Parsed {
  readonly root: unknown;
  readonly format: DocumentOrigin['format'];
  readonly repeatedKeys: readonly { readonly offset: number }[];
}

/** The value of a JSON text, or `undefined` if it is none. It may then be YAML in flow style. */
function parseJson(
  text: string,
  { depth, mayRound }: JsonSurvey,
): { root: unknown } | 'inexact' | undefined {
  let root: unknown;
  try {
    root = JSON.parse(text);
  } catch {
    return undefined;
  }
  if (depth <= maxDepth && !mayRound) return { root };
  let rounded = 0;
  walk(root, 0, (value) => {
    if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) rounded++;
  });
  return rounded > 0 ? 'inexact' : { root };
}

function parse(text: string, survey: JsonSurvey | undefined, budget: Budget): Parsed {
  const values = survey?.values ?? 0;
  budget.check(values, 0);
  const json = survey && parseJson(text, survey);
  if (json === undefined) return { format: 'yaml', ...parseYaml(text, budget) };
  // JSON is YAML too, and the YAML parser keeps large integers exact.
  const { root } = json === 'inexact' ? parseYaml(text, budget) : json;
  if (json !== 'inexact') budget.addValues(values, 0);
  return { root, format: 'json', repeatedKeys: [] };
}

function* eachValue(text: string, source: string): Generator<ManifestDocument> {
  if (text.length > maxBytes) throw new ManifestError(source, tooLarge);
  const pieces: DocumentText[] = [];
  for (const piece of splitDocuments(text)) {
    if (pieces.push(piece) > maxDocuments) throw new ManifestError(source, tooManyDocuments);
  }
  const positionAt = positionFinder(text);
  const budget = new Budget();
  for (const { range, json } of pieces) {
    const own = text.slice(range.start, range.end);
    const at = (offset: number): Position => positionAt(range.start + offset);
    let parsed: Parsed;
    try {
      parsed = parse(own, json, budget);
    } catch (error) {
      if (!(error instanceof ParseError)) throw error;
      const { message, offset } = likelyCause(own, error);
      throw new ManifestError(source, message, at(Math.min(offset, own.length)));
    }
    const { root, format } = parsed;
    if (root === null) continue;
    const offsets = parsed.repeatedKeys
      .map(({ offset }) => offset)
      .sort((left, right) => left - right);
    const origin = { text, range, format, root, path: [], repeatedKeys: offsets.map(at) };
    let offsetOf: ((path: Path) => number) | undefined;
    yield {
      value: root,
      source,
      origin,
      locate: (path: Path) => at((offsetOf ??= offsetFinder(own))(path)),
    };
  }
}

/**
 * Reads every document of a YAML or JSON text that is not empty, whatever it holds, and leaves
 * `List` wrappers as they are. Throws a `ManifestError`.
 */
export function parseValues(text: string, source: string): ManifestDocument[] {
  return [...eachValue(text, source)];
}

/**
 * Reads the objects in a YAML or JSON text as kubectl does: empty documents are passed over, and a
 * `List` gives its items. Throws a `ManifestError`.
 */
export function parseDocuments(text: string, source: string): ManifestDocument[] {
  return [...eachDocument(text, source)];
}

/** As `parseDocuments`, but it parses a document only when its turn comes. */
export function* eachDocument(text: string, source: string): Generator<ManifestDocument> {
  const objects: ManifestDocument[] = [];
  let count = 0;
  const unwrap = (document: ManifestDocument): void => {
    const { value, origin } = document;
    // Unwrapping a typed list copies each item, so a long one is refused first.
    const written =
      isObject(value) &&
      typeof value.kind === 'string' &&
      value.kind.endsWith('List') &&
      value.items;
    if (++count + (isList(written) ? written.length : 0) > maxDocuments) {
      throw new ManifestError(source, tooManyDocuments);
    }
    const items = listItems(value);
    if (!items) objects.push(document);
    items?.forEach((item, index) => {
      unwrap({
        value: item,
        source,
        origin: { ...origin, path: [...origin.path, 'items', index] },
        locate: (path) => document.locate(['items', index, ...path]),
      });
    });
  };
  for (const value of eachValue(text, source)) {
    unwrap(value);
    yield* objects.splice(0);
  }
}

/** UTF-8, or UTF-16 after its byte order mark, which is what Windows PowerShell's `>` writes. */
export function decodeText(bytes: Buffer, source: string): string {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new ManifestError(source, `not valid ${encoding.toUpperCase()}; save it as UTF-8 text`);
  }
}
