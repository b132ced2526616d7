import { parseQuantity } from '../../../schema/quantity.js';
import { charge, fail } from '../evaluation.js';
import { type Library, Opaque, order } from '../values.js';

interface Amount {
  readonly nanos: bigint;
  /** Go holds it as digits times ten to this power, and makes no integer of `1000m`. */
  readonly scale: number;
  /** The digits are not an int64. Go makes no integer of those either, so none of `1.5Gi`. */
  readonly isBig: boolean;
}

type Quantity = Opaque<Amount>;

const nanosInOne = 10n ** 9n;
const maxInt64 = 2n ** 63n - 1n;

const isInt64 = (value: bigint): boolean => BigInt.asIntN(64, value) === value;
const digitsOf = ({ nanos, scale }: Amount): bigint => nanos / 10n ** BigInt(scale + 9);

const boxed = (amount: Amount): Quantity => new Opaque('quantity', amount, amount.nanos);

function parseAmount(text: string): Amount | undefined {
  charge(20 + text.length ** 2 / 1000);
  // Unlike a Quantity field, CEL does not trim the text.
  const parsed = text === text.trim() ? parseQuantity(text) : undefined;
  if (!parsed) return undefined;
  const { digits, exponent, binaryPower } = parsed;
  charge(exponent ** 2 / 1000);
  const size = (digits < 0n ? -digits : digits) * 1024n ** BigInt(binaryPower);
  const unit = 10n ** BigInt(Math.abs(exponent + 9));
  let nanos = exponent >= -9 ? size * unit : (size + unit - 1n) / unit;
  if (binaryPower > 0 && nanos > maxInt64 * nanosInOne) nanos = maxInt64 * nanosInOne;

  const [, whole = '', fraction = ''] = /^[+-]?0*(\d*)\.?(\d*)/.exec(text) ?? [];
  const length = Math.max(whole.length, 1) + fraction.length;
  const isSmall =
    binaryPower > 0
      ? fraction === '' && length + 3 * binaryPower <= 14
      : length <= 18 && exponent >= -9;
  // Go reads a number without digits as zero, but not into a big decimal.
  if (!isSmall && !/^[+-]?\.?\d/.test(text)) return undefined;
  const scale = isSmall ? exponent : nanos === maxInt64 * nanosInOne && binaryPower > 0 ? 0 : -9;
  return { nanos: digits < 0n ? -nanos : nanos, scale, isBig: !isSmall };
}

function isInteger({ data: { nanos, scale, isBig } }: Quantity): boolean {
  return !isBig && scale >= 0 && isInt64(nanos / nanosInOne);
}

/** Go multiplies two doubles, so that `700m` is a little more than 0.7. */
function approximate({ data }: Quantity): number {
  return Number(digitsOf(data)) * Number(`1e${data.scale}`);
}

function adding(sign: bigint): (left: Quantity, right: Quantity | bigint) => Quantity {
  return ({ data: left }, operand) => {
    const right: Amount =
      typeof operand === 'bigint'
        ? { nanos: operand * nanosInOne, scale: 0, isBig: false }
        : operand.data;
    const nanos = left.nanos + sign * right.nanos;
    const isBig = left.isBig || right.isBig;
    if (!isBig && right.nanos === 0n) return boxed(left);
    if (!isBig && left.nanos === 0n) return boxed({ ...right, nanos });
    const sum = { nanos, scale: Math.min(left.scale, right.scale), isBig };
    return boxed({ ...sum, isBig: isBig || !isInt64(digitsOf(sum)) });
  };
}

const signOf = ({ data }: Quantity): bigint => BigInt(order(data.nanos, 0n));

/** The three comparisons that Kubernetes gives its ordered types. */
export function comparisons<Data>(
  type: string,
  compare: (left: Data, right: Data) => number,
): Library {
  const by = (left: Opaque<Data>, right: Opaque<Data>): number => compare(left.data, right.data);
  return {
    [`${type}.compareTo(${type})`]: (left: Opaque<Data>, right: Opaque<Data>) =>
      BigInt(by(left, right)),
    [`${type}.isLessThan(${type})`]: (left: Opaque<Data>, right: Opaque<Data>) =>
      by(left, right) < 0,
    [`${type}.isGreaterThan(${type})`]: (left: Opaque<Data>, right: Opaque<Data>) =>
      by(left, right) > 0,
  };
}

/** Kubernetes' quantity library. */
export const quantities: Library = {
  'quantity(string)': (text: string) => boxed(parseAmount(text) ?? fail('invalid quantity')),
  'isQuantity(string)': (text: string) => parseAmount(text) !== undefined,
  'sign(quantity)': signOf,
  'quantity.sign()': signOf,
  'quantity.isInteger()': isInteger,
  'quantity.asInteger()': (quantity: Quantity) =>
    isInteger(quantity)
      ? quantity.data.nanos / nanosInOne
      : fail('cannot convert value to integer'),
  'quantity.asApproximateFloat()': approximate,
  'quantity.add(quantity)': adding(1n),
  'quantity.add(int)': adding(1n),
  'quantity.sub(quantity)': adding(-1n),
  'quantity.sub(int)': adding(-1n),
  ...comparisons<Amount>('quantity', (left, right) => order(left.nanos, right.nanos)),
};
