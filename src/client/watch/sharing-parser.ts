import { parseJson } from '../../internal/exact-json.js';
import { type JsonObject, setEntry } from '../../internal/json.js';
import {
  closeBrace,
  closeBracket,
  comma,
  endOfValue,
  openBrace,
  openBracket,
  quote,
} from './json-extent.js';
import { envelopePlace, Place } from './place.js';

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

/** Without recursion, since custom resources may nest deeper than the stack. */
function freezeDeeply(root: unknown): unknown {
  const pending = [root];
  for (let value = pending.pop(); value; value = pending.pop()) {
    for (const entry of Object.values(Object.freeze(value))) {
      if (typeof entry === 'object' && entry !== null) pending.push(entry);
    }
  }
  return root;
}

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
