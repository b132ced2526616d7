// Generated code repeats a few forms with different names. Prettier lays code out by its structure
// and its widths, so it need see each form only once, with placeholders for the names.

/** What stands around pieces to make a statement. Each of its lines stays one line. */
export interface Setting {
  readonly before: readonly string[];
  readonly after: readonly string[];
  /** Whether several pieces may stand in it together, and each keep its layout. */
  readonly isShared: boolean;
}

/** A small piece of generated code, which is one or more whole lines. */
export interface Piece {
  readonly text: string;
  readonly setting: Setting;
}

const syntax = 'as const export extends from import interface new readonly this typeof';
/** Prettier breaks lines around these in other ways than around names. */
const simpleWords = 'boolean false never null number string true undefined unknown';

/** How a template stands for pieces. Words count inside strings and comments too, which prettier leaves alone. */
interface Masking {
  /** Matches what prettier takes as it is, whatever it spells. */
  readonly name: RegExp;
  readonly placeholder: (name: string) => string;
}

const wordsExcept = (kept: string): string =>
  String.raw`(?<!\w)(?!(?:${kept.replaceAll(' ', '|')})\b)[A-Za-z_]\w*`;

/** For a piece that needs no new line break, in which only the punctuation matters. */
const byForm: Masking = {
  name: new RegExp(String.raw`${wordsExcept(syntax)}|(?<= )\d+(?=[ ,])`, 'g'),
  placeholder: () => 'Q',
};

const byWidth: Masking = {
  name: new RegExp(wordsExcept(`${syntax} ${simpleWords}`), 'g'),
  placeholder: (name) => 'Q'.repeat(name.length),
};

const placeholders = /(?<!\w)Q+/g;

/** A piece with placeholders, and prettier's layout of it in the parts between them. */
interface Template {
  readonly code: string;
  parts: readonly string[];
}

/** Formats pieces as prettier would where they stand. */
export class PieceFormatter {
  /** By setting and code. */
  readonly #templates = new Map<Setting, Map<string, Template>>();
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
  async format(all: readonly Piece[]): Promise<Map<Piece, string>> {
    const short = all.filter(({ text }) => /^[ -~\n]*$/.test(text) && this.#fits(text));
    const formatted = await this.#formatAs(short, byForm);
    const isDone = (piece: Piece): boolean => {
      const text = formatted.get(piece);
      return text !== undefined && lineCount(text) === lineCount(piece.text) && this.#fits(text);
    };
    const rest = all.filter((piece) => !isDone(piece));
    for (const [piece, text] of await this.#formatAs(rest, byWidth)) formatted.set(piece, text);
    return formatted;
  }

  #fits(text: string): boolean {
    const spaced = text.replaceAll('\t', ' '.repeat(this.#tabWidth));
    if (spaced.length <= this.#printWidth) return true;
    return spaced.split('\n').every((line) => line.length <= this.#printWidth);
  }

  async #formatAs(pieces: readonly Piece[], masking: Masking): Promise<Map<Piece, string>> {
    const unseen = new Map<Setting, Template[]>();
    const masked = pieces.map((piece) => {
      const { text, setting } = piece;
      const code = text.replace(masking.name, masking.placeholder);
      const known = this.#templates.get(setting) ?? new Map<string, Template>();
      let template = known.get(code);
      if (!template) {
        this.#templates.set(setting, known.set(code, (template = { code, parts: [] })));
        if (!unseen.get(setting)?.push(template)) unseen.set(setting, [template]);
      }
      return { piece, template };
    });
    await this.#layOut(unseen);
    return new Map(
      masked.map(({ piece, template }) => {
        const names = piece.text.match(masking.name) ?? [];
        return [piece, String.raw({ raw: template.parts }, ...names)];
      }),
    );
  }

  /** Has prettier format templates in one call. It keeps the blank lines between them. */
  async #layOut(templates: ReadonlyMap<Setting, Template[]>): Promise<void> {
    const statements = [...templates].flatMap(([setting, all]) =>
      (setting.isShared ? [all] : all.map((one) => [one])).map((held) => ({ ...setting, held })),
    );
    if (statements.length === 0) return;
    const source = statements.map(({ before, held, after }) =>
      [...before, held.map(({ code }) => code).join('\n\n'), ...after].join('\n'),
    );
    const blocks = (await this.#format(source.join('\n\n'))).trimEnd().split('\n\n');
    let next = 0;
    for (const { before, held, after } of statements) {
      for (const template of held) {
        const lines = blocks[next++]?.split('\n') ?? [];
        const start = template === held[0] ? before.length : 0;
        const end = lines.length - (template === held.at(-1) ? after.length : 0);
        template.parts = lines.slice(start, end).join('\n').split(placeholders);
      }
    }
  }
}

function lineCount(text: string): number {
  return text.includes('\n') ? text.split('\n').length : 1;
}
