import { parseFraction } from "./decimal.ts";

const SPECIAL = /^[+-]?(nan|inf|infinity)$/i;

/** The float of this width that is nearest to a decimal number, or NaN or an infinity by name. */
export function parseFloatOf(text: string, bytes: number): number | undefined {
  if (SPECIAL.test(text)) return /nan/i.test(text) ? Number.NaN : (text[0] === "-" ? -1 : 1) * Infinity;
  const exact = parseFraction(text);
  if (!exact) return undefined;
  const double = Number(text);
  if (bytes !== 4) return double;
  // Rounding twice goes wrong only when the double lies exactly between two floats.
  const near = Math.fround(double);
  const far = double + (double - near);
  if (near === double || !Number.isFinite(far) || Math.fround(far) !== far) return near;
  const excess = (exact.numerator << 200n) - BigInt(double * 2 ** 200) * exact.denominator;
  if (excess === 0n) return near;
  return excess > 0n ? Math.max(near, far) : Math.min(near, far);
}

/** The shortest text that reads back as the same float of this width. */
export function formatFloat(value: number, bytes: number): string {
  if (value === 0) return Object.is(value, -0) ? "-0.0" : "0";
  for (let digits = 6; bytes === 4 && digits <= 9; digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (Math.fround(shorter) === value) return String(shorter);
  }
  return String(value);
}

export function halfToNumber(bits: number): number {
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  const sign = bits & 0x8000 ? -1 : 1;
  if (exponent === 31) return fraction ? Number.NaN : sign * Infinity;
  return sign * (exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24);
}

/** The bits of a number that came from `halfToNumber`. */
export function numberToHalf(value: number): number {
  const size = Math.abs(value);
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
  if (!Number.isFinite(size)) return sign | (size === Infinity ? 0x7c00 : 0x7e00);
  const exponent = Math.max(-14, Math.floor(Math.log2(size)));
  return sign | (((exponent + 14) << 10) + size * 2 ** (10 - exponent));
}
