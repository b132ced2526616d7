import { remembering } from '../internal/remembering.js';

// The server trims spaces, and reads a number without digits, as in "Mi", as zero.
const quantity =
  /^\s*(?=\S)([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?\s*$/;

/** A quantity's exact value: `digits × 10^exponent × 1024^binaryPower`. */
export interface ParsedQuantity {
  readonly digits: bigint;
  readonly exponent: number;
  readonly binaryPower: number;
  /** The kind of suffix, which the server keeps when it rewrites the quantity. */
  readonly notation: 'binary' | 'decimal' | 'exponent';
}

/** Whether the server reads a text as a Quantity. */
export const isQuantity: (text: string) => boolean = /* @__PURE__ */ remembering((text) =>
  quantity.test(text),
);

/** Reads a Quantity such as `500m`, `1.5Gi` or `1e3`; `undefined` if the server would refuse it. */
export function parseQuantity(value: string | number | bigint): ParsedQuantity | undefined {
  const match = quantity.exec(String(value));
  if (!match) return undefined;
  const [, sign = '', whole = '', fraction = '', binary, decimal, power] = match;
  const scale = decimal ? 3 * ('num kMGTPE'.indexOf(decimal) - 3) : Number(power ?? 0);
  return {
    digits: BigInt(`${sign}0${whole}${fraction}`),
    exponent: scale - fraction.length,
    binaryPower: binary ? 'KMGTPE'.indexOf(binary) + 1 : 0,
    notation: binary ? 'binary' : power ? 'exponent' : 'decimal',
  };
}

const smallestExponent = -9;
const decimalSuffixes = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const binarySuffixes = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];

/** A positive amount in whole nanounits or more, with the largest exponent that 3 divides. */
function normalise(amount: bigint, scale: number): { amount: bigint; exponent: number } {
  if (scale < smallestExponent) {
    const shift = Math.min(smallestExponent - scale, String(amount).length);
    const unit = 10n ** BigInt(shift);
    return normalise((amount + unit - 1n) / unit, smallestExponent);
  }
  const text = String(amount);
  const end = Array.from(text).findLastIndex((digit) => digit !== '0') + 1;
  const exact = scale + text.length - end;
  const exponent = 3 * Math.floor(exact / 3);
  return { amount: BigInt(text.slice(0, end) + '0'.repeat(exact - exponent)), exponent };
}

function formatBinary(whole: bigint): string {
  let power = 0;
  for (; whole % 1024n === 0n && power < binarySuffixes.length - 1; power++) whole /= 1024n;
  return `${whole}${binarySuffixes[power] as string}`;
}

/** A quantity as the server stores it: `0.5` is `500m`, `1.5Gi` is `1536Mi`, `1000` is `1k`. */
export function storedQuantity(value: string | number | bigint): string {
  const parsed = parseQuantity(value);
  if (!parsed) return String(value);
  const { digits, binaryPower, notation } = parsed;
  if (digits === 0n) return '0';
  const sign = digits < 0n ? '-' : '';
  const size = (sign ? -digits : digits) * 1024n ** BigInt(binaryPower);
  const { amount, exponent } = normalise(size, parsed.exponent);
  if (notation === 'exponent') return `${sign}${amount}${exponent === 0 ? '' : `e${exponent}`}`;
  const whole = notation === 'binary' && exponent >= 0 ? amount * 10n ** BigInt(exponent) : 0n;
  if (whole >= 1024n) return sign + formatBinary(whole);
  return `${sign}${amount}${decimalSuffixes[(exponent - smallestExponent) / 3] ?? `e${exponent}`}`;
}
