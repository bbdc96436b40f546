// UNNEST and the series, which make rows of each row that they are given.
import { INTERVAL, LONG, type NestedType, typeName } from "../../base/data-type.ts";
import { Arithmetic } from "../../columns/kernels/layout.ts";
import { itemType } from "../../columns/vectors/nested.ts";
import type { Definition } from "../../engine/query/pipeline.ts";
import { arithmetic, calculate, microsOf, minus, partsOf, plus, times, timestampLike } from "../../expr/arithmetic.ts";
import { coerce } from "../../expr/coerce.ts";
import { compare } from "../../expr/comparison.ts";
import { BindError, type ColumnRef, constant, type Expr, fail, long, when } from "../../expr/expression.ts";
import { EQUAL, GREATER, LESS } from "../../expr/filter.ts";
import { MICROS } from "../../expr/interval.ts";
import { suggestion } from "../../expr/suggest.ts";
import { isInstant } from "../../expr/types.ts";
import { filter, newColumn, type Plan, project } from "../plan/plan.ts";

const SHORTEST_MONTH = 28;

/** The column of a list's items, or of a map's entries. */
export function itemsOfList(list: Expr): Definition {
  const value =
    list.type.kind === "null"
      ? constant({ kind: "list", children: [{ key: 0, name: "element", type: list.type, nullable: true }] }, null)
      : list;
  if (value.type.kind !== "list" && value.type.kind !== "map")
    throw new BindError(`UNNEST takes a list or a map, not a ${typeName(value.type)}`);
  return { column: newColumn("unnest", itemType(value.type as NestedType)), value };
}

function series(
  name: string,
  args: readonly Expr[],
  input: Plan,
  ordinal: ColumnRef,
): { plan: Plan; columns: ColumnRef[] } {
  if (args.length > 3) throw new BindError(`${name} takes a start, an end and a step`);
  const [first, last, by] = args.length === 1 ? [long(0), args[0]!] : args;
  const time = [first!, last!].find(({ type }) => isInstant(type));
  if (time && !by) throw new BindError("a series of times needs an interval as its step");
  const [start, stop] = [first!, last!].map((end) =>
    time ? coerce(end, timestampLike(time.type), isInstant) : coerce(end, LONG),
  ) as [Expr, Expr];
  const step = time ? coerce(by!, INTERVAL) : coerce(by ?? long(1), LONG);
  // Months differ in length, so a series of them starts as too many, and those past the end are dropped.
  const [months, days, micros] = time ? partsOf(step) : [];
  const least = time ? plus(times(plus(times(months!, SHORTEST_MONTH), days!), MICROS.day), micros!) : step;
  const distance = time ? minus(microsOf(stop), microsOf(start)) : minus(stop, start);
  const count = when(
    compare(EQUAL, least, long(0)),
    fail(LONG, "the step of a series cannot be zero"),
    plus(calculate(Arithmetic.FloorDivide, distance, least), 1),
  );
  const column = newColumn(name, start.type);
  const rows = project({ kind: "unnest", inputs: [input], times: count, lists: [], ordinal }, [
    { column, value: arithmetic("+", start, arithmetic("*", step, ordinal)) },
  ]);
  const ends = name === "range" ? 0 : EQUAL;
  const isWithin = when(
    compare(GREATER, least, long(0)),
    compare(LESS | ends, column, stop),
    compare(GREATER | ends, column, stop),
  );
  return { plan: time || !ends ? filter(rows, [isWithin]) : rows, columns: [column] };
}

export function applyTableFunction(
  name: string,
  args: readonly Expr[],
  input: Plan,
  ordinality: boolean,
): { plan: Plan; columns: ColumnRef[] } {
  const known = ["unnest", "generate_series", "range"];
  if (!known.includes(name))
    throw new BindError(
      `unknown table function ${name}${suggestion(name, [...known, "read"]) || "; a file or a table is named by read('…')"}`,
    );
  const [ordinal, lists] = [newColumn("ordinal", LONG), name === "unnest" ? args.map(itemsOfList) : []];
  const { plan, columns } =
    name === "unnest"
      ? {
          plan: { kind: "unnest", inputs: [input], lists, ordinal } as const,
          columns: lists.map(({ column }) => column),
        }
      : series(name, args, input, ordinal);
  const number = { column: newColumn("ordinality", LONG), value: plus(ordinal, 1) };
  return ordinality ? { plan: project(plan, [number]), columns: [...columns, number.column] } : { plan, columns };
}
