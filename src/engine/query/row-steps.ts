// The steps that look at one row at a time.
import type { NestedType } from "../../base/data-type.ts";
import { Layout } from "../../columns/kernels/layout.ts";
import { FRAME_ROWS, type Frame } from "../../columns/vectors/frame.ts";
import { itemsOf, itemType } from "../../columns/vectors/nested.ts";
import type { Vector } from "../../columns/vectors/vector.ts";
import { type Indexes, Workspace } from "../../columns/vectors/workspace.ts";
import { plus } from "../../expr/arithmetic.ts";
import type { ColumnRef, Expr } from "../../expr/expression.ts";
import { evaluate, test } from "../evaluate/evaluate.ts";
import { pickItems } from "../evaluate/nested.ts";
import { idsOf } from "./frames.ts";
import type { Definition, Operator, OperatorContext, Unnesting } from "./pipeline.ts";

/** The rows that pass, or nothing if that is all of them. Each condition sees only the rows that passed those before it. */
export function passing(conditions: readonly Expr[], frame: Frame): Indexes | undefined {
  let [rows, rest]: [Indexes | undefined, Frame] = [undefined, frame];
  for (const condition of conditions) {
    const kept = frame.space.where(test(condition, rest), rest.rows);
    if (kept.count === rest.rows) continue;
    rows = rows ? frame.space.within(rows, kept) : kept;
    if (rows.count === 0) break;
    rest = frame.select(rows);
  }
  return rows;
}

export function filtering(conditions: readonly Expr[], { next }: OperatorContext): Operator {
  return {
    *push(frame) {
      const rows = passing(conditions, frame);
      if (rows?.count !== 0) yield* next(rows ? frame.select(rows) : frame);
    },
  };
}

export function projecting(columns: readonly Definition[], { next }: OperatorContext): Operator {
  const ids = columns.map(({ column }) => column.id);
  return {
    push: (frame) =>
      next(
        frame.with(
          ids,
          columns.map(({ value }) => evaluate(value, frame)),
        ),
      ),
  };
}

export function expanding(
  outputs: readonly ColumnRef[],
  sets: readonly (readonly Expr[])[],
  { heap, next }: OperatorContext,
): Operator {
  const [ids, space] = [idsOf(outputs), new Workspace(heap)];
  return {
    *push(frame) {
      for (const values of sets) {
        const own = frame.with([], [], space);
        yield* next(
          own.with(
            ids,
            values.map((value) => evaluate(value, own)),
          ),
        );
        space.release();
        yield;
      }
    },
  };
}

export function unnesting({ times, lists, ordinal }: Unnesting, { heap, next }: OperatorContext): Operator {
  const [space, place] = [new Workspace(heap), plus(ordinal, 1)];
  return {
    *push(frame) {
      const outer = frame.space;
      const items = lists.map(({ value }) =>
        itemsOf(evaluate(value, frame), itemType(value.type as NestedType), outer),
      );
      const counts = times
        ? evaluate(times, frame)
        : longestOf(
            items.map(({ offsets }) => offsets),
            frame,
          );
      for (const cursor = outer.filled(16, 0); heap.uint32(cursor) < frame.rows; space.release()) {
        const [at, ordinals] = [space.take(FRAME_ROWS * 4), space.blank(Layout.Long, FRAME_ROWS)];
        const count = space.kernels.repeatRows(
          counts.data,
          counts.valid,
          frame.rows,
          cursor,
          FRAME_ROWS,
          at,
          ordinals.data,
        );
        if (count === 0) continue;
        const repeated = frame.select({ at, count }, space).with([ordinal.id], [{ ...ordinals, count }]);
        const values = items.map((list) => pickItems(list, at, evaluate(place, repeated), space));
        yield* next(
          repeated.with(
            lists.map(({ column }) => column.id),
            values,
          ),
        );
        yield;
      }
    },
  };
}

function longestOf(offsets: readonly number[], { rows, space }: Frame): Vector {
  const at = space.filled(rows * 4, 0);
  const longest = space.integers(at, rows);
  for (const ends of offsets.map((address) => space.integers(address, rows + 1)))
    for (let row = 0; row < rows; row++) longest[row] = Math.max(longest[row]!, ends[row + 1]! - ends[row]!);
  return space.longs(at, rows);
}
