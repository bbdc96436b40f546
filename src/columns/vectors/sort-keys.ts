// The order of rows of vectors, by the same normalised keys and the same merge sort as every other order in lakekit.
import type { Steps } from "../../base/pause.ts";
import { runThrough } from "../../base/pause.ts";
import { Layout } from "../kernels/layout.ts";
import { type Direction, FAMILIES, joinSortKeys, NULL_FIRST, NULL_LAST, sortEntries } from "../sort-order.ts";
import { bitsOf, valuesOfViews } from "./to-column.ts";
import { type Vector, WIDTHS } from "./vector.ts";
import type { Indexes, Workspace } from "./workspace.ts";

/** By layout. */
const FAMILY_OF = [FAMILIES.bytes, FAMILIES.integer, FAMILIES.float, FAMILIES.bytes, FAMILIES.integer];

/** For each row, bytes that order as its values do. */
export function sortKeysOf(
  columns: readonly Vector[],
  directions: readonly Direction[],
  count: number,
  space: Workspace,
): Vector {
  const inputs = columns.map((vector) => ({
    values:
      vector.layout === Layout.View
        ? valuesOfViews(vector, space)
        : { data: vector.data, offsets: 0, width: WIDTHS[vector.layout] },
    validity: vector.valid && bitsOf(vector.valid, count, space),
    family: FAMILY_OF[vector.layout]!,
  }));
  function* extend(ends: number, target: number): Steps<void> {
    for (const [at, { values, validity, family }] of inputs.entries()) {
      const { descending, nullsFirst } = directions[at]!;
      const how = [family, nullsFirst ? NULL_FIRST : NULL_LAST, descending] as const;
      space.heap.kernels.extendSortKeys(
        values.data,
        values.offsets,
        values.width,
        validity,
        count,
        ...how,
        ends,
        target,
      );
      yield;
    }
  }
  const { data, offsets } = runThrough(joinSortKeys(count, extend, space));
  const views = space.blank(Layout.View, count);
  space.kernels.makeViews(data, offsets, 0, count, views.data);
  return views;
}

/** The rows in the order of their keys. Ties keep their own order. */
export function* orderOfKeys(keys: Vector, space: Workspace): Steps<Indexes> {
  const at = space.take(keys.count * 4);
  const mark = space.mark;
  const entries = yield* sortEntries(valuesOfViews(keys, space), space);
  space.heap.kernels.entryIndexes(entries, keys.count, at);
  space.release(mark);
  return { at, count: keys.count };
}
