// Partition transforms, forwards and a column at a time.

import { viewOf } from "../../../base/bytes.ts";
import { type PrimitiveType, widthOf } from "../../../base/data-type.ts";
import { LakeError } from "../../../base/lake-error.ts";
import { floorDivide } from "../../../base/scalar.ts";
import { fromEpochDay, NANOS_PER_DAY, NANOS_PER_UNIT } from "../../../base/temporal.ts";
import { type Column, isValid } from "../../../columns/column.ts";
import { scalarReader } from "../../../columns/read-value.ts";
import { murmur3 } from "../../../files/codecs/murmur3.ts";
import { bucketOf } from "../transforms.ts";

function toInts(column: Column, intOf: (row: number) => number): Column {
  const { length, nullCount, validity } = column;
  const ints = new Int32Array(length);
  for (let row = 0; row < length; row++) if (nullCount === 0 || isValid(column, row)) ints[row] = intOf(row);
  return { length, nullCount, validity, values: new Uint8Array(ints.buffer) };
}

function bucket(column: Column, type: PrimitiveType, buckets: number): Column {
  const { offsets, values = new Uint8Array() } = column;
  const width = widthOf(type);
  const fold = (hash: number): number => (hash & 0x7fffffff) % buckets;
  if (offsets) return toInts(column, (row) => fold(murmur3(values, offsets[row], offsets[row + 1])));
  if (type.kind === "decimal" || ("unit" in type && type.unit === "ns")) {
    const read = scalarReader(type, column);
    return toInts(column, (row) => bucketOf(read(row), type, buckets));
  }
  if (width !== 4 || type.kind === "fixed")
    return toInts(column, (row) => fold(murmur3(values, row * width, (row + 1) * width)));
  const [view, long] = [viewOf(values), new Int32Array(2)];
  const bytes = new Uint8Array(long.buffer);
  return toInts(column, (row) => {
    long[0] = view.getInt32(row * 4, true);
    long[1] = long[0] >> 31;
    return fold(murmur3(bytes));
  });
}

/** Where the first `count` characters of the text from `start` to `end` stop. */
export function endOfCharacters(text: Uint8Array, start: number, end: number, count: number): number {
  let at = start;
  for (; at < end; at++) if ((text[at]! & 0xc0) !== 0x80 && count-- === 0) break;
  return at;
}

function truncateBytes(column: Column, isText: boolean, width: number): Column {
  const [from, text] = [column.offsets!, column.values ?? new Uint8Array()];
  const [offsets, values] = [new Int32Array(column.length + 1), new Uint8Array(text.length)];
  let size = 0;
  for (let row = 0; row < column.length; row++) {
    const [start, end] = [from[row]!, from[row + 1]!];
    const stop = isText ? endOfCharacters(text, start, end, width) : Math.min(end, start + width);
    for (let at = start; at < stop; at++) values[size++] = text[at]!;
    offsets[row + 1] = size;
  }
  return { ...column, offsets, values: values.subarray(0, size) };
}

/** The least integers wrap around, as they do in Iceberg's Java library. */
function truncateNumbers(column: Column, type: PrimitiveType, step: bigint): Column {
  const [read, width] = [scalarReader(type, column), widthOf(type)];
  const values = new Uint8Array(column.length * width);
  const view = viewOf(values);
  for (let row = 0; row < column.length; row++) {
    const value = floorDivide(read(row) as bigint, step) * step;
    if (width === 4) view.setInt32(row * 4, Number(value), true);
    else view.setBigInt64(row * width, value, true);
    if (width === 16) view.setBigInt64(row * 16 + 8, value >> 64n, true);
  }
  return { ...column, values };
}

function period(column: Column, type: PrimitiveType, name: string): Column {
  const read = scalarReader(type, column);
  const ticks = "unit" in type ? NANOS_PER_DAY / NANOS_PER_UNIT[type.unit] / (name === "hour" ? 24n : 1n) : 1n;
  return toInts(column, (row) => {
    const count = Number(floorDivide(read(row) as bigint, ticks));
    if (count !== (count | 0))
      throw new LakeError("invalid-input", "a timestamp is too far from 1970 to be partitioned by hour");
    if (name === "hour" || name === "day") return count;
    const [year, month] = fromEpochDay(count);
    return name === "year" ? year - 1970 : (year - 1970) * 12 + month - 1;
  });
}

/** For a transform that suits the type. */
export function transformColumn(transform: string, type: PrimitiveType, column: Column): Column {
  const [name, argument] = transform.split(/\s*[[\]]\s*/) as [string, string?];
  if (name === "identity") return column;
  if (name === "void")
    return toInts(
      { length: column.length, nullCount: column.length, validity: new Uint8Array(Math.ceil(column.length / 8)) },
      () => 0,
    );
  if (name === "bucket") return bucket(column, type, Number(argument));
  if (name !== "truncate") return period(column, type, name);
  return column.offsets
    ? truncateBytes(column, type.kind === "string", Number(argument))
    : truncateNumbers(column, type, BigInt(argument!));
}
