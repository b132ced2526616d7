import { parseJson } from '../internal/exact-json.js';
import { type JsonObject, setEntry } from '../internal/json.js';
import { freezeDeeply } from './deep-json.js';
import { TextTable } from './text-table.js';

export const quote = 0x22;
export const openBrace = 0x7b;
export const closeBrace = 0x7d;
export const openBracket = 0x5b;
export const closeBracket = 0x5d;
export const comma = 0x2c;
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

/** Where the JSON value that starts at a position ends. Whether it is valid is a parser's to say. */
export function endOfValue(text: string, start: number): number {
  const code = text.charCodeAt(start);
  if (code === quote) return endOfString(text, start);
  if (code === openBrace || code === openBracket) return endOfContainer(text, start);
  return endOfScalar(text, start);
}

/** How many values a place may remember before one of them has to come again. */
const startingCredit = 8;
const maxCredit = 64;
const maxProbeInterval = 256;

/** One position in the objects of a kind, such as `spec.containers[].image`, and what it has held. */
export class Place {
  /** The field's name; empty for the items of a list. */
  readonly name: string;
  /** 0 for an object's root and for the page or event around it. */
  readonly depth: number;
  /** Frozen values, by their JSON text. */
  readonly values: TextTable<unknown> = new TextTable();
  /** The places inside an object here, by their quoted names. */
  readonly fields: TextTable<Place> = new TextTable();
  /** The first item of a list often differs in nature from the rest, as in `managedFields`. */
  firstItem: Place | undefined;
  laterItems: Place | undefined;
  #credit = startingCredit;
  #probeInterval = 4;
  #skipped = 0;

  constructor(name: string, depth: number) {
    this.name = name;
    this.depth = depth;
  }

  /** Notes that a remembered value came again. */
  noteRepeat(): void {
    if (this.#credit < maxCredit) this.#credit += 2;
    this.#probeInterval = 4;
  }

  /**
   * Whether to remember a new value. A place whose values never repeat, such as `uid`, soon
   * remembers only the odd one, which is enough to notice if that changes.
   */
  admits(): boolean {
    if (this.#credit > 0) this.#credit--;
    else if (++this.#skipped < this.#probeInterval) return false;
    else this.#probeInterval = Math.min(maxProbeInterval, this.#probeInterval * 2);
    this.#skipped = 0;
    return true;
  }
}

/** The place of a list page or a watch event. The objects in both have the same places. */
export function envelopePlace(): Place {
  const envelope = new Place('', 0);
  const object = new Place('object', 0);
  const list = new Place('items', 0);
  list.firstItem = list.laterItems = object;
  envelope.fields.add('"object"', object);
  envelope.fields.add('"items"', list);
  return envelope;
}

const colon = 0x3a;
const space = 0x20;
const whiteSpace = [space, 0x09, 0x0a, 0x0d];

/** Values this deep are shared whole or not at all; smaller parts cost more than they save. */
const maxDepth = 6;
/** Longer values are shared only through their parts. */
const maxRememberedLength = 32_768;

// Roughly in bytes.
const entryCost = 150;
const placeCost = 300;
const baseBudget = 1_000_000;
const budgetPerObject = 1500;

/**
 * Parses the list pages and watch events of one kind, so that equal parts of its objects are one
 * frozen value. Most of a Pod's text is the same as its siblings', and text that was seen before at
 * the same place is skipped rather than parsed, which saves time as well as memory. What is new
 * goes to `JSON.parse`. Only the envelope and each object's root are left unfrozen.
 */
export class SharingParser {
  readonly #objectCount: () => number;
  #envelope = envelopePlace();
  #spent = 0;
  #text = '';
  #at = 0;

  /** @param objectCount How many objects are kept, which bounds what is worth remembering. */
  constructor(objectCount: () => number) {
    this.#objectCount = objectCount;
  }

  parse(text: string): unknown {
    const budget = baseBudget + budgetPerObject * this.#objectCount();
    // A page is a sign of many objects to come, which are not counted yet.
    if (this.#spent > budget + text.length) {
      this.#envelope = envelopePlace();
      this.#spent = 0;
    }
    this.#text = text;
    this.#at = 0;
    try {
      const value = this.#readValue(this.#envelope);
      if (this.#at < text.trimEnd().length) throw new SyntaxError();
      return value;
    } catch {
      // The error of `JSON.parse` quotes the text, which may be a Secret.
      throw new SyntaxError(`The text is not JSON near character ${this.#at}.`);
    } finally {
      this.#text = '';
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

  #readValue(place: Place): unknown {
    const code = this.#peek();
    const start = this.#at;
    const isContainer = code === openBrace || code === openBracket;
    if (!isContainer && code !== quote) return this.#readScalar();
    const known = place.values.find(this.#text, start);
    if (known) {
      this.#at += known.text.length;
      place.noteRepeat();
      return known.value;
    }

    let value: unknown;
    if (!isContainer) value = JSON.parse(this.#readText());
    else if (place.depth >= maxDepth) value = freezeDeeply(parseJson(this.#readText()));
    else {
      value = code === openBrace ? this.#readObject(place) : this.#readList(place);
      if (place.depth === 0) return value;
      Object.freeze(value);
    }
    const length = this.#at - start;
    if (length <= maxRememberedLength && place.admits()) {
      place.values.add(this.#text.slice(start, this.#at), value);
      this.#spent += length + entryCost;
    }
    return value;
  }

  #readText(): string {
    const start = this.#at;
    this.#at = endOfValue(this.#text, start);
    return this.#text.slice(start, this.#at);
  }

  #readScalar(): unknown {
    const text = this.#readText();
    if (text === 'null') return null;
    if (text === 'true' || text === 'false') return text === 'true';
    // `parseJson` looks for long integers inside lists and objects only.
    return text.length < 16 ? JSON.parse(text) : (parseJson(`[${text}]`) as unknown[])[0];
  }

  #readField(place: Place): Place {
    if (this.#peek() !== quote) throw new SyntaxError();
    const known = place.fields.find(this.#text, this.#at);
    if (known) {
      this.#at += known.text.length;
      return known.value;
    }
    const text = this.#readText();
    const field = new Place(JSON.parse(text) as string, place.depth + 1);
    place.fields.add(text, field);
    this.#spent += text.length + placeCost;
    return field;
  }

  #readObject(place: Place): JsonObject {
    const object: JsonObject = {};
    this.#at++;
    if (this.#take(closeBrace)) return object;
    do {
      const field = this.#readField(place);
      if (!this.#take(colon)) throw new SyntaxError();
      setEntry(object, field.name, this.#readValue(field));
    } while (this.#take(comma));
    if (!this.#take(closeBrace)) throw new SyntaxError();
    return object;
  }

  #readList(place: Place): unknown[] {
    const list: unknown[] = [];
    this.#at++;
    if (this.#take(closeBracket)) return list;
    list.push(this.#readValue((place.firstItem ??= new Place('', place.depth + 1))));
    while (this.#take(comma)) {
      list.push(this.#readValue((place.laterItems ??= new Place('', place.depth + 1))));
    }
    if (!this.#take(closeBracket)) throw new SyntaxError();
    // `push` reserves room for 16 more items, which a copy drops.
    return list.slice();
  }
}
