/** A time in RFC 3339 form, in whole seconds: `2027-01-02T03:04:05Z`. See {@link toTime}. */
export type Time = string;

/** A time with exactly six fraction digits: `2027-01-02T03:04:05.678000Z`. See {@link toMicroTime}. */
export type MicroTime = string;

/** A date as a Time. The server drops fractions, and an apply that sends one is always a write. */
export function toTime(date: Date): Time {
  return date.toISOString().replace(/\.\d+/, '');
}

/** A date as a MicroTime. The server refuses the three fraction digits of `toISOString()`. */
export function toMicroTime(date: Date): MicroTime {
  return date.toISOString().replace('Z', '000Z');
}
