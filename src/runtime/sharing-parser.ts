import { parseJson } from '../internal/exact-json.js';
import { type JsonObject, setEntry } from '../internal/json.js';
import type { KubeObject } from '../schema/resource.js';
import { freezeDeeply } from './deep-json.js';
import { keepFingerprint, matchedLength, sectionsOf } from './fingerprints.js';
import { type Field, hasTextAt, Position } from './parser-tables.js';

const quote = 0x22;
const openBrace = 0x7b;
const closeBrace = 0x7d;
const openBracket = 0x5b;
const closeBracket = 0x5d;
const comma = 0x2c;
const backslash = 0x5c;

function endOfString(text: string, start: number): number {
  let end = start;
  let escaped = true;
  while (escaped) {
    end = text.indexOf('"', end + 1);
    if (end < 0) return text.length;
    escaped = false;
    for (let back = end - 1; text.charCodeAt(back) === backslash; back--) escaped = !escaped;
  }
  return end + 1;
}

function endOfContainer(text: string, start: number): number {
  let at = start;
  let depth = 0;
  do {
    const code = text.charCodeAt(at);
    at = code === quote ? endOfString(text, at) : at + 1;
    if (code === openBrace || code === openBracket) depth++;
    else if (code === closeBrace || code === closeBracket) depth--;
  } while (depth > 0 && at < text.length);
  return at;
}

/** Not with a regular expression, since V8 keeps the text of the last match: a whole page. */
function endOfScalar(text: string, start: number): number {
  let at = start;
  for (; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === comma || code === closeBrace || code === closeBracket) break;
  }
  return at;
}

/** Where the JSON value that starts at an offset ends. Whether it is valid is a parser's to say. */
function endOfValue(text: string, start: number): number {
  const code = text.charCodeAt(start);
  if (code === quote) return endOfString(text, start);
  if (code === openBrace || code === openBracket) return endOfContainer(text, start);
  return endOfScalar(text, start);
}

const literals = new Map([
  ['null', null],
  ['true', true],
  ['false', false],
]);

const colon = 0x3a;
const space = 0x20;
const whiteSpace = [space, 0x09, 0x0a, 0x0d];

/** Longer values are shared only through their parts. */
const maxRememberedLength = 32_768;

// In the time of reading one value.
const effortOfFingerprint = 32;
const charactersPerValue = 400;

// Roughly in bytes.
const entryCost = 150;
const positionCost = 300;
const baseBudget = 1_000_000;
const budgetPerObject = 1500;

/**
 * Parses the list pages and watch events of one kind, so that equal parts of its objects are one
 * frozen value. Most of a Pod's text is the same as its siblings', and text that was seen before at
 * the same position is skipped rather than parsed, which saves time as well as memory. What is new
 * goes to `JSON.parse`. Only the envelope and each object's root are left unfrozen.
 */
export class SharingParser {
  readonly #objectCount: () => number;
  #envelope = Position.envelope();
  #spent = 0;
  /** How many values the present text has taken. */
  #effort = 0;
  #text = '';
  #at = 0;
  #previousSections: readonly unknown[] = [];

  /** @param objectCount How many objects are kept, which bounds what is worth remembering. */
  constructor(objectCount: () => number) {
    this.#objectCount = objectCount;
  }

  /** @param previous Probably the last version of the text's object. Its unchanged parts are reused. */
  parse(text: string, previous?: KubeObject): unknown {
    const budget = baseBudget + budgetPerObject * this.#objectCount();
    // A page is a sign of many objects to come, which are not counted yet.
    if (this.#spent > budget + text.length) {
      this.#envelope = Position.envelope();
      this.#spent = 0;
    }
    this.#text = text;
    this.#at = this.#effort = 0;
    if (previous) this.#previousSections = sectionsOf(previous);
    try {
      const value = this.#readValue(this.#envelope);
      if (this.#at < text.trimEnd().length) throw new SyntaxError();
      return value;
    } catch {
      // The error of `JSON.parse` quotes the text, which may be a Secret.
      throw new SyntaxError(`The text is not JSON near character ${this.#at}.`);
    } finally {
      this.#text = '';
      this.#previousSections = [];
    }
  }

  /** The next character that is not white space. */
  #peek(): number {
    let code = this.#text.charCodeAt(this.#at);
    while (code <= space && whiteSpace.includes(code)) code = this.#text.charCodeAt(++this.#at);
    return code;
  }

