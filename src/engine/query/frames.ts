// How operators cut rows into frames.
import type { Steps } from "../../base/pause.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import type { Layout } from "../../columns/kernels/layout.ts";
import { FRAME_ROWS, Frame } from "../../columns/vectors/frame.ts";
import { RowStore } from "../../columns/vectors/row-store.ts";
import { layoutOf } from "../../columns/vectors/vector.ts";
import { Workspace } from "../../columns/vectors/workspace.ts";
import type { ColumnRef, Expr } from "../../expr/expression.ts";
import type { Push } from "./pipeline.ts";

export const idsOf = (columns: readonly ColumnRef[]): number[] => columns.map(({ id }) => id);
export const layoutsOf = (values: readonly Expr[]): Layout[] => values.map(({ type }) => layoutOf(type));

/** Calls `use` for each stretch of so many rows, with a workspace that lasts for the call. */
export function* inSlices(
  rows: number,
  heap: Heap,
  use: (start: number, end: number, space: Workspace) => Steps<void> | undefined,
  size = FRAME_ROWS,
): Steps<void> {
  const space = new Workspace(heap);
  for (let start = 0; start < rows; start += size) {
    yield* use(start, Math.min(rows, start + size), space) ?? [];
    space.release();
    yield;
  }
}

export function pushInSlices(frame: Frame, next: Push): Steps<void> {
  return inSlices(frame.rows, frame.space.heap, (start, end, space) => next(frame.slice(start, end, space)));
}

/** Some columns of all the frames that it is given. */
export class HeldRows {
  readonly #columns: readonly ColumnRef[];
  readonly #store: RowStore;

  constructor(columns: readonly ColumnRef[], heap: Heap, likelyRows = 0) {
    this.#columns = columns;
    this.#store = new RowStore(layoutsOf(columns), heap, likelyRows);
  }

  get rows(): number {
    return this.#store.rows;
  }

  get bytes(): number {
    return this.#store.bytes;
  }

  add(frame: Frame): void {
    this.#store.append(
      this.#columns.map(({ id }) => frame.column(id)),
      frame.rows,
    );
  }

  /** It is good until more is added. */
  frame(space: Workspace): Frame {
    return Frame.of(this.rows, space, idsOf(this.#columns), this.#store.vectors);
  }

  close(): void {
    this.#store.close();
  }
}
