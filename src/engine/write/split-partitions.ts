import type { Scalar } from "../../base/scalar.ts";
import { type Batch, isValid } from "../../columns/column.ts";
import { withArena } from "../../columns/kernels/instances.ts";
import { createKeySet, encodeKeys, numberKeys } from "../../columns/key-set.ts";
import { columnAt } from "../../columns/project-batch.ts";
import { valueReader } from "../../columns/read-value.ts";
import { dataSizeOf } from "../../columns/values.ts";
import type { DataLayout, Partition } from "./data-layout.ts";

/** The rows of each partition in a batch, in their order. `indexes` is absent if that is all of them. */
export function splitPartitions(
  { fields, partitionBy }: DataLayout,
  batch: Batch,
): { partition: Partition; indexes?: Uint32Array }[] {
  if (partitionBy.length === 0) return [{ partition: [] }];
  const { rows } = batch;
  const keys = partitionBy.map(({ source, type, transform }) => {
    const { column, parents } = columnAt(fields, batch, source);
    return { type, column: transform(column), parents };
  });
  const groups = withArena((arena) => {
    const encoded = encodeKeys(keys, rows, arena);
    return numberKeys(createKeySet(arena, rows, dataSizeOf(encoded, arena)), encoded, arena, 0);
  });
  const readers = keys.map(({ type, column }) => valueReader(type, column));
  const partitionOf = (row: number): Partition =>
    keys.map(({ parents }, at) => {
      const value = parents.every((parent) => isValid(parent, row)) ? (readers[at]!(row) as Scalar | null) : null;
      // A partition outlives the batch that it was first met in.
      return value instanceof Uint8Array ? value.slice() : value;
    });

  // A counting sort. Groups are numbered in order of first appearance.
  const sizes: number[] = [];
  for (let row = 0; row < rows; row++) sizes[groups[row]!] = (sizes[groups[row]!] ?? 0) + 1;
  if (sizes.length === 1) return [{ partition: partitionOf(0) }];
  const ends = new Uint32Array(sizes.length);
  for (let group = 1; group < sizes.length; group++) ends[group] = ends[group - 1]! + sizes[group - 1]!;
  const order = new Uint32Array(rows);
  for (let row = 0; row < rows; row++) order[ends[groups[row]!]!++] = row;
  return sizes.map((size, group) => {
    const indexes = order.subarray(ends[group]! - size, ends[group]);
    return { partition: partitionOf(indexes[0]!), indexes };
  });
}