  #take(code: number): boolean {
    const found = this.#peek() === code;
    if (found) this.#at++;
    return found;
  }

  #readValue(position: Position): unknown {
    this.#effort++;
    const code = this.#peek();
    const start = this.#at;
    const isContainer = code === openBrace || code === openBracket;
    if (!isContainer && code !== quote) return this.#readScalar();
    const known = position.values.find(this.#text, start);
    if (known) {
      this.#at += known.text.length;
      position.noteRepeat();
      return known.value;
    }

    let value: unknown;
    if (!isContainer) value = JSON.parse(this.#readText());
    else if (position.role === 'root') return this.#readContainer(position);
    else if (position.role === 'section') value = this.#readSection(position);
    else if (position.levels > 0) value = Object.freeze(this.#readContainer(position));
    else value = freezeDeeply(parseJson(this.#readText()));
    const length = this.#at - start;
    if (length <= maxRememberedLength && position.admits()) {
      position.values.add(this.#text.slice(start, this.#at), value);
      this.#spent += length + entryCost;
    }
    return value;
  }

  #readSection(position: Position): unknown {
    const start = this.#at;
    for (const section of this.#previousSections) {
      const length = matchedLength(section, this.#text, start);
      if (length === undefined) continue;
      this.#at += length;
      return section;
    }
    const before = this.#effort;
    const value = Object.freeze(this.#readContainer(position));
    const effort = this.#effort - before + (this.#at - start) / charactersPerValue;
    if (effort >= effortOfFingerprint) keepFingerprint(value, this.#text.slice(start, this.#at));
    return value;
  }

  #readContainer(position: Position): object {
    const isObject = this.#text.charCodeAt(this.#at++) === openBrace;
    return isObject ? this.#readObject(position) : this.#readList(position);
  }

  #readText(): string {
    const start = this.#at;
    this.#at = endOfValue(this.#text, start);
    return this.#text.slice(start, this.#at);
  }

  #readScalar(): unknown {
    const text = this.#readText();
    const literal = literals.get(text);
    if (literal !== undefined) return literal;
    // `parseJson` looks for long integers inside lists and objects only.
    return text.length < 16 ? JSON.parse(text) : (parseJson(`[${text}]`) as unknown[])[0];
  }

  #readField(position: Position): Field {
    if (this.#peek() !== quote) throw new SyntaxError();
    const known = position.fields.find(this.#text, this.#at);
    if (known) {
      this.#at += known.text.length;
      return known.value;
    }
    const text = this.#readText();
    const name = JSON.parse(text) as string;
    if (!position.hasRoomForFields) {
      return { name, quotedName: '', position: position.others, next: undefined };
    }
    this.#spent += text.length + positionCost;
    return position.addField(name, text);
  }

  #readObject(position: Position): JsonObject {
    if (this.#take(closeBrace)) return {};
    // Without a prototype it starts as a hash table, so V8 makes no class for keys that never recur.
    const isMap = !position.hasRoomForFields;
    const object = (isMap ? Object.create(null) : {}) as JsonObject;
    let last = position.start;
    do {
      // The server writes fields in one order, so the last object here usually predicts the name.
      let field = last.next;
      if (field && hasTextAt(this.#text, this.#at, field.quotedName)) {
        this.#at += field.quotedName.length;
      } else {
        field = this.#readField(position);
        last.next = field.quotedName ? field : undefined;
      }
      if (!this.#take(colon)) throw new SyntaxError();
      setEntry(object, field.name, this.#readValue(field.position));
      last = field;
    } while (this.#take(comma));
    if (!this.#take(closeBrace)) throw new SyntaxError();
    if (isMap) Object.setPrototypeOf(object, Object.prototype);
    return object;
  }

  #readList(position: Position): unknown[] {
    if (this.#take(closeBracket)) return [];
    const list = [this.#readValue(position.firstItem)];
    while (this.#take(comma)) list.push(this.#readValue(position.others));
    if (!this.#take(closeBracket)) throw new SyntaxError();
    // `push` reserves room for 16 more items, which a copy drops.
    return list.length > 1 ? list.slice() : list;
  }
}
