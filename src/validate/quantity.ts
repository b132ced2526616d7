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

// A program uses a few quantities over and over, and a look-up costs less than the expression.
const known = new Set<string>();

/** Whether the server reads a text as a Quantity. */
export function isQuantity(text: string): boolean {
  if (known.has(text)) return true;
  if (!quantity.test(text)) return false;
  if (known.size < 256 && text.length <= 12) known.add(text);
  return true;
}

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
