import { isDate } from '../../formats.js';
import { charge, fail, UnevaluatedError } from '../evaluation.js';
import { type Library, Opaque } from '../values.js';

/** Nanoseconds: since 1970 for a timestamp. */
type Time = Opaque<bigint>;

const millisecond = 1_000_000n;
const second = 1000n * millisecond;
const minute = 60n * second;
const hour = 60n * minute;
const dayMs = 86_400_000;

export function duration(nanos: bigint): Time {
  if (BigInt.asIntN(64, nanos) !== nanos) fail('duration overflow');
  return new Opaque('duration', nanos, nanos);
}

/** A timestamp is written with the offset that it was read with. */
export class Timestamp extends Opaque<bigint> {
  readonly offset: string;

  constructor(nanos: bigint, offset: string) {
    super('timestamp', nanos, nanos);
    this.offset = offset;
  }
}

/** The start of the year 1, which is Go's zero time. */
export const firstMoment: bigint = -62_135_596_800n * second;

/** What an expression works out must lie in the years 1 to 9999. A field's value need not. */
function timestamp(nanos: bigint, offset = '+00:00'): Timestamp {
  const isInRange = nanos >= firstMoment && nanos < 253_402_300_800n * second;
  return isInRange ? new Timestamp(nanos, offset) : fail('timestamp overflow');
}

function floorDivide(nanos: bigint, unit: bigint): bigint {
  return nanos / unit - (nanos % unit < 0n ? 1n : 0n);
}

/** The seconds of an offset such as `-03:30`, or `-04:56:02` for a local mean time. */
function offsetSeconds(offset: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = offset
    .split(':')
    .map((part) => Math.abs(Number(part)));
  return (offset.startsWith('-') ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
}

const rfc3339 =
  /^(.{10})T([01]?\d|2[0-3]):([0-5]\d):([0-5]\d)(?:[.,](\d+))?(?:Z|([+-](?:[01]\d|2[0-4]):(?:[0-5]\d|60)))$/;

export function parseTimestamp(text: string): Timestamp {
  charge(20);
  const [, date = '', hours, minutes, seconds, fraction = '', offset = '+00:00'] =
    rfc3339.exec(text) ?? [];
  if (!isDate(date)) fail('invalid timestamp');
  const clock =
    Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds) - offsetSeconds(offset);
  const nanos = BigInt(fraction.slice(0, 9).padEnd(9, '0'));
  return new Timestamp(BigInt(Date.parse(date) + clock * 1000) * millisecond + nanos, offset);
}

const goUnits = new Map(
  Object.entries({
    ns: 1n,
    us: 1000n,
    µs: 1000n,
    μs: 1000n,
    ms: millisecond,
    s: second,
    m: minute,
    h: hour,
  }),
);

/** Go's `time.ParseDuration`. */
function parseGoDuration(text: string): bigint | undefined {
  const unsigned = text.replace(/^[+-]/, '');
  if (unsigned === '0') return 0n;
  let [nanos, read] = [0n, 0];
  const term = /(?=\.?\d)0*([1-9]\d{0,18})?(?:\.(\d*))?([a-zµμ]+)/y;
  for (let match = term.exec(unsigned); match; match = term.exec(unsigned)) {
    const [part, whole = '', fraction = '', name = ''] = match;
    const unit = goUnits.get(name);
    if (!unit) return undefined;
    const digits = fraction.slice(0, 18);
    nanos += (BigInt(whole + digits) * unit) / 10n ** BigInt(digits.length);
    read += part.length;
  }
  if (read === 0 || read < unsigned.length) return undefined;
  if (text.startsWith('-')) nanos = -nanos;
  return BigInt.asIntN(64, nanos) === nanos ? nanos : undefined;
}

const wordUnits: readonly (readonly [RegExp, bigint])[] = [
  [/^(ns$|nano)/, 1n],
  [/^([uµ]s$|micro)/, 1000n],
  [/^(ms$|milli)/, millisecond],
  [/^(s$|sec)/, second],
  [/^(m$|min)/, minute],
  [/^(hr?$|hour)/, hour],
  [/^(d$|day)/, 24n * hour],
  [/^(wk?$|week)/, 168n * hour],
];

/** A string of the format `duration`: Go's form, or else every count and unit in it, as in `3 days`. */
export function parseFormattedDuration(text: string): Time {
  charge(10 + text.length / 10);
  const nanos = parseGoDuration(text);
  if (nanos !== undefined) return duration(nanos);
  const parts = Array.from(text.matchAll(/(?<!\d)(\d{1,19})\s*([a-zµ]+)/gi)).flatMap(
    ([, count = '', word = '']) => {
      const unit = wordUnits.find(([name]) => name.test(word.toLowerCase()));
      return unit ? [BigInt(count) * unit[1]] : [];
    },
  );
  if (parts.length === 0) fail('invalid duration');
  return duration(
    BigInt.asIntN(
      64,
      parts.reduce((sum, part) => sum + part),
    ),
  );
}

