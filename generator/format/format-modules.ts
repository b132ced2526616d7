// Prettier takes seconds over a whole generated module. This cuts modules into statements and
// members, which it lays out independently of each other, and puts its results together again.

import type { Options } from 'prettier';
import {
  type Block,
  type Cut,
  cutRules,
  cutStatement,
  emptyComment,
  mustStayWhole,
  standInLines,
} from './cut.js';
import { type Piece, PieceFormatter, type Setting } from './templates.js';

const topLevel: Setting = { before: [], after: [], isShared: true };

/** What opens a block of each sort, another member of it, and what closes it. */
const surroundings = {
  signatures: { open: ['interface A {'], next: [], close: '}' },
  properties: { open: ['a = {'], next: ['b'], close: '}' },
  arguments: { open: ['a(', '() => b,', '() => b,'], next: ['b'], close: ')' },
};

/** Gives one `Piece` for each distinct text in each distinct setting. */
class Pieces {
  readonly all: Piece[] = [];
  readonly #known = new Map<Setting, Map<string, Piece>>();

  of(text: string, setting: Setting): Piece {
    const known = this.#known.get(setting) ?? new Map<string, Piece>();
    let piece = known.get(text);
    if (!piece) {
      this.#known.set(setting, known.set(text, (piece = { text, setting })));
      this.all.push(piece);
    }
    return piece;
  }
}

/** Formats generated modules to the same text as prettier's `format` does, several times faster. */
export class ModuleFormatter {
  readonly #format: (code: string) => Promise<string>;
  readonly #pieces: PieceFormatter;
  readonly #printWidth: number;
  readonly #indentLength: number;
  /** The blocks whose last member has no comma, which leaves it one column more. */
  readonly #endsBare: Record<Block['holds'], boolean>;
  readonly #settings = new Map<string, Setting>();

  /** @param format Prettier under `options`, with line feeds. */
  constructor(format: (code: string) => Promise<string>, options: Options) {
    const { printWidth = 80, tabWidth = 2, useTabs, trailingComma = 'all' } = options;
    this.#format = format;
    this.#pieces = new PieceFormatter(format, printWidth, tabWidth);
    this.#printWidth = printWidth;
    this.#indentLength = useTabs ? 1 : tabWidth;
    this.#endsBare = {
      signatures: false,
      properties: trailingComma === 'none',
      arguments: trailingComma !== 'all',
    };
  }

  /** @param modules Their code, with empty comments. */
  async format(modules: readonly string[]): Promise<string[]> {
    // The first paragraph of a module is its header comment.
    const split = modules.map((text) => text.trimEnd().split('\n\n'));
    const formatted = await this.#formatStatements([
      ...new Set(split.flatMap((own) => own.slice(1))),
    ]);
    return split.map((own) => `${own.map((text) => formatted.get(text) ?? text).join('\n\n')}\n`);
  }

  #setting(holds: Block['holds'], indent: string, isBare: boolean): Setting {
    const key = `${holds}${indent}${isBare}`;
    let setting = this.#settings.get(key);
    if (setting) return setting;
    const { open, next, close } = surroundings[holds];
    const outer = (brace: string): string[] =>
      Array<string>(indent.length / this.#indentLength - 1).fill(brace);
    const after = [...(isBare ? [] : next), close, ...outer('}')];
    setting = { before: [...outer('{'), ...open], after, isShared: !isBare };
    this.#settings.set(key, setting);
    return setting;
  }

  /** A piece for each line of a block, or the final text for that of a comment. */
  #piecesOf({ holds, lines }: Block, standIn: string, pieces: Pieces): (Piece | string)[] {
    const indent = standIn.slice(0, standIn.search(/\S/));
    const inner = this.#setting(holds, indent, false);
    const last = this.#setting(holds, indent, this.#endsBare[holds]);
    return lines.map((line, index) =>
      line.endsWith(emptyComment)
        ? indent + emptyComment
        : pieces.of(line, index === lines.length - 1 ? last : inner),
    );
  }

  async #formatStatements(texts: readonly string[]): Promise<Map<string, string>> {
    const whole = texts.filter(mustStayWhole);
    const results = whole.length > 0 ? await this.#format(whole.join('\n\n')) : '';
    const layouts = results.trimEnd().split('\n\n');
    const formatted = new Map(whole.map((text, index) => [text, layouts[index] ?? '']));

    const statements = texts
      .filter((text) => !formatted.has(text))
      .map((text) => ({ text, setting: topLevel }));
    const cuts = [cutStatement, (line: string) => cutRules(line, this.#printWidth)];
    for (const [{ text }, layout] of await this.#formatCut(statements, cuts)) {
      formatted.set(text, layout);
    }
    return formatted;
  }

  /** Formats pieces by the first of `cuts`, and their members by the rest. */
  async #formatCut(
    pieces: readonly Piece[],
    [cut, ...inner]: readonly ((text: string) => Cut)[],
  ): Promise<Map<Piece, string>> {
    if (!cut) return this.#pieces.format(pieces);
    // Frames go first, since their layout decides how far their members are indented.
    const frames = new Pieces();
    const parts = pieces.map((piece) => {
      const { comment = '', frame, blocks } = cut(piece.text);
      return { piece, comment, blocks, frame: frames.of(frame, piece.setting) };
    });
    const frameTexts = await this.#pieces.format(frames.all);

    const members = new Pieces();
    const framed = parts.map(({ piece, comment, blocks, frame }) => {
      const layout = comment + (frameTexts.get(frame) ?? '');
      const standIns = layout.match(standInLines) ?? [];
      const held = blocks.map((block, at) => this.#piecesOf(block, standIns[at] ?? '', members));
      return { piece, layout, held };
    });
    const memberTexts = await this.#formatCut(members.all, inner);

    const textOf = (block: readonly (Piece | string)[] = []): string =>
      block.map((one) => (typeof one === 'string' ? one : memberTexts.get(one))).join('\n');
    return new Map(
      framed.map(({ piece, layout, held }) => [
        piece,
        held.length > 0 ? layout.replace(standInLines, () => textOf(held.shift())) : layout,
      ]),
    );
  }
}

/** Whether the pieces of a module are independent under these options. A plugin can do anything. */
export function formatsInPieces(options: Options): boolean {
  const {
    plugins = [],
    parser = 'typescript',
    objectWrap,
    printWidth = 80,
    tabWidth = 2,
    rangeStart,
    rangeEnd,
  } = options;
  return (
    plugins.length === 0 &&
    (parser === 'typescript' || parser === 'babel-ts') &&
    objectWrap !== 'collapse' &&
    tabWidth !== 0 &&
    // Stand-ins and surroundings must fit on their lines.
    printWidth >= 6 * tabWidth + 20 &&
    !options.insertPragma &&
    !options.requirePragma &&
    (rangeStart ?? rangeEnd) === undefined
  );
}
