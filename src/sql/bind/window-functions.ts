// The functions that only a window has. Every aggregate function can be used over one too.
import { BOOLEAN, DOUBLE, LONG } from "../../base/data-type.ts";
import { simplify } from "../../engine/evaluate/simplify.ts";
import type { WindowFrame, WindowFunction } from "../../engine/query/pipeline.ts";
import { cast, unify } from "../../expr/coerce.ts";
import { BindError, type ColumnRef, type Expr, long, when } from "../../expr/expression.ts";
import type { FunctionRow } from "../../expr/functions/function-row.ts";
import { newColumn } from "../plan/plan.ts";

/** The window that a function is called over. */
export interface Over {
  readonly name: string;
  readonly frame: WindowFrame;
  readonly ignoreNulls: boolean;
  /** A column with the value, among the window's inputs. */
  columnOf(value: Expr): ColumnRef;
  add(one: WindowFunction): readonly ColumnRef[];
}

export type WindowRow = FunctionRow<(args: Expr[], over: Over) => Expr>;

/** A count that is the same for every row. Beyond any partition's size, all are alike. */
export function knownCount(given: Expr, what: string, least = 0): number {
  const count = simplify(given);
  if (count.kind !== "constant" || typeof count.value !== "bigint" || count.value < least)
    throw new BindError(
      `${what} must be a whole number${least > -Infinity ? ` of at least ${least}` : ""}, and the same for every row`,
    );
  return Math.max(-Number.MAX_SAFE_INTEGER, Math.min(Number(count.value), Number.MAX_SAFE_INTEGER));
}

function ranking(
  op: "row_number" | "rank" | "dense_rank" | "percent_rank" | "cume_dist",
  gives: string,
  type = LONG,
): WindowRow {
  return { names: op, takes: "", gives, bind: (_, { add }) => add({ op, outputs: [newColumn(op, type)] })[0]! };
}

/** The value of one of a frame's rows, and whether it has that row. */
function nth(value: Expr, place: number, { name, frame, ignoreNulls, columnOf, add }: Over): readonly ColumnRef[] {
  return add({
    op: "nth",
    value: columnOf(value),
    place,
    ignoreNulls,
    frame,
    outputs: [newColumn(name, value.type), newColumn("found", BOOLEAN)],
  });
}

function neighbour(direction: number): WindowRow["bind"] {
  return ([value, offset = long(1), otherwise], over) => {
    const place = direction * knownCount(offset, "the offset", -Infinity);
    const [typed, fallback] = !otherwise
      ? [value!]
      : otherwise.kind === "constant" && value!.type.kind !== "null"
        ? [value!, cast(otherwise, value!.type)]
        : unify([value!, otherwise]);
    if (place === 0) return typed!;
    const frame: WindowFrame =
      place > 0
        ? [{ by: "rows", distance: 1 }, { by: "partition" }]
        : [{ by: "partition" }, { by: "rows", distance: -1 }];
    const [picked, found] = nth(typed!, place, { ...over, frame });
    return fallback ? when(found!, picked!, fallback) : picked!;
  };
}

export const WINDOW_FUNCTIONS: readonly WindowRow[] = [
  ranking("row_number", "The row's number in its partition, from 1"),
  ranking("rank", "The number of its first peer"),
  ranking("dense_rank", "Its rank, without gaps"),
  ranking("percent_rank", "Its rank as a share, from 0 to 1", DOUBLE),
  ranking("cume_dist", "The share of the rows up to its last peer", DOUBLE),
  {
    names: "ntile",
    takes: "integer",
    gives: "Which of so many equal parts it is in",
    bind: ([count], { add }) =>
      add({
        op: "ntile",
        count: knownCount(count!, "the number of parts", 1),
        outputs: [newColumn("ntile", LONG)],
      })[0]!,
  },
  {
    names: "lag",
    takes: "value, offset integer?, default value?",
    gives: "The value of the row before, or of so many before",
    bind: neighbour(-1),
  },
  {
    names: "lead",
    takes: "value, offset integer?, default value?",
    gives: "The same of a row after",
    bind: neighbour(1),
  },
  {
    names: "first_value",
    takes: "value",
    gives: "The value of the frame's first row",
    bind: ([value], over) => nth(value!, 1, over)[0]!,
  },
  {
    names: "last_value",
    takes: "value",
    gives: "The value of its last",
    bind: ([value], over) => nth(value!, -1, over)[0]!,
  },
  {
    names: "nth_value",
    takes: "value, integer",
    gives: "The value of its row with that number",
    bind: ([value, place], over) => nth(value!, knownCount(place!, "the row's number", 1), over)[0]!,
  },
];
