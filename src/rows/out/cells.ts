// Values for the rows of a listing.
import { encodeUtf8 } from "../../base/bytes.ts";
import type { Value } from "../../base/scalar.ts";

export function textCell(text: string | null | undefined): Value {
  return typeof text === "string" ? encodeUtf8(text) : null;
}

export function integerCell(value: number | bigint | boolean | undefined): Value {
  return value === undefined ? null : BigInt(value);
}

/** For a column of microseconds. */
export function millisecondsCell(milliseconds: number | undefined): Value {
  return milliseconds === undefined ? null : BigInt(Math.floor(milliseconds)) * 1000n;
}

export function textMapCell(entries: Iterable<readonly [string, string | null]>): Value {
  return Array.from(entries, (entry) => entry.map(textCell));
}