function fractionOf(nanos: bigint): string {
  return `.${String(nanos).padStart(9, '0')}`.replace(/\.?0*$/, '');
}

export function formatTimestamp({ data, offset }: Timestamp): string {
  const [seconds, shift] = [floorDivide(data, second), offsetSeconds(offset)];
  const whole = new Date((Number(seconds) + shift) * 1000).toISOString().slice(0, 19);
  return whole + fractionOf(data - seconds * second) + (shift === 0 ? 'Z' : offset);
}

export function formatDuration(nanos: bigint): string {
  const size = nanos < 0n ? -nanos : nanos;
  return `${nanos < 0n ? '-' : ''}${size / second}${fractionOf(size % second)}s`;
}

/** A zone's offset at a moment, in milliseconds. The zone is a name or an offset. */
function zoneOffset(zone: string, moment: Date): number {
  if (/^[+-]?\d+:\d+$/.test(zone)) return offsetSeconds(zone) * 1000;
  if (zone === 'Local') throw new UnevaluatedError("it needs the server's time zone");
  charge(2000);
  try {
    const text = moment.toLocaleString('en-US', {
      timeZone: zone || 'UTC',
      timeZoneName: 'longOffset',
    });
    return offsetSeconds(/GMT([+-][\d:]+)/.exec(text)?.[1] ?? '0') * 1000;
  } catch {
    return fail('unknown time zone');
  }
}

const calendarFields: Record<string, (date: Date) => number> = {
  getFullYear: (date) => date.getUTCFullYear(),
  getMonth: (date) => date.getUTCMonth(),
  getDate: (date) => date.getUTCDate(),
  getDayOfMonth: (date) => date.getUTCDate() - 1,
  getDayOfWeek: (date) => date.getUTCDay(),
  getDayOfYear: (date) => (date.getTime() - new Date(date).setUTCMonth(0, 1)) / dayMs,
  getHours: (date) => date.getUTCHours(),
  getMinutes: (date) => date.getUTCMinutes(),
  getSeconds: (date) => date.getUTCSeconds(),
  getMilliseconds: (date) => date.getUTCMilliseconds(),
};

const calendar: Library = Object.fromEntries(
  Object.entries(calendarFields).flatMap(([name, read]) => {
    const get = ({ data }: Time, zone = '0:0'): bigint => {
      const moment = new Date(Number(floorDivide(data, millisecond)));
      return BigInt(read(new Date(moment.getTime() + zoneOffset(zone, moment))));
    };
    return ['', 'string'].map((zone) => [`timestamp.${name}(${zone})`, get]);
  }),
);

/** CEL's timestamps and durations. */
export const time: Library = {
  'timestamp(string)': (text: string) => {
    const { data, offset } = parseTimestamp(text);
    return timestamp(data, offset);
  },
  'timestamp(int)': (seconds: bigint) => timestamp(seconds * second),
  'duration(string)': (text: string) => duration(parseGoDuration(text) ?? fail('invalid duration')),
  'duration(int)': duration,
  'int(timestamp)': ({ data }: Time) => floorDivide(data, second),
  'int(duration)': ({ data }: Time) => data,
  'string(timestamp)': formatTimestamp,
  'string(duration)': ({ data }: Time) => formatDuration(data),
  '+(timestamp, duration)': (left: Timestamp, right: Time) =>
    timestamp(left.data + right.data, left.offset),
  '+(duration, timestamp)': (left: Time, right: Timestamp) =>
    timestamp(left.data + right.data, right.offset),
  '+(duration, duration)': (left: Time, right: Time) => duration(left.data + right.data),
  '-(timestamp, duration)': (left: Timestamp, right: Time) =>
    timestamp(left.data - right.data, left.offset),
  '-(timestamp, timestamp)': (left: Time, right: Time) => duration(left.data - right.data),
  '-(duration, duration)': (left: Time, right: Time) => duration(left.data - right.data),
  'duration.getHours()': ({ data }: Time) => data / hour,
  'duration.getMinutes()': ({ data }: Time) => data / minute,
  'duration.getSeconds()': ({ data }: Time) => data / second,
  'duration.getMilliseconds()': ({ data }: Time) => data / millisecond,
  ...calendar,
};
