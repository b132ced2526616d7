import { TextTable } from './text-table.js';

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
