// The aggregate functions, each as an expression over the few aggregates that the engine has.
import {
  BINARY,
  type DataType,
  DOUBLE,
  FLOAT,
  INTERVAL,
  isInterval,
  LONG,
  STRING,
  typeName,
} from "../../base/data-type.ts";
import { field, listOf } from "../../base/field.ts";
import { Layout } from "../../columns/kernels/layout.ts";
import { layoutOf } from "../../columns/vectors/vector.ts";
import { simplify } from "../../engine/evaluate/simplify.ts";
import type { Aggregate } from "../../engine/query/pipeline.ts";
import { arithmetic, minus, partsOf, plus, times, timestampLike } from "../../expr/arithmetic.ts";
import { cast, fieldOf, mapItems, packUnlessNull } from "../../expr/coerce.ts";
import { compare, orderable, sortKey } from "../../expr/comparison.ts";
import {
  BindError,
  type ColumnRef,
  call,
  constant,
  type Expr,
  isNull,
  long,
  macro,
  not,
  relabel,
  text,
  when,
} from "../../expr/expression.ts";
import { EQUAL, GREATER } from "../../expr/filter.ts";
import type { FunctionRow } from "../../expr/functions/function-row.ts";
import { element, sortItems } from "../../expr/functions/nested.ts";
import { math } from "../../expr/functions/numbers.ts";
import { decimal, isExact, isInstant, isNumber, MOST_DIGITS } from "../../expr/types.ts";
import type { SortKey } from "../plan/plan.ts";

/** Where an aggregate function is called: in a grouping or over a window, with its FILTER, DISTINCT and ORDER BY. */
export interface Aggregating {
  readonly order: readonly SortKey[];
  /** Gives the outputs, which have the types of the arguments unless `type` is that of the only one. */
  add(op: Aggregate["op"], args: readonly Expr[], type?: DataType, isDistinct?: boolean): readonly ColumnRef[];
}

export type AggregateRow = FunctionRow<(args: Expr[], place: Aggregating) => Expr>;

const ASCENDING = { descending: false, nullsFirst: false };
const count = (args: readonly Expr[], { add }: Aggregating): Expr => add("count", args, LONG)[0]!;

function sum(value: Expr, place: Aggregating): Expr {
  const { type } = value;
  if (type.kind === "float") return place.add("sum", [value], DOUBLE)[0]!;
  if (isInterval(type)) {
    const parts = partsOf(value).map((part) => cast(sum(part, place), LONG));
    return packUnlessNull(parts[0]!, INTERVAL, parts);
  }
  if (!isExact(type) && type.kind !== "boolean" && type.kind !== "null")
    throw new BindError(`a ${typeName(type)} cannot be added up`);
  const exact = isExact(type) ? value : cast(value, LONG);
  const [total] = place.add("sum", [exact], decimal(MOST_DIGITS, type.kind === "decimal" ? type.scale : 0));
  // Multiplying checks the digits, of which 128 bits hold a few more than the type.
  return layoutOf(exact.type) === Layout.Wide ? times(total!, 1) : total!;
}

/** The row with the least or greatest key, among those where neither is null. */
function chosen(op: "min" | "max", value: Expr, key: Expr, { add }: Aggregating): Expr {
  return add(op, [when(not(isNull(value)), key), value])[1]!;
}

function extreme(op: "min" | "max"): AggregateRow["bind"] {
  return ([value], place) =>
    isInterval(value!.type) ? chosen(op, value!, orderable(value!), place) : place.add(op, [orderable(value!)])[0]!;
}

/** A list of the values in the call's order. It is null if there are none. */
function collect(value: Expr, { add, order }: Aggregating, skipsNulls: boolean): Expr {
  const parts = order.length > 0 ? [sortKey(order), value] : [value];
  const item =
    order.length > 0
      ? call("pack", { kind: "struct", children: [field("key", BINARY), field("value", value.type)] }, parts)
      : value;
  const single = call("pack", listOf(item.type), [item]);
  const [list] = add("concat", [skipsNulls ? when(not(isNull(value)), single) : single]);
  return order.length > 0
    ? mapItems(
        sortItems(list!, (pair) => fieldOf(pair, 0)),
        (pair) => fieldOf(pair, 1),
      )
    : list!;
}

