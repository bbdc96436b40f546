// An aggregate over every frame, from a segment tree (Leis and others, 2015). Level k holds the state of each run of 2^k
// rows, and a frame is at most two states from each level. States are only ever joined, so no sum is taken apart again,
// and they are joined in the order of their rows.
import type { Steps } from "../../base/pause.ts";
import type { Frame } from "../../columns/vectors/frame.ts";
import { sliceOf, type Vector } from "../../columns/vectors/vector.ts";
import { evaluate } from "../evaluate/evaluate.ts";
import { Accumulator } from "./accumulators.ts";
import { inSlices } from "./frames.ts";
import { type Aggregate, merging } from "./pipeline.ts";
import type { Spans } from "./window-frames.ts";

const SLICE_ROWS = 32_768;

/** Neighbours often have one frame. This keeps each once, in place, and tells each row's. */
function distinctSpans({ starts, ends }: Spans, chosen: Int32Array): Spans {
  let count = 0;
  for (let row = 0; row < starts.length; row++) {
    if (count === 0 || starts[row] !== starts[count - 1] || ends[row] !== ends[count - 1]) {
      starts[count] = starts[row]!;
      ends[count++] = ends[row]!;
    }
    chosen[row] = count - 1;
  }
  return { starts: starts.subarray(0, count), ends: ends.subarray(0, count) };
}

export function* aggregateFrames(
  aggregate: Aggregate,
  frame: Frame,
  all: Spans,
): Steps<{ vectors: Vector[]; owner: Accumulator }> {
  const { rows, space } = frame;
  const { heap } = space;
  const chosen = space.take(rows * 4);
  const { starts, ends } = distinctSpans(all, space.integers(chosen, rows));
  const longest = ends.reduce((most, end, at) => Math.max(most, end - starts[at]!), 0);
  const tree: { accumulator: Accumulator; states: Vector[] }[] = [];
  for (let level = 0; 2 ** level <= longest; level++) {
    const below = tree.at(-1)?.states;
    const accumulator = new Accumulator(below ? merging(aggregate) : aggregate, heap);
    const count = below ? below[0]!.count & ~1 : rows;
    accumulator.grow(below ? count / 2 : count);
    yield* inSlices(
      count,
      heap,
      (start, end, scratch) => {
        const [groups, slice] = [scratch.range(start, end - start), frame.slice(start, end, scratch)];
        const numbers = scratch.integers(groups.at, groups.count);
        for (let at = 0; below && at < numbers.length; at++) numbers[at]! >>= 1;
        accumulator.add(
          groups.at,
          below?.map((state) => sliceOf(state, start, end)) ?? aggregate.args.map((arg) => evaluate(arg, slice)),
          groups.count,
          scratch,
        );
      },
      SLICE_ROWS,
    );
    tree.push({ accumulator, states: accumulator.finish() });
  }

  const owner = new Accumulator(merging(aggregate), heap);
  owner.grow(starts.length);
  const passes = [
    ...[...tree.keys()].map((level) => [level, false] as const),
    ...[...tree.keys()].reverse().map((level) => [level, true] as const),
  ];
  for (const [level, isAtEnd] of passes) {
    yield* inSlices(
      starts.length,
      heap,
      (first, last, scratch) => {
        const [groupsAt, nodesAt] = [scratch.take((last - first) * 4), scratch.take((last - first) * 4)];
        const [groups, nodes] = [scratch.integers(groupsAt, last - first), scratch.integers(nodesAt, last - first)];
        let count = 0;
        for (let span = first; span < last; span++) {
          const low = (starts[span]! + (1 << level) - 1) >> level;
          const high = ends[span]! >> level;
          groups[count] = span;
          nodes[count] = isAtEnd ? high - 1 : low;
          count += low < high ? (isAtEnd ? high : low) & 1 : 0;
        }
        owner.add(
          groupsAt,
          tree[level]!.states.map((state) => scratch.gather(state, { at: nodesAt, count })),
          count,
          scratch,
        );
      },
      SLICE_ROWS,
    );
  }
  for (const { accumulator } of tree) accumulator.close();
  return { vectors: owner.finish().map((vector) => space.gather(vector, { at: chosen, count: rows })), owner };
}
