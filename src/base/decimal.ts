/** An exact number, with a positive denominator. */
export interface Fraction {
  readonly numerator: bigint;
  readonly denominator: bigint;
}

const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;
/** No type reaches this far, so a larger exponent compares the same and need not be expanded. */
const EXPONENT_CUTOFF = 400;

export function parseFraction(text: string): Fraction | undefined {
  const match = NUMBER.exec(text);
  if (!match) return undefined;
  const [, sign, whole, decimals = "", power = "0"] = match;
  const numerator = BigInt(`${sign}0${whole}${decimals}`);
  const reach = EXPONENT_CUTOFF + text.length;
  const exponent = Math.max(-reach, Math.min(reach, Number(power) - decimals.length));
  return scaleFraction({ numerator, denominator: 1n }, exponent);
}

/** Multiplies by ten to the power of `exponent`. */
export function scaleFraction({ numerator, denominator }: Fraction, exponent: number): Fraction {
  const factor = 10n ** BigInt(Math.abs(exponent));
  return exponent < 0
    ? { numerator, denominator: denominator * factor }
    : { numerator: numerator * factor, denominator };
}

export function formatDecimal(unscaled: bigint | number, scale: number): string {
  if (scale <= 0) return unscaled ? `${unscaled}${"0".repeat(-scale)}` : "0";
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, "0");
  return `${unscaled < 0 ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}
