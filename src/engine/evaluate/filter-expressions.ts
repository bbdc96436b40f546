// Where the filters and new values of scans and writes meet the expression engine. It is loaded only if they need it.
import type { DataType } from "../../base/data-type.ts";
import { runPausing } from "../../base/pause.ts";
import type { Column } from "../../columns/column.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import { withArena } from "../../columns/kernels/instances.ts";
import type { KeyColumn } from "../../columns/key-set.ts";
import { Frame } from "../../columns/vectors/frame.ts";
import { vectorWithin } from "../../columns/vectors/from-column.ts";
import { bitsOf, columnOfVector } from "../../columns/vectors/to-column.ts";
import { Workspace } from "../../columns/vectors/workspace.ts";
import { type Expr, not } from "../../expr/expression.ts";
import { type ExpressionTest, expressionTest, type Filter, rewrite } from "../../expr/filter.ts";
import { evaluate, test } from "./evaluate.ts";
import { simplify } from "./simplify.ts";
import { type Translation, toFilter } from "./to-filter.ts";

/** Those that a filter was parsed with are numbered from 0. */
const FIRST_TEST_ID = 2 ** 29;

/** Gives the column of the field with a key. */
type Columns = (key: number) => KeyColumn;

function frameOf(rows: number, columns: Columns, space: Workspace): Frame {
  return new Frame(rows, space, (key) => vectorWithin(columns(key), space));
}

/** The same filter, in which whatever has turned out to be a plain test, such as `day > current_date - 7`, is one. */
export async function refineFilter(filter: Filter, tests: readonly ExpressionTest[]): Promise<Filter> {
  let id = FIRST_TEST_ID;
  const translation: Translation = {
    keyOf: (column) => column.id,
    nextId: () => id++,
    otherwise: (condition, isNegated) => expressionTest(isNegated ? not(condition) : condition),
  };
  const refined = new Map<ExpressionTest, Filter>();
  for (const one of tests) refined.set(one, (await runPausing(toFilter(simplify(one.condition), translation)))!);
  return rewrite(
    filter,
    (predicate) => predicate,
    (one) => refined.get(one)!,
  );
}

/** Clears the bits of `mask` whose rows do not pass. The other rows are not evaluated, so they can raise no error. */
export function testRows(
  { condition }: ExpressionTest,
  rows: number,
  columns: Columns,
  mask: number,
  { heap }: Arena,
): void {
  const space = new Workspace(heap);
  const at = space.take(rows * 4);
  const alive = { at, count: heap.kernels.selectBits(mask, rows, at) };
  const passed = space.filled(rows, 0);
  space.kernels.scatterValues(test(condition, frameOf(rows, columns, space).select(alive)), 1, at, alive.count, passed);
  heap.kernels.andBits(mask, bitsOf(passed, rows, space), rows);
  space.release();
}

export function computeColumn(value: Expr, type: DataType, rows: number, columns: Columns): Column {
  return withArena(({ heap }) => {
    const space = new Workspace(heap);
    return columnOfVector(type, evaluate(simplify(value), frameOf(rows, columns, space)), space);
  });
}
