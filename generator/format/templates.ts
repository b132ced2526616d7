// Generated code repeats a few forms with different names. Prettier lays code out by its structure
// and its widths, so it need see each form only once, with placeholders for the names.

/** A small piece of generated code, which is one or more whole lines. */
export interface Piece {
  readonly text: string;
  /** What stands before and after it to make one statement. Each of their lines stays one line. */
  readonly before: readonly string[];
  readonly after: readonly string[];
}

/** The words that are syntax, or that prettier treats as simple types. All others are names. */
const keywords = new Set(
  `as boolean const export extends false from import interface never new null number readonly string
  this true type typeof undefined unknown`.split(/\s+/),
);

// Both match inside strings and comments too, whose words prettier leaves alone.
const word = /(?<!\w)[A-Za-z_]\w*/g;
const placeholder = /(?<!\w)Q+/g;

/** A piece as a statement with placeholders, and the names that they stand for. */
interface Template {
  readonly code: string;
  readonly names: readonly string[];
}

function templateOf({ text, before, after }: Piece, keepsWidths: boolean): Template {
  const names: string[] = [];
  const masked = text.replace(word, (name) => {
    if (keywords.has(name)) return name;
    names.push(name);
    return keepsWidths ? 'Q'.repeat(name.length) : 'Q';
  });
  return { code: [...before, masked, ...after].join('\n'), names };
}

/** Formats pieces as prettier would where they stand. */
export class PieceFormatter {
  /** Prettier's layout of each template's code, as lines. */
  readonly #layouts = new Map<string, readonly string[]>();
  readonly #format: (code: string) => Promise<string>;
  readonly #printWidth: number;
  readonly #tabWidth: number;

  constructor(format: (code: string) => Promise<string>, printWidth: number, tabWidth: number) {
    this.#format = format;
    this.#printWidth = printWidth;
    this.#tabWidth = tabWidth;
  }

  /**
   * A piece that fits without a new line break has the same layout whatever its names, so it takes a
   * template with one letter for each. The others take one in which each name keeps its width.
   */
  async format(pieces: Iterable<Piece>): Promise<Map<Piece, string>> {
    const all = [...pieces];
    const short = all.filter(({ text }) => /^[ -~\n]*$/.test(text) && this.#fits(text));
    const formatted = await this.#formatAs(short, false);
    const isDone = (piece: Piece): boolean => {
      const text = formatted.get(piece);
      return text !== undefined && lineCount(text) === lineCount(piece.text) && this.#fits(text);
    };
    const rest = all.filter((piece) => !isDone(piece));
    for (const [piece, text] of await this.#formatAs(rest, true)) formatted.set(piece, text);
    return formatted;
  }

  #fits(text: string): boolean {
    const spaced = text.replaceAll('\t', ' '.repeat(this.#tabWidth));
    if (spaced.length <= this.#printWidth) return true;
    return spaced.split('\n').every((line) => line.length <= this.#printWidth);
  }

  async #formatAs(pieces: readonly Piece[], keepsWidths: boolean): Promise<Map<Piece, string>> {
    const templates = new Map(pieces.map((piece) => [piece, templateOf(piece, keepsWidths)]));
    await this.#layOut(new Set(Array.from(templates.values(), ({ code }) => code)));
    const formatted = new Map<Piece, string>();
    for (const [piece, { code, names }] of templates) {
      const lines = this.#layouts.get(code) ?? [];
      const text = lines.slice(piece.before.length, lines.length - piece.after.length).join('\n');
      let next = 0;
      formatted.set(
        piece,
        text.replace(placeholder, () => names[next++] ?? ''),
      );
    }
    return formatted;
  }

  /** Has prettier format the new templates in one call. It keeps the blank lines between them. */
  async #layOut(codes: ReadonlySet<string>): Promise<void> {
    const unseen = [...codes].filter((code) => !this.#layouts.has(code));
    if (unseen.length === 0) return;
    const layouts = (await this.#format(unseen.join('\n\n'))).trimEnd().split('\n\n');
    unseen.forEach((code, index) => this.#layouts.set(code, layouts[index]?.split('\n') ?? []));
  }
}

function lineCount(text: string): number {
  return text.includes('\n') ? text.split('\n').length : 1;
}
