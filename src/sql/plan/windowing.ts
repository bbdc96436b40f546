// A window's node takes only columns, so that all its expressions are worked out before its rows are held.
import { BINARY, isInterval, isNested, LONG } from "../../base/data-type.ts";
import type { Definition, WindowFunction } from "../../engine/query/pipeline.ts";
import { compare, sortKey } from "../../expr/comparison.ts";
import { type Expr, long, relabel } from "../../expr/expression.ts";
import { EQUAL, GREATER, LESS } from "../../expr/filter.ts";
import { filter, newColumn, type Plan, project, type SortKey } from "./plan.ts";

/** Bytes that order rows by partition, and within one by the keys. */
export function windowKey(partitionBy: readonly Expr[], orderBy: readonly SortKey[]): Expr {
  const asBytes = (value: Expr): Expr =>
    isNested(value.type) && !isInterval(value.type) ? relabel(value, BINARY) : value;
  return sortKey([
    ...partitionBy.map((value) => ({ value: asBytes(value), descending: false, nullsFirst: false })),
    ...orderBy,
  ]);
}

/** `inputs` defines the columns that the functions read. */
export function window(
  input: Plan,
  partitionBy: readonly Expr[],
  orderBy: readonly SortKey[],
  inputs: readonly Definition[],
  functions: readonly WindowFunction[],
): Plan {
  const [partition, order] = [newColumn("partition", BINARY), newColumn("order", BINARY)];
  const keys = [
    { column: partition, value: windowKey(partitionBy, []) },
    { column: order, value: windowKey(partitionBy, orderBy) },
  ];
  return { kind: "window", inputs: [project(input, [...keys, ...inputs])], partition, order, functions };
}

/** LIMIT and OFFSET within each partition. */
export function limitEach(
  input: Plan,
  partitionBy: readonly Expr[],
  orderBy: readonly SortKey[],
  offset: number,
  count: number,
): Plan {
  const number = newColumn("row_number", LONG);
  const numbered = window(input, partitionBy, orderBy, [], [{ op: "row_number", outputs: [number] }]);
  return filter(numbered, [
    compare(GREATER, number, long(offset)),
    compare(LESS | EQUAL, number, long(Math.min(offset + count, Number.MAX_SAFE_INTEGER))),
  ]);
}
