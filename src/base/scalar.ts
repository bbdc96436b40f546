import { compareBytes, toHex } from "./bytes.ts";

/**
 * One exact value, held as its type's family says: a bigint for booleans (0 or 1), integers, unscaled decimals, days
 * and ticks; a number for floats; bytes for strings and the rest.
 */
export type Scalar = bigint | number | Uint8Array;

/** A struct is an array of its fields, a list of its elements, and a map of `[key, value]` pairs. */
export type Value = Scalar | null | readonly Value[];

/** Orders two scalars of one type as filters do: NaN is last and equals itself, and -0 equals 0. */
export function compareScalars(left: Scalar, right: Scalar): number {
  if (typeof left === "object") return compareBytes(left, right as Uint8Array);
  if (left < (right as number)) return -1;
  if (left > (right as number)) return 1;
  return Number(Number.isNaN(left)) - Number(Number.isNaN(right));
}

export function floorDivide(dividend: bigint, divisor: bigint): bigint {
  const quotient = dividend / divisor;
  return dividend % divisor < 0n ? quotient - 1n : quotient;
}

export function leastOf(values: readonly bigint[], ceiling: bigint): bigint {
  let least = ceiling;
  for (const value of values) if (value < least) least = value;
  return least;
}

/** The least and greatest integers of a width. */
export function integerRange(bytes: number, signed: boolean): [bigint, bigint] {
  const size = 1n << BigInt(bytes * 8);
  return signed ? [-size / 2n, size / 2n - 1n] : [0n, size - 1n];
}

function keyText(value: unknown): string {
  if (value instanceof Uint8Array) return `x${toHex(value)}`;
  return typeof value === "string" ? JSON.stringify(value) : Object.is(value, -0) ? "-0" : String(value ?? null);
}

/** Text that is equal exactly where the values are. Unlike in a filter, the two zeros differ. */
export function tupleKey(values: readonly unknown[]): string {
  return values.map(keyText).join();
}
