// Prettier takes seconds over a whole generated module. This cuts modules into statements and
// members, which it lays out independently of each other, and puts its results together again.

import type { Options } from 'prettier';
import { type Piece, PieceFormatter, type Setting } from './templates.js';

/** Lines that prettier always keeps apart, with those of their comments. */
interface Block {
  readonly holds: 'signatures' | 'properties' | 'arguments';
  readonly lines: readonly string[];
}

/** A statement in which one short line, a stand-in, takes the place of each block. */
interface Statement {
  /** The line of its comment, if it has one. */
  readonly comment: string;
  readonly frame: string;
  readonly blocks: readonly Block[];
}

const emptyComment = '/** */';
const standInLines = /^([ \t]*)(?:\$: 0|\(\) => \$).?$/gm;

/** Cuts up a statement as `moduleFile` writes it, or gives `undefined` if it must stay whole. */
function cut(text: string): Statement | undefined {
  // Whether prettier quotes a key depends on the keys beside it.
  if (text.includes("\n  '")) return undefined;
  const comment = text.startsWith(emptyComment) ? `${emptyComment}\n` : '';
  const blocks: Block[] = [];
  const frame = text
    .slice(comment.length)
    .replace(/(?:\n {2}.*)+/g, (lines) => {
      const holds = lines.endsWith(';') ? 'signatures' : 'properties';
      blocks.push({ holds, lines: lines.slice(1).split('\n') });
      return '\n  $: 0';
    })
    // A call with two functions has each argument on a line of its own.
    .replace(/(?<=\n\}\), )\(\) => .*(?=\);$)/, (rules) => {
      blocks.push({ holds: 'arguments', lines: [`${rules},`] });
      return '() => $';
    });
  return { comment, frame, blocks };
}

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
  readonly #indentLength: number;
  /** The blocks whose last member has no comma, which leaves it one column more. */
  readonly #endsBare: Record<Block['holds'], boolean>;
  readonly #settings = new Map<string, Setting>();

  /** @param format Prettier under `options`, with line feeds. */
  constructor(format: (code: string) => Promise<string>, options: Options) {
    const { printWidth = 80, tabWidth = 2, useTabs, trailingComma = 'all' } = options;
    this.#format = format;
    this.#pieces = new PieceFormatter(format, printWidth, tabWidth);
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
    const formatted = await this.#formatStatements(new Set(split.flatMap((own) => own.slice(1))));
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
  #piecesOf({ holds, lines }: Block, indent: string, pieces: Pieces): (Piece | string)[] {
    const inner = this.#setting(holds, indent, false);
    const last = this.#setting(holds, indent, this.#endsBare[holds]);
    return lines.map((line, index) =>
      line.endsWith(emptyComment)
        ? indent + emptyComment
        : pieces.of(line, index === lines.length - 1 ? last : inner),
    );
  }

  async #formatStatements(texts: ReadonlySet<string>): Promise<Map<string, string>> {
    const formatted = new Map<string, string>();
    const whole: string[] = [];
    const statements = new Map<string, Statement>();
    for (const text of texts) {
      const statement = cut(text);
      if (statement) statements.set(text, statement);
      else whole.push(text);
    }
    if (whole.length > 0) {
      const results = (await this.#format(whole.join('\n\n'))).trimEnd().split('\n\n');
      whole.forEach((text, index) => formatted.set(text, results[index] ?? ''));
    }

    // Frames go first, since their layout decides how far their members are indented.
    const frames = new Pieces();
    for (const { frame } of statements.values()) frames.of(frame, topLevel);
    const frameTexts = await this.#pieces.format(frames.all);

    const members = new Pieces();
    const framed = Array.from(statements, ([text, { comment, frame, blocks }]) => {
      const laidOut = frameTexts.get(frames.of(frame, topLevel)) ?? '';
      const indents = Array.from(laidOut.matchAll(standInLines), ([, indent]) => indent);
      const pieces = blocks.map((block, at) => this.#piecesOf(block, indents[at] ?? '', members));
      return { text, frame: comment + laidOut, pieces };
    });
    const memberTexts = await this.#pieces.format(members.all);

    for (const { text, frame, pieces } of framed) {
      const bodies = pieces.map((block) =>
        block.map((one) => (typeof one === 'string' ? one : memberTexts.get(one))).join('\n'),
      );
      formatted.set(
        text,
        frame.replace(standInLines, () => bodies.shift() ?? ''),
      );
    }
    return formatted;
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
    printWidth >= 3 * tabWidth + 20 &&
    !options.insertPragma &&
    !options.requirePragma &&
    (rangeStart ?? rangeEnd) === undefined
  );
}