/** Unlike `any_value`, it may be null. */
function end(place: number): AggregateRow["bind"] {
  return ([value], aggregating) => {
    const boxed = call("pack", listOf(value!.type), [value!]);
    const { add, order } = aggregating;
    if (order.length > 0) return element(add(place > 0 ? "min" : "max", [sortKey(order), boxed])[1]!, long(1));
    return element(place > 0 ? add("first", [boxed])[0]! : collect(value!, aggregating, false), long(place));
  };
}

function variance(isSample: boolean, finish = (value: Expr): Expr => value): AggregateRow["bind"] {
  return ([value], { add }) => {
    const [, rows, squares] = add("moments", [value!, constant(DOUBLE, 1), constant(DOUBLE, 0)]);
    const freedom = isSample ? minus(rows!, 1) : rows!;
    return when(compare(GREATER, freedom, constant(DOUBLE, 0)), finish(arithmetic("/", squares!, freedom)));
  };
}

function between(low: Expr, high: Expr, share: Expr): Expr {
  const { type } = low;
  if (type.kind === "decimal" || isInstant(type)) {
    const whole = isInstant(type) ? timestampLike(type) : type;
    const units = type.kind === "decimal" ? decimal(type.precision, 0) : LONG;
    const [a, b] = [low, high].map((value) => cast(relabel(cast(value, whole), units), decimal(MOST_DIGITS, 0))) as [
      Expr,
      Expr,
    ];
    return relabel(
      cast(plus(a, cast(math("round", times(cast(minus(b, a), DOUBLE), share), constant(DOUBLE, 0)), a.type)), units),
      whole,
    );
  }
  const [a, b] = [cast(low, DOUBLE), cast(high, DOUBLE)];
  const mixed = when(compare(EQUAL, a, b), a, plus(times(a, minus(constant(DOUBLE, 1), share)), times(b, share)));
  return cast(mixed, type.kind === "float" && type.bytes < 8 ? FLOAT : DOUBLE);
}

function quantile(value: Expr, given: Expr, place: Aggregating, interpolates: boolean): Expr {
  const share = simplify(given);
  if (
    share.kind !== "constant" ||
    !((share.value as number) >= 0 && (share.value as number) <= 1) ||
    share.value === null
  )
    throw new BindError("a percentile must be written out, from 0 to 1");
  if (interpolates && !isNumber(value.type) && !isInstant(value.type))
    throw new BindError(`there is nothing between two values of type ${typeName(value.type)}`);
  const { descending } = place.order[0] ?? ASCENDING;
  const list = sortItems(collect(value, { ...place, order: [] }, true), (item) =>
    sortKey([{ ...ASCENDING, descending, value: item }]),
  );
  return macro("quantile", [list], (sorted) => {
    const size = cast(call("listLength", LONG, [sorted]), DOUBLE);
    const at = (position: Expr): Expr => element(sorted, plus(cast(position, LONG), 1));
    const rounded = (how: string, position: Expr): Expr => math(how, position, constant(DOUBLE, 0));
    if (!interpolates)
      return at(
        math("max", constant(DOUBLE, 0), minus(minus(size, rounded("floor", minus(size, times(size, share)))), 1)),
      );
    const position = times(minus(size, 1), share);
    return between(
      at(rounded("floor", position)),
      at(rounded("ceil", position)),
      minus(position, rounded("floor", position)),
    );
  });
}

const HALF = constant(DOUBLE, 0.5);
const squareRoot = (value: Expr): Expr => math("sqrt", value);

/** These take their value from WITHIN GROUP, and are then the function of the second name. */
export const ORDERED_SETS: Readonly<Record<string, string>> = {
  percentile_cont: "quantile_cont",
  percentile_disc: "quantile_disc",
};

