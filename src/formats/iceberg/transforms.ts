// Pruning by partition runs each transform backwards: a range of partition values gives statistics of the source column.

import { concatBytes, littleEndianBytes } from "../../base/bytes.ts";
import { INT, type PrimitiveType } from "../../base/data-type.ts";
import { remember } from "../../base/remember.ts";
import { floorDivide, integerRange, type Scalar } from "../../base/scalar.ts";
import { formatScalar } from "../../base/scalar-text.ts";
import { formatDate, formatTimestamp, NANOS_PER_DAY, NANOS_PER_UNIT, toEpochDay } from "../../base/temporal.ts";
import type { ColumnStats } from "../../expr/prune.ts";
import { murmur3 } from "../../files/codecs/murmur3.ts";

export interface Transform {
  readonly resultType: PrimitiveType;
  /** What is known of the source values whose partition values lie from `lower` to `upper`. */
  invert(lower: Scalar, upper: Scalar): ColumnStats;
  show(value: Scalar): string;
}

const NANOS_PER_HOUR = NANOS_PER_DAY / 24n;

/** The fewest bytes of two's complement, most significant first. */
export function minimalBytes(value: bigint): Uint8Array {
  let width = 1;
  while (BigInt.asIntN(width * 8, value) !== value) width++;
  return littleEndianBytes(value, width).reverse();
}

export function bucketOf(value: Scalar, type: PrimitiveType, buckets: number): number {
  let bytes = value as Uint8Array;
  if (typeof value === "bigint") {
    // Nanoseconds hash as microseconds, and every other integer as a long.
    const long = "unit" in type && type.unit === "ns" ? floorDivide(value, 1000n) : value;
    bytes = type.kind === "decimal" ? minimalBytes(value) : littleEndianBytes(long, 8);
  }
  return (murmur3(bytes) & 0x7fffffff) % buckets;
}

function bucket(type: PrimitiveType, buckets: number): Transform | undefined {
  if (type.kind === "float" || type.kind === "boolean") return undefined;
  const [known, knownBytes] = [new Map<Scalar, number>(), new WeakMap<Uint8Array, number>()];
  const invert = (lower: Scalar, upper: Scalar): ColumnStats => ({
    mayContain(value) {
      const hash = (): number => bucketOf(value, type, buckets);
      const found = remember(typeof value === "object" ? knownBytes : known, value as never, hash);
      return found >= (lower as bigint) && found <= (upper as bigint);
    },
  });
  return { resultType: INT, invert, show: String };
}

function truncate(type: PrimitiveType, width: number): Transform | undefined {
  const same = { resultType: type, show: (value: Scalar) => formatScalar(value, type) };
  if (type.kind === "string" || type.kind === "binary") {
    return { ...same, invert: (min, upper) => ({ min, max: afterPrefix(upper as Uint8Array) }) };
  }
  if (type.kind !== "integer" && type.kind !== "decimal") return undefined;
  const step = BigInt(width);
  // Truncating the least integers wraps around to the greatest, for an int even after its column became a long.
  const wrapped = (value: bigint): boolean =>
    [4, 8].some((bytes) => value + step > integerRange(bytes, true)[1] && value <= integerRange(bytes, true)[1]);
  return {
    ...same,
    invert: (min, upper) => (wrapped(upper as bigint) ? {} : { min, max: (upper as bigint) + step - 1n }),
  };
}

/** A bound above every byte string that starts with `prefix`, if there is one. */
function afterPrefix(prefix: Uint8Array): Uint8Array | undefined {
  const last = prefix.findLastIndex((byte) => byte < 255);
  return last < 0 ? undefined : concatBytes([prefix.subarray(0, last), Uint8Array.of(prefix[last]! + 1)]);
}

const PERIODS = new Map<string, { start(period: bigint): bigint; show(period: number): string }>([
  [
    "year",
    {
      start: (years) => BigInt(toEpochDay(1970 + Number(years), 1, 1)) * NANOS_PER_DAY,
      show: (years) => String(1970 + years),
    },
  ],
  [
    "month",
    {
      start: (months) => BigInt(toEpochDay(1970, Number(months) + 1, 1)) * NANOS_PER_DAY,
      show: (months) => formatDate(toEpochDay(1970, months + 1, 1)).slice(0, -3),
    },
  ],
  ["day", { start: (days) => days * NANOS_PER_DAY, show: formatDate }],
  [
    "hour",
    {
      start: (hours) => hours * NANOS_PER_HOUR,
      show: (hours) =>
        formatTimestamp(BigInt(hours) * 3_600_000n, "ms", false)
          .slice(0, -6)
          .replace("T", "-"),
    },
  ],
]);

function temporal(type: PrimitiveType, name: string): Transform | undefined {
  const period = PERIODS.get(name);
  if (!period || (type.kind !== "timestamp" && (type.kind !== "date" || name === "hour"))) return undefined;
  const tick = "unit" in type ? NANOS_PER_UNIT[type.unit] : NANOS_PER_DAY;
  return {
    resultType: INT,
    show: (value) => period.show(Number(value)),
    invert(lower, upper) {
      const [first, last] = [lower as bigint, upper as bigint];
      // Iceberg before 0.11 rounded toward 1970, so an earlier time may lie in the partition after its own.
      return { min: period.start(first <= 0n ? first - 1n : first) / tick, max: period.start(last + 1n) / tick - 1n };
    },
  };
}

/** `undefined` for `void` and for unknown transforms, whose values say nothing. */
export function parseTransform(text: string, source: PrimitiveType): Transform | undefined {
  if (source.kind === "null" || source.kind === "unreadable") return undefined;
  if (text === "identity")
    return { resultType: source, invert: (min, max) => ({ min, max }), show: (value) => formatScalar(value, source) };
  const [, name, argument] = /^(bucket|truncate)\s*\[\s*([1-9]\d{0,9})\s*\]$/.exec(text) ?? [];
  if (name) return (name === "bucket" ? bucket : truncate)(source, Number(argument));
  return temporal(source, text);
}
