import type { Path } from '../fieldpath/path.js';
import { cloneJson, type JsonObject } from '../internal/json.js';
import { likelyCause } from './likely-cause.js';
import { aliasBudget, type AliasBudget, maxBytes, tooLarge, walk } from './limits.js';
import { listItems } from './list-items.js';
import { offsetFinder, positionFinder } from './locate.js';
import { ManifestError, type Position, TextFault } from './manifest-error.js';
import { parseYaml } from './parse-yaml.js';
import { splitJson, splitYaml, type TextRange } from './split-documents.js';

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
  readonly repeatedKeys: readonly number[];
}

function tryJson(text: string): unknown {
  try {
    return /^\s*[[{]/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    // It may be YAML in flow style; if not, the YAML parser says where it goes wrong.
    return undefined;
  }
}

function readYaml(text: string, budget: AliasBudget): Parsed {
  const repeats: { object: JsonObject; key: string; offset: number }[] = [];
  let aliases = 0;
  const root = parseYaml(text, {
    onRepeatedKey: (object, key, offset) => repeats.push({ object, key, offset }),
    onAlias(value, offset) {
      aliases++;
      budget(value, offset);
    },
  });
  const atRoot = repeats.filter(({ object }) => object === root);
  if (['kind', 'metadata'].every((name) => atRoot.some(({ key }) => key === name))) {
    // kubectl would drop the first object without a word.
    const reason = 'a second object starts here; put a "---" line before it';
    throw new TextFault(reason, atRoot[0]?.offset ?? 0);
  }
  if (aliases > 0) walk(root, 0);
  const repeatedKeys = repeats.map(({ offset }) => offset).sort((left, right) => left - right);
  return { root: aliases > 0 ? cloneJson(root) : root, format: 'yaml', repeatedKeys };
}

function parse(text: string, json: unknown, budget: AliasBudget): Parsed {
  if (json === undefined) return readYaml(text, budget);
  let rounded = 0;
  walk(json, 0, (value) => {
    if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) rounded++;
  });
  // JSON is YAML too, and the YAML parser keeps large integers exact.
  return { root: rounded > 0 ? parseYaml(text, {}) : json, format: 'json', repeatedKeys: [] };
}

function* pieces(text: string): Generator<{ range: TextRange; json: unknown }> {
  const withJson = (range: TextRange): { range: TextRange; json: unknown } => ({
    range,
    json: tryJson(text.slice(range.start, range.end)),
  });
  for (const whole of splitYaml(text).map(withJson)) {
    const { start, end } = whole.range;
    const mayBeStream = whole.json === undefined && /^\s*\{\s*"/.test(text.slice(start, end));
    yield* mayBeStream ? splitJson(text, whole.range).map(withJson) : [whole];
  }
}

/**
 * Reads every document of a YAML or JSON text that is not empty, whatever it holds, and leaves
 * `List` wrappers as they are. Throws a `ManifestError`.
 */
export function parseValues(text: string, source: string): ManifestDocument[] {
  if (text.length > maxBytes) throw new ManifestError(source, tooLarge);
  const positionAt = positionFinder(text);
  const budget = aliasBudget();
  const documents: ManifestDocument[] = [];
  for (const { range, json } of pieces(text)) {
    const own = text.slice(range.start, range.end);
    const at = (offset: number): Position => positionAt(range.start + offset);
    try {
      const { root, format, repeatedKeys } = parse(own, json, budget);
      if (root === null) continue;
      const offsetOf = offsetFinder(own);
      const origin = { text, range, format, root, path: [], repeatedKeys: repeatedKeys.map(at) };
      documents.push({ value: root, source, origin, locate: (path) => at(offsetOf(path)) });
    } catch (error) {
      if (!(error instanceof TextFault)) throw error;
      const { message, offset } = likelyCause(own, error);
      throw new ManifestError(source, message, at(Math.min(offset, own.length)));
    }
  }
  return documents;
}

function unwrapList(document: ManifestDocument): ManifestDocument[] {
  const { value, source, origin } = document;
  const items = listItems(value)?.flatMap((item, index) =>
    unwrapList({
      value: item,
      source,
      origin: { ...origin, path: [...origin.path, 'items', index] },
      locate: (path) => document.locate(['items', index, ...path]),
    }),
  );
  return items ?? [document];
}

/**
 * Reads the objects in a YAML or JSON text as kubectl does: empty documents are passed over, and a
 * `List` gives its items. Throws a `ManifestError`.
 */
export function parseDocuments(text: string, source: string): ManifestDocument[] {
  return parseValues(text, source).flatMap(unwrapList);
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
