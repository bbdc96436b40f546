// Orders rows along a Hilbert curve through several columns, so that each file and row group covers a small range of every
// one. A column is first cut into ranges with equally many rows, judged from a sample, so that skew does not matter.

import { INT } from "../../base/data-type.ts";
import type { Field, FieldPath } from "../../base/field.ts";
import type { Scalar } from "../../base/scalar.ts";
import { compareScalars } from "../../base/scalar.ts";
import type { Batch, Column } from "../../columns/column.ts";
import { isValid } from "../../columns/column.ts";
import { columnAt } from "../../columns/project-batch.ts";
import { scalarReader } from "../../columns/read-value.ts";
import type { FileOrder } from "../../engine/write/data-layout.ts";

export const MOST_CLUSTER_COLUMNS = 8;
const KEY_BITS = 30;
const MOST_COLUMN_BITS = 12;
const SAMPLE_ROWS = 2 ** 15;

/** The place on the curve of a point whose coordinates have so many bits, by Skilling's method. It overwrites the point. */
export function hilbertIndex(point: Int32Array, bits: number): number {
  const last = point.length - 1;
  for (let bit = 1 << (bits - 1); bit > 1; bit >>= 1)
    for (let axis = 0; axis <= last; axis++) {
      const swap = point[axis]! & bit ? 0 : (point[0]! ^ point[axis]!) & (bit - 1);
      point[0]! ^= point[axis]! & bit ? bit - 1 : swap;
      point[axis]! ^= swap;
    }
  // The coordinates' bits, dealt out in turn, are now the Gray code of the place.
  let index = 0;
  for (let shift = bits - 1; shift >= 0; shift--)
    for (let axis = 0; axis <= last; axis++) index = (index << 1) | ((index ^ (point[axis]! >> shift)) & 1);
  return index;
}

function readerOf(fields: readonly Field[], batch: Batch, path: FieldPath): (row: number) => Scalar | null {
  const { type, column, parents } = columnAt(fields, batch, path);
  const [read, nullable] = [scalarReader(type, column), [column, ...parents].filter(({ nullCount }) => nullCount > 0)];
  return nullable.length === 0 ? read : (row) => (nullable.every((level) => isValid(level, row)) ? read(row) : null);
}

/** Gives a value its range, from 0 to below `ranges`. Few distinct values are spread over all of them. */
function ranking(sample: Scalar[], ranges: number): (value: Scalar | null) => number {
  sample.sort(compareScalars);
  const bounds = Array.from(
    { length: Math.min(ranges, sample.length) },
    (_, at) => sample[Math.floor((at * sample.length) / Math.min(ranges, sample.length))]!,
  );
  return (value) => {
    if (value === null) return ranges - 1;
    let [low, high] = [0, bounds.length - 1];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (compareScalars(bounds[middle]!, value) < 0) low = middle + 1;
      else high = middle;
    }
    return Math.floor((low * ranges) / (bounds.length || 1));
  };
}

/** `read` gives the rows that are to be ordered, about `rows` of them, with the fields that it is asked for. */
export async function hilbertOrder(
  fields: readonly Field[],
  paths: readonly FieldPath[],
  rows: number,
  read: (fields: readonly Field[]) => AsyncIterable<Batch>,
): Promise<FileOrder> {
  if (paths.length === 1) return { keys: [{ path: paths[0]!, descending: false, nullsFirst: false }] };
  const [wanted, samples] = [[...new Set(paths.map(([top]) => top!))], paths.map((): Scalar[] => [])];
  // Uneven steps, since evenly spaced rows may all have one value.
  const stride = Math.max(1, rows / SAMPLE_ROWS);
  let [row, taken] = [0, 0];
  for await (const batch of read(wanted)) {
    const readers = paths.map((path) => readerOf(wanted, batch, path));
    for (; row < batch.rows; row += Math.max(1, Math.round(2 * stride * ((++taken * Math.SQRT2) % 1))))
      for (const [at, value] of readers.map((one) => one(row)).entries())
        if (value !== null) samples[at]!.push(value instanceof Uint8Array ? value.slice(0, 64) : value);
    row -= batch.rows;
  }
  const bits = Math.min(MOST_COLUMN_BITS, Math.floor(KEY_BITS / paths.length));
  const ranks = samples.map((sample) => ranking(sample, 2 ** bits));
  const of = (batch: Batch): Column => {
    const [readers, point, keys] = [
      paths.map((path) => readerOf(fields, batch, path)),
      new Int32Array(paths.length),
      new Int32Array(batch.rows),
    ];
    for (let at = 0; at < batch.rows; at++) {
      for (let axis = 0; axis < point.length; axis++) point[axis] = ranks[axis]!(readers[axis]!(at));
      keys[at] = hilbertIndex(point, bits);
    }
    return { length: batch.rows, nullCount: 0, values: new Uint8Array(keys.buffer) };
  };
  return { keys: [{ type: INT, of, descending: false, nullsFirst: false }] };
}
