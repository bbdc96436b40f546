import { Layout } from "../../columns/kernels/layout.ts";
import { orderOfKeys } from "../../columns/vectors/sort-keys.ts";
import type { Vector } from "../../columns/vectors/vector.ts";
import { Workspace } from "../../columns/vectors/workspace.ts";
import { HeldRows, idsOf, inSlices } from "./frames.ts";
import type { Operator, OperatorContext, StepKind, WindowFunction } from "./pipeline.ts";
import { aggregateFrames } from "./window-aggregate.ts";
import { SortedRows } from "./window-frames.ts";

type Ranking = Exclude<WindowFunction, { op: "nth" | "aggregate" }>;

/** The first buckets take one row more where the rows do not divide evenly. */
function bucketOf(place: number, size: number, buckets: number): number {
  const [small, extra] = [Math.floor(size / buckets), size % buckets];
  const inLarge = extra * (small + 1);
  return place < inLarge ? Math.floor(place / (small + 1)) : extra + Math.floor((place - inLarge) / small);
}

function rank(ranking: Ranking, { frame, partitions, peers }: SortedRows): Vector {
  const [{ rows, space }, { op }] = [frame, ranking];
  const isShare = op === "percent_rank" || op === "cume_dist";
  const result = space.blank(Layout.Double, rows);
  const values = isShare
    ? new Float64Array(space.heap.bytes.buffer, result.data, rows)
    : space.integers(result.data, rows);
  for (let row = 0; row < rows; row++) {
    const first = partitions.starts[partitions.of[row]!]!;
    const size = partitions.starts[partitions.of[row]! + 1]! - first;
    const peer = peers.of[row]!;
    if (op === "row_number") values[row] = row - first + 1;
    else if (op === "rank") values[row] = peers.starts[peer]! - first + 1;
    else if (op === "dense_rank") values[row] = peer - peers.of[first]! + 1;
    else if (op === "percent_rank") values[row] = (peers.starts[peer]! - first) / Math.max(1, size - 1);
    else if (op === "cume_dist") values[row] = (peers.starts[peer + 1]! - first) / size;
    else if (ranking.op === "ntile") values[row] = bucketOf(row - first, size, ranking.count) + 1;
  }
  return isShare ? result : space.longs(result.data, rows);
}

function nth(
  { value, place, ignoreNulls, frame: edges }: WindowFunction & { op: "nth" },
  sorted: SortedRows,
): Vector[] {
  const { rows, space } = sorted.frame;
  const [values, { starts, ends }] = [sorted.frame.column(value.id), sorted.spans(edges)];
  const candidates = ignoreNulls && values.valid ? space.where(values.valid, rows) : space.range(0, rows);
  const [at, found] = [space.take(rows * 4), space.take(rows)];
  const [listed, chosen, { bytes }] = [
    space.integers(candidates.at, candidates.count),
    space.integers(at, rows),
    space.heap,
  ];
  // How many candidates come before each row.
  const before = new Int32Array(rows + 1);
  for (let row = 0, count = 0; row < rows; row++) before[row + 1] = listed[count] === row ? ++count : count;
  for (let row = 0; row < rows; row++) {
    const first = before[starts[row]!]!;
    const end = before[ends[row]!]!;
    const index = place > 0 ? first + place - 1 : end + place;
    const exists = index >= first && index < end;
    chosen[row] = exists ? listed[index]! : 0;
    bytes[found + row] = Number(exists);
  }
  const picked = space.gather(values, { at, count: rows });
  return [{ ...picked, valid: space.bothValid(picked.valid, found, rows) }, space.booleans(found, rows)];
}

/** It is given whole partitions, and holds them all. */
export function windowing(step: StepKind & { kind: "window" }, { heap, next }: OperatorContext): Operator {
  const held = new HeldRows(step.columns, heap);
  const ids = step.functions.flatMap(({ outputs }) => idsOf(outputs));
  return {
    *push(frame) {
      held.add(frame);
      yield;
    },
    *end() {
      if (held.rows === 0) return held.close();
      const space = new Workspace(heap);
      const unsorted = held.frame(space);
      const order = yield* orderOfKeys(unsorted.column(step.order.id), space);
      const sorted = new SortedRows(unsorted.select(order), step);
      const [results, owners]: [Vector[], { close(): void }[]] = [[], [held]];
      for (const one of step.functions) {
        yield;
        if (one.op === "nth") results.push(...nth(one, sorted));
        else if (one.op !== "aggregate") results.push(rank(one, sorted));
        else {
          const { vectors, owner } = yield* aggregateFrames(one.aggregate, sorted.frame, sorted.spans(one.frame));
          results.push(...vectors);
          owners.push(owner);
        }
      }
      const computed = sorted.frame.with(ids, results);
      yield* inSlices(held.rows, heap, (start, end, own) => {
        const slice = computed.slice(start, end, own);
        return next(
          unsorted.select({ at: order.at + start * 4, count: end - start }, own).with(
            ids,
            ids.map((id) => slice.column(id)),
          ),
        );
      });
      space.release();
      for (const owner of owners) owner.close();
    },
  };
}
