// Runs an expression on a frame of rows, one operation at a time and each on all the rows.
import { hasCode } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import { Frame } from "../../columns/vectors/frame.ts";
import { layoutOf, type Vector } from "../../columns/vectors/vector.ts";
import { type Call, columnsOf, type Expr, isVolatile, type Op } from "../../expr/expression.ts";
import { LOGIC } from "./logic.ts";
import { NESTED } from "./nested.ts";
import { NUMBERS } from "./numbers.ts";
import type { Operation } from "./operation.ts";
import { TEXT } from "./text.ts";
import { VALUES } from "./values.ts";

const OPERATIONS: Record<Op, Operation> = { ...LOGIC, ...NUMBERS, ...TEXT, ...NESTED, ...VALUES };
const soleColumns = new WeakMap<Call, number | null>();

function soleColumnOf(call: Call): number | null {
  const [only, other] = columnsOf([call]);
  return only && !other && !isVolatile(call) ? only.id : null;
}

/** A function of one column that has a dictionary runs once for each entry. */
function byDictionary(call: Call, frame: Frame): Vector | undefined {
  const id = remember(soleColumns, call, () => soleColumnOf(call));
  const dictionary = id !== null && frame.column(id).dictionary;
  if (!dictionary || dictionary.entries.count * 2 > frame.rows) return undefined;
  const [{ space, rows }, { entries, indexes }] = [frame, dictionary];
  try {
    const results = evaluate(call, Frame.of(entries.count, space, [id], [entries]));
    return { ...space.gather(results, { at: indexes, count: rows }), dictionary: { entries: results, indexes } };
  } catch (error) {
    // The entry at fault may belong to no row that is left.
    if (hasCode(error, "invalid-value")) return undefined;
    throw error;
  }
}

export function evaluate(expr: Expr, frame: Frame): Vector {
  if (expr.kind === "column") return frame.column(expr.id);
  return remember(frame.known, expr, () => {
    if (expr.kind === "constant") return frame.space.constant(layoutOf(expr.type), expr.value, frame.rows);
    return byDictionary(expr, frame) ?? OPERATIONS[expr.op](expr, frame, evaluate);
  });
}

/** A byte for each row, set where the condition is true. */
export function test(condition: Expr, frame: Frame): number {
  return frame.space.trueBytes(evaluate(condition, frame));
}
