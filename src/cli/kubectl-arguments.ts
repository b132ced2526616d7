import type { Command, Option } from 'commander';
import { UsageError } from './output.js';

/** One flag with its value, or one word that is not a known flag. */
interface Token {
  readonly word: string;
  readonly option?: Option;
  readonly value?: string | undefined;
}

function findOption({ options }: Command, flag: string): Option | undefined {
  return options.find(({ long, short }) => flag === long || flag === short);
}

/** Splits `-Rf=x` into `-R`, and `-f` with `x`. A word with an unknown flag is left whole. */
function readFlags(command: Command, word: string): Token[] {
  const [, flag = '', rest = ''] = /^(--[^=]+|-[^-])(.*)$/s.exec(word) ?? [];
  const option = findOption(command, flag);
  if (!option) return [{ word }];
  if (rest.startsWith('=')) return [{ word: flag, option, value: rest.slice(1) }];
  if (!rest) return [{ word: flag, option }];
  if (option.required || option.optional) return [{ word: flag, option, value: rest }];
  return [{ word: flag, option }, ...readFlags(command, `-${rest}`)];
}

function takesNextWord({ required, optional }: Option, next: string): boolean {
  // In kubectl's `--dry-run deployment/web`, the object is not the flag's value. Any plain word is,
  // so that a mistyped `--dry-run client` is refused.
  return required || (optional && !/^-|[/.]/.test(next));
}

/** Reads up to `--`, and leaves that and the rest in `words`. */
function tokenize(command: Command, words: string[]): Token[] {
  const tokens: Token[] = [];
  while (words.length > 0 && words[0] !== '--') {
    for (const token of readFlags(command, words.shift() as string)) {
      const { option, value } = token;
      const [next] = words;
      const takes =
        option && value === undefined && next !== undefined && takesNextWord(option, next);
      tokens.push(takes ? { ...token, value: words.shift() } : token);
    }
  }
  return tokens;
}

/** Go's spellings of true and false. */
function parseBoolean(flag: string, value: string): boolean {
  if (/^(1|t|T|true|True|TRUE)$/.test(value)) return true;
  if (/^(0|f|F|false|False|FALSE)$/.test(value)) return false;
  throw new UsageError(`${flag} takes true or false, not ${JSON.stringify(value)}`);
}

/** Rewrites `--flag=false` as `--no-flag` where there is one, and else as no `--flag` at all. */
function resolveBooleans(command: Command, tokens: readonly Token[]): Token[] {
  let resolved: Token[] = [];
  for (const token of tokens) {
    const [, name, negatedValue] = /^--([^=]+)=(.*)$/s.exec(token.word) ?? [];
    const { option, value = negatedValue } = token;
    const negation = findOption(command, `--no-${option?.name() ?? name ?? ''}`);
    const isBoolean = option ? !option.required && !option.optional : negation !== undefined;
    if (!isBoolean || value === undefined) {
      resolved.push(token);
      continue;
    }
    const chosen = parseBoolean(option ? token.word : `--${name ?? ''}`, value) ? option : negation;
    // A hidden flag names what the command always does, such as `--server-side`.
    if (option?.hidden && !chosen) throw new UsageError(`${token.word} cannot be turned off`);
    resolved = resolved.filter(
      (earlier) => !earlier.option || ![option, negation].includes(earlier.option),
    );
    if (chosen) resolved.push({ word: chosen.long ?? token.word, option: chosen });
  }
  return resolved;
}

function rewrite(command: Command, args: readonly string[]): string[] {
  const rest = [...args];
  const tokens = resolveBooleans(command, tokenize(command, rest));
  // Commander would give the next word to a flag whose value is optional, so those go last.
  const isBare = ({ option, value }: Token): boolean =>
    Boolean(option?.optional) && value === undefined;
  const words = [...tokens.filter((token) => !isBare(token)), ...tokens.filter(isBare)].flatMap(
    ({ word, value }) => (value === undefined ? [word] : [word, value]),
  );
  return [...words, ...rest];
}

/**
 * Rewrites the forms that kubectl accepts and commander does not: `-n=prod`, `--flag=true`,
 * `--flag=false`, and flags before the command's name.
 */
export function normalizeArguments(program: Command, args: readonly string[]): string[] {
  for (const [index, name] of args.entries()) {
    const command = program.commands.find((candidate) => candidate.name() === name);
    if (!command) continue;
    const before = args.slice(0, index);
    const isComplete = ({ option, value }: Token): boolean =>
      option !== undefined && (value !== undefined || !option.required);
    if (tokenize(command, [...before]).every(isComplete)) {
      return [name, ...rewrite(command, [...before, ...args.slice(index + 1)])];
    }
  }
  return [...args];
}
