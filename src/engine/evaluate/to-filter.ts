// From a condition to the tests that statistics, bloom filters and dictionaries can answer.
import { isNested, type PrimitiveType } from "../../base/data-type.ts";
import type { Steps } from "../../base/pause.ts";
import type { Scalar } from "../../base/scalar.ts";
import { restate } from "../../expr/bind-literal.ts";
import type { Call, ColumnRef, Expr, InValues } from "../../expr/expression.ts";
import { ANY_OUTCOME, combine, EQUAL, type Filter } from "../../expr/filter.ts";
import { toValueList } from "../../expr/value-list.ts";

export interface Translation {
  /** Of the field that a column is read from. */
  keyOf(column: ColumnRef): number;
  /** An id that no other test of the scan has. */
  nextId(): number;
  /** What stands for a condition that is no such test. Without it, the whole has no filter. */
  otherwise?(condition: Expr, not: boolean): Filter;
}

function compared(column: ColumnRef, outcomes: number, literal: Scalar, { keyOf, nextId }: Translation): Filter {
  const key = keyOf(column);
  const { accept, value } = restate(outcomes, { value: literal, exact: true });
  if (accept === ANY_OUTCOME) return { op: "null", key, negated: true };
  return (
    accept !== 0 && { op: "compare", key, type: column.type as PrimitiveType, id: nextId(), accept, value: value! }
  );
}

function* testOf({ op, args, detail }: Call, not: boolean, translation: Translation): Steps<Filter | undefined> {
  const [column, other] = args;
  if (column?.kind !== "column") return undefined;
  const [key, type] = [translation.keyOf(column), column.type];
  if (op === "isNull") return { op: "null", key, negated: not };
  if (isNested(type) || type.kind === "null") return undefined;
  if (op === "like")
    return {
      op: "like",
      key,
      type,
      id: translation.nextId(),
      pattern: Uint16Array.from(detail as number[]),
      negated: not,
    };
  if (op === "in") {
    const all = (detail as InValues).values;
    const values = type.kind === "float" ? all.filter((value) => !Number.isNaN(value)) : [...all];
    const tests: Filter[] =
      values.length < all.length ? [compared(column, not ? ANY_OUTCOME ^ EQUAL : EQUAL, Number.NaN, translation)] : [];
    if (values.length === 0) tests.push(not && { op: "null", key, negated: true });
    else
      tests.push({
        op: "in",
        key,
        type,
        id: translation.nextId(),
        negated: not,
        values: yield* toValueList(values, type),
      });
    return combine(not ? "and" : "or", tests);
  }
  const accept = (op === "same" ? EQUAL : (detail as number)) ^ (not ? ANY_OUTCOME : 0);
  if (op === "compare" && other?.kind === "column" && other.id === column.id)
    return (accept & EQUAL) !== 0 && { op: "null", key, negated: true };
  if ((op !== "compare" && op !== "same") || other?.kind !== "constant" || other.value === null) return undefined;
  return combine("or", [
    op === "same" && not && { op: "null", key, negated: false },
    compared(column, accept, other.value, translation),
  ]);
}

/** A filter that passes exactly the rows for which a simplified condition is true, or with `not` false. */
export function* toFilter(condition: Expr, translation: Translation, not = false): Steps<Filter | undefined> {
  if (condition.kind === "constant") return condition.value === BigInt(!not);
  if (condition.kind === "column") return compared(condition, EQUAL, BigInt(!not), translation);
  const { op, args } = condition;
  if (op === "not") return yield* toFilter(args[0]!, translation, !not);
  if (op !== "and" && op !== "or")
    return (yield* testOf(condition, not, translation)) ?? translation.otherwise?.(condition, not);
  const operands: Filter[] = [];
  for (const arg of args) {
    const operand = yield* toFilter(arg, translation, not);
    if (operand === undefined) return undefined;
    operands.push(operand);
  }
  return combine((op === "and") === not ? "or" : "and", operands);
}
