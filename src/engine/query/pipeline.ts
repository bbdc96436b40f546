// What one stage of a query does to its rows, as plain data that is sent to every worker. A job runs all the steps on a
// share of the input, in the heap that the rows were decoded in. Only what reaches the sink leaves the thread.
import type { Steps } from "../../base/pause.ts";
import type { Batch } from "../../columns/column.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import type { Chunk } from "../../columns/vectors/chunk.ts";
import type { Frame } from "../../columns/vectors/frame.ts";
import type { ColumnRef, Expr } from "../../expr/expression.ts";

export interface Definition {
  readonly column: ColumnRef;
  readonly value: Expr;
}

/**
 * Every aggregate function is made of these. Each skips the rows whose first argument is null, and its outputs are its
 * whole state, so partial results are joined by running it again on them.
 *
 * - `count` counts rows, and `total` adds such counts up.
 * - `min`, `max` and `first` choose a row, and give all its arguments.
 * - `moments` takes and gives a mean, a count and a sum of squared deviations.
 * - `concat` joins bytes, and so also lists.
 */
export interface Aggregate {
  readonly op: "count" | "total" | "sum" | "min" | "max" | "first" | "moments" | "concat";
  readonly args: readonly Expr[];
  readonly outputs: readonly ColumnRef[];
}

/** The aggregate that joins partial results of this one. */
export function merging({ op, outputs }: Aggregate): Aggregate {
  return { op: op === "count" ? "total" : op, args: outputs, outputs };
}

/** One end of a window's frame. */
export type FrameEdge =
  | { readonly by: "partition" }
  /** So many rows, or groups of peers, after the row's own. */
  | { readonly by: "rows" | "groups"; readonly distance: number }
  /** The place of another sort key. */
  | { readonly by: "key"; readonly key: ColumnRef };

export type WindowFrame = readonly [start: FrameEdge, end: FrameEdge];

export type WindowFunction = { readonly outputs: readonly ColumnRef[] } & (
  | { readonly op: "row_number" | "rank" | "dense_rank" | "percent_rank" | "cume_dist" }
  | { readonly op: "ntile"; readonly count: number }
  /** The value of the frame's row `place`, from 1 or from the end, and whether there is one. */
  | {
      readonly op: "nth";
      readonly value: ColumnRef;
      readonly place: number;
      readonly ignoreNulls: boolean;
      readonly frame: WindowFrame;
    }
  | { readonly op: "aggregate"; readonly aggregate: Aggregate; readonly frame: WindowFrame }
);

export interface Windowing {
  /** Bytes that are equal within a partition, and bytes that start with those and give the order. */
  readonly partition: ColumnRef;
  readonly order: ColumnRef;
  readonly functions: readonly WindowFunction[];
}

export interface Unnesting {
  /** Each row is repeated so often, or without this as often as the longest of its lists has items. */
  readonly times?: Expr | undefined;
  /** A list, and the column of its items. */
  readonly lists: readonly Definition[];
  /** Counts the repetitions from 0. */
  readonly ordinal: ColumnRef;
}

/** The side of a join that every worker holds whole. */
export interface BuildSide {
  readonly id: number;
  readonly columns: readonly ColumnRef[];
  /** Among `columns`. For each of them, `nullsMatch` tells whether null equals null. */
  readonly keys: readonly ColumnRef[];
  readonly nullsMatch: readonly boolean[];
  readonly rows: number;
  readonly chunks: number;
}

export interface Probing {
  readonly build: BuildSide;
  readonly keys: readonly Expr[];
  /** What a pair must pass besides. */
  readonly conditions: readonly Expr[];
  readonly givesPairs: boolean;
  /** Gives each row without a partner, with nulls for the other side. */
  readonly givesUnmatched: boolean;
  /** Gives every row once, and in this column whether it has a partner. */
  readonly mark?: ColumnRef | undefined;
  /** Reports which rows of the build side have found one. */
  readonly marksBuild: boolean;
}

/** A step adds to the columns that it gets, except for those that hold rows back: they give only the ones that they name. */
export type StepKind =
  | { readonly kind: "filter"; readonly conditions: readonly Expr[] }
  | { readonly kind: "project"; readonly columns: readonly Definition[] }
  /** Gives each row once for each set of values. */
  | { readonly kind: "expand"; readonly outputs: readonly ColumnRef[]; readonly sets: readonly (readonly Expr[])[] }
  | ({ readonly kind: "unnest" } & Unnesting)
  | ({ readonly kind: "probe" } & Probing)
  /** Unless it `isFinal`, it may give a group several times. */
  | {
      readonly kind: "aggregate";
      readonly groups: readonly Definition[];
      readonly aggregates: readonly Aggregate[];
      readonly isFinal: boolean;
    }
  /** `key` is among the columns. With a `limit`, it may leave out any row that so many others come before. */
  | {
      readonly kind: "sort";
      readonly key: ColumnRef;
      readonly columns: readonly ColumnRef[];
      readonly limit?: number | undefined;
    }
  | ({ readonly kind: "window"; readonly columns: readonly ColumnRef[] } & Windowing);

export type Step = StepKind & {
  /** The part of the plan that its time counts toward, and with `isLast` its rows too. */
  readonly node: number;
  readonly isLast?: boolean | undefined;
};

/** How rows are dealt out among the parts of an exchange. */
export type Split =
  /** Unless it is `exact`, a few rows may stay together, in the part -1. */
  | {
      readonly by: "hash";
      readonly keys: readonly Expr[];
      readonly parts: number;
      readonly seed: number;
      readonly exact: boolean;
    }
  /** The rows below the first bound, those equal to it, those between it and the next, and so on. */
  | { readonly by: "range"; readonly key: ColumnRef; readonly bounds: readonly Uint8Array[] };

export type Sink =
  /** With `sampled`, each chunk tells some values of that column. With `limit`, a chunk is passed on as soon as it has so many rows. */
  | {
      readonly kind: "chunks";
      readonly columns: readonly ColumnRef[];
      readonly split?: Split | undefined;
      readonly sampled?: ColumnRef | undefined;
      readonly limit?: number | undefined;
    }
  | { readonly kind: "batches"; readonly columns: readonly ColumnRef[]; readonly batchRows: number };

export type ChunkOutput = {
  readonly chunk: Chunk;
  readonly part: number;
  readonly samples?: readonly Uint8Array[] | undefined;
};
export type Output = ChunkOutput | { readonly batch: Batch };

/** In bytes, all worked out from the query's memory. */
export interface Allowance {
  /** What a step may hold back before it passes rows on, and what a job that holds all its input is given. */
  readonly step: number;
  readonly chunk: number;
  /** A job that has made so much hands it over before it goes on. */
  readonly output: number;
}

export interface Pipeline {
  readonly columns: readonly ColumnRef[];
  readonly steps: readonly Step[];
  readonly sink: Sink;
  readonly allowance: Allowance;
  readonly isTimed: boolean;
}

/** A frame is good only until its push ends. Work may be paused wherever it yields. */
export type Push = (frame: Frame) => Steps<void>;

/** A step at work in one job. */
export interface Operator {
  readonly push: Push;
  /** Passes on what it has held back, and frees it. */
  end?(): Steps<void>;
}

export interface OperatorContext {
  readonly heap: Heap;
  readonly allowance: Allowance;
  readonly next: Push;
}
