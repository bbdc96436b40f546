import type { Steps } from "../../base/pause.ts";
import { FRAME_ROWS, Frame } from "../../columns/vectors/frame.ts";
import { layoutOf } from "../../columns/vectors/vector.ts";
import { Workspace } from "../../columns/vectors/workspace.ts";
import { evaluate } from "../evaluate/evaluate.ts";
import type { JoinTable } from "./join-table.ts";
import type { Operator, OperatorContext, Probing } from "./pipeline.ts";
import { passing } from "./row-steps.ts";

/** Every kind of join is this step, with some of its outputs switched on. */
export function probing(step: Probing, table: JoinTable, { heap, next }: OperatorContext): Operator {
  const { keys, conditions, givesPairs, givesUnmatched, mark, marksBuild } = step;
  const built = new Map(step.build.columns.map(({ id, type }) => [id, layoutOf(type)]));
  const space = new Workspace(heap);

  /** `matched` is 0, or a byte for each row, which is set if the row has a partner. */
  function* pair(frame: Frame, numbers: number, matched: number): Steps<void> {
    for (const cursor = frame.space.filled(8, 0); heap.uint32(cursor) < frame.rows; space.release()) {
      let [own, others] = table.pairs(numbers, frame.rows, cursor, FRAME_ROWS, space);
      const joined = (): Frame => {
        const left = table.isUnique && own.count === frame.rows ? frame : frame.select(own, space);
        const right = table.held.frame(space).select(others);
        return new Frame(own.count, space, (id) => (built.has(id) ? right : left).column(id));
      };
      const kept = own.count > 0 && conditions.length > 0 ? passing(conditions, joined()) : undefined;
      if (kept) [own, others] = [space.within(own, kept), space.within(others, kept)];
      if (matched) space.kernels.markIndexes(own.at, own.count, matched);
      if (marksBuild) table.markRows(others);
      if (givesPairs && own.count > 0) yield* next(joined());
      yield;
    }
  }

  return {
    *push(frame) {
      const { rows, space: outer } = frame;
      const numbers = table.numbersOf(
        keys.map((key) => evaluate(key, frame)),
        frame,
      );
      const matched = mark || givesUnmatched ? outer.filled(rows, 0) : 0;
      if (givesPairs || conditions.length > 0) yield* pair(frame, numbers, matched);
      else if (marksBuild) table.markNumbers(numbers, rows);
      else outer.kernels.markFound(numbers, rows, matched);
      if (mark) yield* next(frame.with([mark.id], [outer.booleans(matched, rows)]));
      if (!givesUnmatched) return;
      const alone = frame.select(outer.where(matched, rows, 0));
      if (alone.rows > 0)
        yield* next(
          new Frame(alone.rows, outer, (id) =>
            built.has(id) ? outer.constant(built.get(id)!, null, alone.rows) : alone.column(id),
          ),
        );
    },
  };
}
