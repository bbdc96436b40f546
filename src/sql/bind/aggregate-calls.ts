// The aggregate functions of one SELECT, or of one window.
import { isInterval } from "../../base/data-type.ts";
import { remember } from "../../base/remember.ts";
import type { TermBinder } from "../../expr/bind-term.ts";
import { comparable } from "../../expr/comparison.ts";
import { BindError, type ColumnRef, type Expr, keyOf, TRUE, when } from "../../expr/expression.ts";
import { argumentsFor, byName } from "../../expr/functions/function-row.ts";
import type { FunctionCall, Ordering } from "../../expr/syntax.ts";
import type { AggregateCall } from "../plan/grouping.ts";
import { newColumn, type SortKey } from "../plan/plan.ts";
import { AGGREGATE_FUNCTIONS, type Aggregating, ORDERED_SETS } from "./aggregate-functions.ts";

const ROWS = byName(AGGREGATE_FUNCTIONS);
export const AGGREGATE_NAMES = [...ROWS.keys(), ...Object.keys(ORDERED_SETS)];

export function sortKeysOf(orderings: readonly Ordering[], { bind }: TermBinder): SortKey[] {
  return orderings.map(({ term, descending, nullsFirst }) => ({ value: bind(term), descending, nullsFirst }));
}

/** `register` gives the outputs of an aggregate, which may be those of an equal one. */
export function bindAggregate(
  term: FunctionCall,
  binder: TermBinder,
  register: (call: AggregateCall) => readonly ColumnRef[],
): Expr {
  const isOrderedSet = Object.hasOwn(ORDERED_SETS, term.name);
  if (isOrderedSet && term.withinGroup?.length !== 1)
    throw new BindError(`${term.name} needs WITHIN GROUP (ORDER BY value)`);
  if (term.ignoreNulls) throw new BindError(`IGNORE NULLS is not supported in ${term.name}; use FILTER`);
  const row = ROWS.get(isOrderedSet ? ORDERED_SETS[term.name]! : term.name)!;
  const order = sortKeysOf(term.withinGroup ?? term.orderBy ?? [], binder);
  const given = argumentsFor(term.name, row, [
    ...(isOrderedSet ? [order[0]!.value] : []),
    ...term.args.map(binder.bind),
  ]);
  if (term.distinct && order.some(({ value }) => !given.some((arg) => keyOf(arg) === keyOf(value))))
    throw new BindError("with DISTINCT, an aggregate can be ordered only by its arguments");
  if (term.distinct && given.some(({ type }) => isInterval(type)) && term.name !== "count")
    throw new BindError(`DISTINCT is not supported in ${term.name} of intervals`);
  const condition = term.filter && binder.condition(term.filter);
  const add: Aggregating["add"] = (op, values, type, isDistinct = term.distinct) => {
    const args = (condition && values.length === 0 ? [TRUE] : values)
      .map((value) => (op === "count" ? comparable(value) : value))
      .map((value) => (condition ? when(condition, value) : value));
    const outputs = (type ? [type] : args.map((arg) => arg.type)).map((own) => newColumn(term.name, own));
    return register({ op, args, outputs, isDistinct: isDistinct && !["min", "max", "first"].includes(op) });
  };
  return row.bind(given, {
    order: isOrderedSet || (!term.name.startsWith("quantile") && term.name !== "median") ? order : [],
    add,
  });
}

export class AggregateCalls {
  readonly #known = new Map<string, AggregateCall>();

  get calls(): AggregateCall[] {
    return [...this.#known.values()];
  }

  readonly register = (call: AggregateCall): readonly ColumnRef[] =>
    remember(this.#known, `${call.op} ${Boolean(call.isDistinct)} ${call.args.map(keyOf)}`, () => call).outputs;
}
