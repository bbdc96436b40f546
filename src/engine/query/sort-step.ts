import type { Steps } from "../../base/pause.ts";
import { Layout } from "../../columns/kernels/layout.ts";
import { FRAME_ROWS, type Frame } from "../../columns/vectors/frame.ts";
import { orderOfKeys } from "../../columns/vectors/sort-keys.ts";
import { Workspace } from "../../columns/vectors/workspace.ts";
import { LESS } from "../../expr/filter.ts";
import { compareVectors } from "../evaluate/logic.ts";
import { HeldRows, inSlices } from "./frames.ts";
import type { Operator, OperatorContext, Push, StepKind } from "./pipeline.ts";

/** Sorts the rows of one job. With a limit it keeps only the best so far, and turns away what cannot beat the last of those. */
export function sorting(
  { key, columns, limit }: StepKind & { kind: "sort" },
  { heap, allowance, next }: OperatorContext,
): Operator {
  let held = new HeldRows(columns, heap);
  let cutoff: Uint8Array | undefined;

  /** Gives the first rows in order, and starts afresh. */
  function* drain(push: Push): Steps<void> {
    const [sorted, space] = [held, new Workspace(heap)];
    held = new HeldRows(columns, heap);
    const all = sorted.frame(space);
    const { at, count } = yield* orderOfKeys(all.column(key.id), space);
    if (limit && count >= limit)
      cutoff = space.valueAt(all.column(key.id), heap.uint32(at + (limit - 1) * 4)) as Uint8Array;
    yield* inSlices(Math.min(count, limit ?? count), heap, (start, end, own) =>
      push(all.select({ at: at + start * 4, count: end - start }, own)),
    );
    space.release();
    sorted.close();
  }

  function* keep(frame: Frame): Steps<void> {
    held.add(frame);
    yield;
  }

  return {
    *push(frame) {
      const { rows, space } = frame;
      held.add(
        cutoff
          ? frame.filter(compareVectors(LESS, frame.column(key.id), space.constant(Layout.View, cutoff, rows), space))
          : frame,
      );
      if (limit === undefined) return;
      if (held.rows >= Math.max(limit * 2, FRAME_ROWS / 2)) yield* drain(keep);
      if (held.bytes > allowance.step) yield* drain(next);
    },
    *end() {
      if (held.rows > 0) yield* drain(next);
      held.close();
    },
  };
}