export const AGGREGATE_FUNCTIONS: readonly AggregateRow[] = [
  { names: "count", takes: "value?", gives: "The rows, with `*`, or the values that are not null", bind: count },
  {
    names: "count_if",
    takes: "boolean",
    gives: "The rows for which it is true",
    bind: ([condition], place) => sum(condition!, place),
  },
  {
    names: "approx_count_distinct",
    takes: "value",
    gives: "The same as `count(DISTINCT value)`, and as exact",
    bind: (args, { add }) => add("count", args, LONG, true)[0]!,
  },
  {
    names: "sum",
    takes: "value",
    gives: "The sum: a `decimal(38, s)` of exact numbers, and a double of floats",
    bind: ([value], place) => sum(value!, place),
  },
  {
    names: "avg mean",
    takes: "value",
    gives: "The mean, as a double",
    bind: ([value], place) => arithmetic("/", sum(value!, place), count([value!], place)),
  },
  { names: "min", takes: "value", gives: "The least", bind: extreme("min") },
  { names: "max", takes: "value", gives: "The greatest", bind: extreme("max") },
  {
    names: "arg_min min_by",
    takes: "value, key value",
    gives: "The value of the row with the least key",
    bind: ([value, key], place) => chosen("min", value!, orderable(key!), place),
  },
  {
    names: "arg_max max_by",
    takes: "value, key value",
    gives: "The value of the row with the greatest key",
    bind: ([value, key], place) => chosen("max", value!, orderable(key!), place),
  },
  {
    names: "any_value",
    takes: "value",
    gives: "The first that is not null",
    bind: ([value], place) =>
      place.order.length > 0 ? chosen("min", value!, sortKey(place.order), place) : place.add("first", [value!])[0]!,
  },
  { names: "first", takes: "value", gives: "The first, null or not", bind: end(1) },
  { names: "last", takes: "value", gives: "The last, null or not", bind: end(-1) },
  { names: "bool_and every", takes: "boolean", gives: "Whether all are true", bind: extreme("min") },
  { names: "bool_or", takes: "boolean", gives: "Whether any is", bind: extreme("max") },
  { names: "var_samp variance", takes: "double", gives: "The variance of a sample", bind: variance(true) },
  { names: "var_pop", takes: "double", gives: "The variance of a population", bind: variance(false) },
  {
    names: "stddev_samp stddev",
    takes: "double",
    gives: "The standard deviation of a sample",
    bind: variance(true, squareRoot),
  },
  {
    names: "stddev_pop",
    takes: "double",
    gives: "The standard deviation of a population",
    bind: variance(false, squareRoot),
  },
  {
    names: "array_agg list",
    takes: "value",
    gives: "A list of the values, nulls too",
    bind: ([value], place) => collect(value!, place, false),
  },
  {
    names: "string_agg group_concat listagg",
    takes: "value, separator text?",
    gives: "The values as one text, with a comma or the separator between them",
    bind([value, separator = text(",")], place) {
      if (simplify(separator).kind !== "constant") throw new BindError("the separator must be the same for every row");
      return call("joinItems", STRING, [collect(cast(value!, STRING), place, true), separator], "null");
    },
  },
  {
    names: "median",
    takes: "value",
    gives: "The middle value, or the mean of two numbers or times there",
    bind: ([value], place) => quantile(value!, HALF, place, isNumber(value!.type) || isInstant(value!.type)),
  },
  {
    names: "quantile_cont",
    takes: "value, share double",
    gives:
      "The value that so large a share lies below, between two if need be. Also `percentile_cont(0.9) WITHIN GROUP (ORDER BY value)`",
    bind: ([value, share], place) => quantile(value!, share!, place, true),
  },
  {
    names: "quantile_disc quantile",
    takes: "value, share double",
    gives: "The same, but always one of the values. Also `percentile_disc`",
    bind: ([value, share], place) => quantile(value!, share!, place, false),
  },
];
