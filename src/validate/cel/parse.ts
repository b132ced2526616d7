import { type ASTNode, Environment, ParseError } from '@marcbachmann/cel-js';
import { lazy } from '../../internal/lazy.js';
import { UnevaluatedError } from './evaluation.js';

/** A syntax tree, and the offsets of the `?` marks in `[?item]` and `{?key: value}`. */
export interface Parsed {
  readonly root: ASTNode;
  readonly optionalMarks: readonly number[];
}

const maxLength = 100_000;

const parser = lazy(
  () =>
    new Environment({
      enableOptionalTypes: true,
      limits: { maxListElements: maxLength, maxMapEntries: maxLength },
    }),
);

const token =
  /\s+|\/\/.*|(?<rawPrefix>[bB]?[rR])(?<rawQuote>"""|'''|"|')(?<raw>[^]*?)\k<rawQuote>|(?<prefix>[bB]?)(?<quote>"""|'''|"|')(?:\\[^]|[^\\])*?\k<quote>|\w+|[^]/g;

const escapeBytes = (text: string): string =>
  text.replace(/[^\0-\x7f]+/g, (run) => Buffer.from(run).toString('hex').replace(/../g, '\\x$&'));

/**
 * Respells what Go's parser reads and this one does not, or not alike: optional items, `.5`, raw
 * strings that end in a backslash, and bytes beyond ASCII.
 */
function respell(source: string): { text: string; optionalMarks: number[] } {
  const optionalMarks: number[] = [];
  let text = '';
  let last = '';
  let opensItem = false;
  for (const { 0: written, groups = {}, index } of source.matchAll(token)) {
    const { raw, rawPrefix = '', prefix } = groups;
    const followsOperand = last !== 'in' && /[\w)\]}'"]/.test(last.at(-1) ?? '');
    let spelt = written;
    if (raw !== undefined) spelt = rawPrefix.slice(0, -1) + JSON.stringify(raw);
    if (prefix || rawPrefix.length > 1) spelt = escapeBytes(spelt);
    if (written === '.' && !followsOperand && /\d/.test(source[index + 1] ?? '')) spelt = '0.';
    if (written === '?' && opensItem) {
      optionalMarks.push(text.length);
      spelt = ' ';
    }
    text += spelt;
    if (/^(\s|\/\/)/.test(written)) continue;
    opensItem = written === ',' || written === '{' || (written === '[' && !followsOperand);
    last = written;
  }
  return { text, optionalMarks };
}

export function parse(source: string): Parsed {
  if (source.length > maxLength) throw new UnevaluatedError(`it is over ${maxLength} characters`);
  // Go reads each line break within a literal as a newline.
  const { text, optionalMarks } = respell(source.replace(/\r\n?/g, '\n'));
  try {
    return { root: parser().parse(text).ast, optionalMarks };
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    throw new UnevaluatedError(`it does not parse: ${error.summary}`);
  }
}
