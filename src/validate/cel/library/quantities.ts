import { parseQuantity } from '../../../schema/quantity.js';
import { charge, fail } from '../evaluation.js';
import { type Library, Opaque, order } from '../values.js';

interface Amount {
  readonly nanos: bigint;
  /**
   * How Go holds it: as an int64 with or without decimal places, or as a big decimal. Only the
   * first kind converts to an integer, so `1000m` and `1.5Gi` do not.
   */
  readonly form: 'whole' | 'fraction' | 'big';
}

type Quantity = Opaque<Amount>;

const nanosInOne = 10n ** 9n;
const maxInt64 = 2n ** 63n - 1n;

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
  const form = !isSmall ? 'big' : exponent < 0 ? 'fraction' : 'whole';
  // Go reads a number without digits as zero, but not into a big decimal.
  if (form === 'big' && !/^[+-]?\.?\d/.test(text)) return undefined;
  return { nanos: digits < 0n ? -nanos : nanos, form };
}

function isInteger({ data: { nanos, form } }: Quantity): boolean {
  const whole = nanos / nanosInOne;
  return form === 'whole' && BigInt.asIntN(64, whole) === whole;
}

function adding(sign: bigint): (left: Quantity, right: Quantity | bigint) => Quantity {
  return ({ data: left }, operand) => {
    const right: Amount =
      typeof operand === 'bigint' ? { nanos: operand * nanosInOne, form: 'whole' } : operand.data;
    const counted = [left, right].filter(({ nanos, form }) => nanos !== 0n || form === 'big');
    const form = (['big', 'fraction'] as const).find((one) =>
      counted.some((each) => each.form === one),
    );
    return boxed({ nanos: left.nanos + sign * right.nanos, form: form ?? 'whole' });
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
  'quantity.asApproximateFloat()': ({ data }: Quantity) => Number(`${data.nanos}e-9`),
  'quantity.add(quantity)': adding(1n),
  'quantity.add(int)': adding(1n),
  'quantity.sub(quantity)': adding(-1n),
  'quantity.sub(int)': adding(-1n),
  ...comparisons<Amount>('quantity', (left, right) => order(left.nanos, right.nanos)),
};
