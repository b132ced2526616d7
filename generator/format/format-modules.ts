// Prettier takes seconds over a whole generated module. This cuts modules into statements and
// members, which it lays out independently of each other, and puts its results together again.

import type { Options } from 'prettier';
import { type Piece, PieceFormatter } from './templates.js';

/** A line of an interface or of a descriptor's fields, with the lines of its comment. */
interface Member {
  readonly comment: readonly string[];
  readonly line: string;
}

/** A statement in which one short member, the stand-in, takes the place of `members`. */
interface Statement {
  readonly comment: readonly string[];
  readonly frame: string;
  readonly members: readonly Member[];
}

const standIn = '  $: 0';
const standInLine = /^([ \t]*)\$: 0.?\n/m;

const isComment = (line: string): boolean => /^\s*(?:\/\*\*|\*)/.test(line);

function withComments(lines: readonly string[]): Member[] {
  const members: Member[] = [];
  let comment: string[] = [];
  for (const line of lines) {
    if (isComment(line)) comment.push(line.trim());
    else {
      members.push({ comment, line });
      comment = [];
    }
  }
  return members;
}

/** Cuts up a statement as `moduleFile` writes it, or gives `undefined` if it must stay whole. */
function cut(text: string): Statement | undefined {
  const lines = withComments(text.split('\n'));
  const comment = lines[0]?.comment ?? [];
  const code = lines.map(({ line }) => line);
  const start = code.findIndex((line) => /^export interface |\(\) => \(\{$/.test(line)) + 1;
  const end = code.findIndex((line, index) => index >= start && line.startsWith('}'));
  if (start === 0 || end <= start) return { comment, frame: code.join('\n'), members: [] };
  const members = lines.slice(start, end);
  // Whether prettier quotes a key depends on the keys beside it.
  if (members.some(({ line }) => line.startsWith("  '"))) return undefined;
  return { comment, frame: code.toSpliced(start, end - start, standIn).join('\n'), members };
}

function commentText(comment: readonly string[], indent: string): string {
  return comment.map((line, index) => `${indent}${index > 0 ? ' ' : ''}${line}\n`).join('');
}

/** Gives one `Piece` for each distinct text in each distinct setting. */
class Pieces {
  readonly all = new Map<string, Piece>();

  #of(setting: string, text: string, surround: () => Omit<Piece, 'text'>): Piece {
    const key = setting + text;
    let piece = this.all.get(key);
    if (!piece) this.all.set(key, (piece = { text, ...surround() }));
    return piece;
  }

  statement(text: string): Piece {
    return this.#of('', text, () => ({ before: [], after: [] }));
  }

  signature(line: string): Piece {
    return this.#of(';', line, () => ({ before: ['interface A {'], after: ['}'] }));
  }

  /** The last property of an object may have no comma, which leaves it one column more. */
  property(line: string, depth: number, isLast: boolean): Piece {
    return this.#of(`${depth}${isLast ? '.' : ','}`, line, () => ({
      before: [...Array<string>(depth - 1).fill('{'), 'a = {'],
      after: [...(isLast ? [] : ['b']), ...Array<string>(depth).fill('}')],
    }));
  }
}

/** Formats generated modules to the same text as prettier's `format` does, several times faster. */
export class ModuleFormatter {
  readonly #format: (code: string) => Promise<string>;
  readonly #pieces: PieceFormatter;
  readonly #indentLength: number;

  /** @param format Prettier under `options`, with line feeds. */
  constructor(format: (code: string) => Promise<string>, options: Options) {
    const { printWidth = 80, tabWidth = 2, useTabs } = options;
    this.#format = format;
    this.#pieces = new PieceFormatter(format, printWidth, tabWidth);
    this.#indentLength = useTabs ? 1 : tabWidth;
  }

  async format(modules: readonly string[]): Promise<string[]> {
    // The first block of a module is its header comment.
    const blocks = modules.map((text) => text.trimEnd().split('\n\n'));
    const formatted = await this.#formatStatements(new Set(blocks.flatMap((own) => own.slice(1))));
    return blocks.map((own) => `${own.map((text) => formatted.get(text) ?? text).join('\n\n')}\n`);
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
    for (const { frame } of statements.values()) frames.statement(frame);
    const frameTexts = await this.#pieces.format(frames.all.values());

    const members = new Pieces();
    const framed = Array.from(statements, ([text, statement]) => {
      const frame = frameTexts.get(frames.statement(statement.frame)) ?? '';
      const indent = standInLine.exec(frame)?.[1] ?? '';
      const depth = indent.length / this.#indentLength;
      const isInterface = frame.startsWith('export interface');
      const pieces = statement.members.map(({ line }, index, { length }) =>
        isInterface ? members.signature(line) : members.property(line, depth, index === length - 1),
      );
      return { text, statement, frame, indent, pieces };
    });
    const memberTexts = await this.#pieces.format(members.all.values());

    for (const { text, statement, frame, indent, pieces } of framed) {
      const body = pieces.map(
        (piece, index) =>
          `${commentText(statement.members[index]?.comment ?? [], indent)}${memberTexts.get(piece) ?? ''}\n`,
      );
      const code = body.length > 0 ? frame.replace(standInLine, () => body.join('')) : frame;
      formatted.set(text, commentText(statement.comment, '') + code);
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
    tabWidth,
    rangeStart,
    rangeEnd,
  } = options;
  return (
    plugins.length === 0 &&
    (parser === 'typescript' || parser === 'babel-ts') &&
    objectWrap !== 'collapse' &&
    tabWidth !== 0 &&
    !options.requirePragma &&
    (rangeStart ?? rangeEnd) === undefined
  );
}
