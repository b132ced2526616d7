import { RE2JS, RE2JSSyntaxException } from 're2js';
import { countCodePoints, customFormat } from '../../formats.js';
import {
  asPrefix,
  dns1035Label,
  dnsLabel,
  dnsSubdomain,
  type Format,
  labelValue,
  qualifiedName,
} from '../../names.js';
import { charge, fail, UnevaluatedError } from '../evaluation.js';
import { type Library, type List, noOverload, Opaque, Optional } from '../values.js';
import { formatString, quote } from './format-string.js';

/** The place in JavaScript's units of a place in code points. The end counts as a place. */
function offsetOf(text: string, index: bigint): number {
  let offset = 0;
  for (let count = Number(index); count > 0 && offset <= text.length; count--) {
    offset += (text.codePointAt(offset) ?? 0) > 0xffff ? 2 : 1;
  }
  return index < 0n || offset > text.length ? fail('index out of range') : offset;
}

/** A text that is about to be searched, which at worst compares all of `part` at each place. */
function searched(text: string, part: string): string {
  charge((text.length * part.length) / 200);
  return text;
}

/** A search that starts past the end finds nothing, and the empty string is found at any start. */
function search(method: 'indexOf' | 'lastIndexOf') {
  return (text: string, part: string, from?: bigint): bigint => {
    if (from !== undefined && part === '') return from;
    if (from !== undefined && from >= countCodePoints(text)) return -1n;
    const start = from === undefined ? undefined : offsetOf(text, from);
    const offset = searched(text, part)[method](part, start);
    return offset < 0 ? -1n : BigInt(countCodePoints(text.slice(0, offset)));
  };
}

/** Go's `strings.SplitN`. */
function split(text: string, separator: string, limit = -1n): string[] {
  const parts = separator === '' ? Array.from(text) : searched(text, separator).split(separator);
  charge(parts.length);
  if (limit < 0n || limit >= parts.length) return parts;
  const last = Number(limit) - 1;
  return limit === 0n ? [] : [...parts.slice(0, last), parts.slice(last).join(separator)];
}

function join(list: List, separator = ''): string {
  for (const item of list) {
    if (typeof item !== 'string') return noOverload('join', [item]);
    charge(1 + (item.length + separator.length) / 10);
  }
  return (list as string[]).join(separator);
}

function replace(text: string, old: string, replacement: string, limit = -1n): string {
  const parts = old === '' ? ['', ...split(text, ''), ''] : split(text, old);
  const kept = limit < 0n ? [] : parts.splice(Number(limit) + 1);
  return [join(parts, replacement), ...kept].join(old);
}

/** Go's white space differs from JavaScript's in U+0085 and U+FEFF. */
function trim(text: string): string {
  const isSpace = (at: number): boolean => /\p{White_Space}/u.test(text.charAt(at));
  let [start, end] = [0, text.length];
  while (isSpace(start)) start++;
  while (end > start && isSpace(end - 1)) end--;
  return text.slice(start, end);
}

const regexes = new Map<string, RE2JS>();

/** Compiles an expression once, and pays for running it over a text. */
function regexFor(source: string, text: string): RE2JS {
  charge((1 + text.length / 10) * (source.length / 4));
  let regex = regexes.get(source);
  if (regex) return regex;
  charge(1000 + 100 * source.length);
  try {
    regex = RE2JS.compile(source);
  } catch (error) {
    if (!(error instanceof RE2JSSyntaxException)) throw error;
    // Go allows this, and re2js does not.
    if (error.getDescription() === 'duplicate capture group name')
      throw new UnevaluatedError('two groups of its pattern have one name');
    fail('invalid regular expression');
  }
  charge(10 * regex.programSize());
  if (regexes.size >= 1000) regexes.clear();
  regexes.set(source, regex);
  return regex;
}

const matches = (text: string, source: string): boolean => regexFor(source, text).test(text);

function findAll(text: string, source: string, limit = -1n): string[] {
  const matcher = regexFor(source, text).matcher(text);
  const found: string[] = [];
  for (let end = -1; found.length !== Number(limit) && matcher.find(); end = matcher.end()) {
    // A search may read the rest of the text before it settles on a short match.
    charge(20 + (text.length - matcher.end()) / 100);
    // Go passes over an empty match that touches the one before.
    if (matcher.end() !== end) found.push(matcher.group() ?? '');
  }
  return found;
}

const namedFormats = new Map<string, Format>([
  ...Object.entries({
    dns1123Label: dnsLabel,
    dns1123Subdomain: dnsSubdomain,
    dns1035Label,
  }).flatMap(([name, format]) => [
    [name, format] as const,
    [`${name}Prefix`, asPrefix(format)] as const,
  ]),
  ...Object.entries({ qualifiedName, labelValue }),
  ...['uri', 'uuid', 'byte', 'date', 'datetime'].map(
    (name) => [name, customFormat(name) as Format] as const,
  ),
]);

function namedFormat(name: string): Opaque<Format> | undefined {
  const format = namedFormats.get(name);
  return format && new Opaque('format', format, name);
}

/** CEL's string functions and their extensions, and Kubernetes' regex and format libraries. */
export const strings: Library = {
  'string.contains(string)': (text: string, part: string) => searched(text, part).includes(part),
  'string.startsWith(string)': (text: string, part: string) => text.startsWith(part),
  'string.endsWith(string)': (text: string, part: string) => text.endsWith(part),
  'string.charAt(int)': (text: string, index: bigint) => {
    const point = text.codePointAt(offsetOf(text, index));
    return point === undefined ? '' : String.fromCodePoint(point);
  },
  'string.indexOf(string)': search('indexOf'),
  'string.indexOf(string, int)': search('indexOf'),
  'string.lastIndexOf(string)': search('lastIndexOf'),
  'string.lastIndexOf(string, int)': search('lastIndexOf'),
  'string.lowerAscii()': (text: string) => text.replace(/[A-Z]+/g, (run) => run.toLowerCase()),
  'string.upperAscii()': (text: string) => text.replace(/[a-z]+/g, (run) => run.toUpperCase()),
  'string.replace(string, string)': replace,
  'string.replace(string, string, int)': replace,
  'string.split(string)': split,
  'string.split(string, int)': split,
  'string.substring(int)': (text: string, start: bigint) => text.slice(offsetOf(text, start)),
  'string.substring(int, int)': (text: string, start: bigint, end: bigint) =>
    start > end
      ? fail('invalid substring range')
      : text.slice(offsetOf(text, start), offsetOf(text, end)),
  'string.trim()': trim,
  'string.format(list)': formatString,
  'list.join()': join,
  'list.join(string)': join,
  'strings::quote(string)': quote,

  'matches(string, string)': matches,
  'string.matches(string)': matches,
  'string.find(string)': (text: string, source: string) => findAll(text, source, 1n)[0] ?? '',
  'string.findAll(string)': findAll,
  'string.findAll(string, int)': findAll,

  ...Object.fromEntries(
    Array.from(namedFormats.keys(), (name) => [
      `format::${name}()`,
      () => namedFormat(name) ?? null,
    ]),
  ),
  'format::named(string)': (name: string) => new Optional(namedFormat(name)),
  'format.validate(string)': ({ data }: Opaque<Format>, text: string) =>
    new Optional(data.test(text) ? undefined : [`must be ${data.expected}`]),
};
