// The operators + - * / // and %, on numbers, times and intervals. An exact result that does not fit its type is an error.
import {
  DATE,
  type DataType,
  DOUBLE,
  INT,
  INTERVAL,
  isInterval,
  LONG,
  TIMESTAMP,
  typeName,
} from "../base/data-type.ts";
import { Arithmetic } from "../columns/kernels/layout.ts";
import { MOST_LONG_DIGITS } from "../columns/vectors/vector.ts";
import { cast, fieldOf, isTextLiteral, literalConstant, packUnlessNull, textOf, typeOfAll } from "./coerce.ts";
import { BindError, call, constant, type Expr, long, macro, relabel, when } from "./expression.ts";
import { GREATER } from "./filter.ts";
import { MICROS, MONTH_DAYS, parseInterval } from "./interval.ts";
import { asDecimal, decimal, isExact, isInstant, isNumber, MOST_DIGITS } from "./types.ts";

const { Add, Subtract, Multiply, Divide, Remainder, FloorDivide } = Arithmetic;
const OPERATIONS: Readonly<Record<string, Arithmetic>> = {
  "+": Add,
  "-": Subtract,
  "*": Multiply,
  "/": Divide,
  "//": Divide,
  "%": Remainder,
};

/** On values that are laid out as the first is. A plain number stands for a constant of its type. */
export function calculate(how: Arithmetic, left: Expr, right: Expr | bigint | number): Expr {
  const other =
    typeof right === "object" ? right : constant(left.type, left.type.kind === "float" ? Number(right) : BigInt(right));
  return call("arithmetic", left.type, [left, other], how);
}

export const plus = calculate.bind(undefined, Add);
export const minus = calculate.bind(undefined, Subtract);
export const times = calculate.bind(undefined, Multiply);
export const floorDivide = calculate.bind(undefined, FloorDivide);
export const floorModulo = (value: Expr, by: bigint | number): Expr => minus(value, times(floorDivide(value, by), by));
export const microsOf = (instant: Expr): Expr =>
  relabel(cast(instant, instant.type.kind === "time" ? { kind: "time", unit: "us" } : TIMESTAMP), LONG);
export const monthOfDay = (day: Expr): Expr => call("daysToMonths", LONG, [day]);
export const dayOfMonth = (month: Expr): Expr => call("monthsToDays", LONG, [month]);
export const partsOf = (interval: Expr): [Expr, Expr, Expr] => [
  fieldOf(interval, 0),
  fieldOf(interval, 1),
  fieldOf(interval, 2),
];

/** What a time becomes when it is moved: a timestamp in microseconds, with a zone if it had one. */
export function timestampLike(type: DataType): DataType {
  return { kind: "timestamp", unit: "us", utc: type.kind === "timestamp" && type.utc };
}

function decimals(how: Arithmetic, left: Expr, right: Expr): Expr {
  const [a, b] = [asDecimal(left.type), asDecimal(right.type)];
  if (how !== Multiply) {
    const scale = Math.max(a.scale, b.scale);
    const type = decimal(
      Math.max(a.precision - a.scale, b.precision - b.scale) + scale + Number(how <= Subtract),
      scale,
    );
    return calculate(how, cast(left, type), cast(right, type));
  }
  const scale = a.scale + b.scale;
  if (scale > MOST_DIGITS)
    throw new BindError(`this product would have ${scale} decimals, and ${MOST_DIGITS} is the most; cast a factor`);
  // As in DuckDB, a product of two decimals that fit a long is taken to fit one too, and fails if it does not.
  const staysLong = Math.max(a.precision, b.precision) <= MOST_LONG_DIGITS && scale < MOST_LONG_DIGITS;
  const type = decimal(Math.min(a.precision + b.precision, staysLong ? MOST_LONG_DIGITS : MOST_DIGITS), scale);
  return call(
    "arithmetic",
    type,
    [cast(left, { ...type, scale: a.scale }), cast(right, { ...type, scale: b.scale })],
    how,
  );
}

function numbers(symbol: string, left: Expr, right: Expr): Expr {
  const how = OPERATIONS[symbol]!;
  const common = typeOfAll([left, right]);
  const isWhole = common.kind === "integer" || (common.kind === "decimal" && common.scale === 0);
  const type =
    common.kind !== "float" && (symbol === "/" || (symbol === "//" && !isWhole))
      ? DOUBLE
      : common.kind === "null"
        ? LONG
        : common;
  if (type.kind === "decimal")
    return decimals(
      how,
      ...([left, right].map((side) => (side.type.kind === "null" ? cast(side, type) : side)) as [Expr, Expr]),
    );
  return calculate(how, cast(left, type), cast(right, type));
}

/** Each part must fit 32 bits but the last. It is null if that one is. */
function interval(months: Expr, days: Expr, micros: Expr): Expr {
  const parts = [...[months, days].map((part) => relabel(cast(part, INT), LONG)), micros];
  return packUnlessNull(micros, INTERVAL, parts);
}

/** A fraction of a month is carried into days, and one of a day into time. */
function scaleInterval(symbol: string, span: Expr, factor: Expr): Expr {
  return macro(
    symbol,
    [span, cast(factor, symbol === "*" && factor.type.kind === "integer" ? LONG : DOUBLE)],
    (given, by) => {
      const [months, days, micros] = partsOf(given).map((part) =>
        calculate(OPERATIONS[symbol]!, cast(part, by.type), by),
      ) as [Expr, Expr, Expr];
      if (by.type.kind === "integer") return interval(months, days, micros);
      const whole = (value: Expr): Expr => call("math", DOUBLE, [value], "trunc");
      const allDays = plus(days, times(minus(months, whole(months)), MONTH_DAYS));
      return interval(
        whole(months),
        whole(allDays),
        cast(plus(micros, times(minus(allDays, whole(allDays)), MICROS.day)), LONG),
      );
    },
  );
}

/** The same day of another month, or its last. */
function addMonths(micros: Expr, months: Expr): Expr {
  const day = floorDivide(micros, MICROS.day);
  const [month, target] = [monthOfDay(day), plus(monthOfDay(day), months)];
  const [moved, last] = [
    plus(dayOfMonth(target), minus(day, dayOfMonth(month))),
    minus(dayOfMonth(plus(target, 1)), 1),
  ];
  return plus(
    micros,
    times(minus(when(call("compare", { kind: "boolean" }, [moved, last], GREATER), last, moved), day), MICROS.day),
  );
}

function move(symbol: string, time: Expr, span: Expr): Expr {
  const first = fieldOf(span, 0);
  const hasNoMonths = first.kind === "constant" && first.value === 0n;
  return macro(symbol, [time, span], (start, by) => {
    const [months, days, micros] = partsOf(by).map((part) => (symbol === "-" ? times(part, -1) : part)) as [
      Expr,
      Expr,
      Expr,
    ];
    if (time.type.kind === "time")
      return relabel(floorModulo(plus(microsOf(start), micros), MICROS.day), { kind: "time", unit: "us" });
    const shift = plus(times(days, MICROS.day), micros);
    const moved = relabel(
      plus(hasNoMonths ? microsOf(start) : addMonths(microsOf(start), months), shift),
      timestampLike(time.type),
    );
    if (time.type.kind !== "timestamp" || time.type.unit !== "ns") return moved;
    return plus(cast(moved, time.type), relabel(floorModulo(relabel(start, LONG), 1000), time.type));
  });
}

function temporal(symbol: string, left: Expr, right: Expr): Expr | undefined {
  const [a, b] = [left.type, right.type];
  if (symbol === "*" || symbol === "/")
    return isInterval(a) && isNumber(b) ? scaleInterval(symbol, left, right) : undefined;
  if (symbol !== "+" && symbol !== "-") return undefined;
  const how = OPERATIONS[symbol]!;
  if (isInterval(a) && isInterval(b))
    return macro(symbol, [left, right], (x, y) =>
      interval(...(partsOf(x).map((part, at) => calculate(how, part, fieldOf(y, at))) as [Expr, Expr, Expr])),
    );
  if ((isInstant(a) || a.kind === "time") && isInterval(b)) return move(symbol, left, right);
  if (a.kind === "date" && b.kind === "integer") return call("arithmetic", DATE, [left, cast(right, LONG)], how);
  if (symbol === "+")
    return a.kind === "date" && b.kind === "time"
      ? relabel(plus(microsOf(left), microsOf(right)), TIMESTAMP)
      : undefined;
  if (a.kind === "date" && b.kind === "date") return call("arithmetic", LONG, [left, right], how);
  if (!(isInstant(a) && isInstant(b))) return undefined;
  return macro("interval", [minus(microsOf(left), microsOf(right))], (micros) =>
    interval(long(0), calculate(Divide, micros, MICROS.day), calculate(Remainder, micros, MICROS.day)),
  );
}

/** What a null, or a string that is written out, stands for beside a value of another type. */
function typedBy(symbol: string, value: Expr, other: DataType): Expr {
  const isTime = isInstant(other) || other.kind === "time";
  if (value.type.kind === "null")
    return isTime
      ? cast(value, INTERVAL)
      : isInterval(other)
        ? cast(value, "*/".includes(symbol) ? LONG : other)
        : value;
  if (!isTextLiteral(value)) return value;
  const given = textOf(value)!.trim();
  if (/^[+-]?(\d+\.?\d*|\.\d+)$/.test(given)) return literalConstant({ type: "number", text: given });
  if (isInterval(other)) return cast(value, parseInterval(given) ? other : TIMESTAMP);
  return cast(value, isTime && parseInterval(given) ? INTERVAL : isExact(other) ? DOUBLE : other);
}

export function arithmetic(symbol: string, first: Expr, second: Expr): Expr {
  const [left, right] = [typedBy(symbol, first, second.type), typedBy(symbol, second, first.type)];
  if ([left, right].every(({ type }) => isNumber(type) || type.kind === "null")) return numbers(symbol, left, right);
  const result =
    temporal(symbol, left, right) ?? (symbol === "+" || symbol === "*" ? temporal(symbol, right, left) : undefined);
  if (!result) throw new BindError(`there is no ${typeName(left.type)} ${symbol} ${typeName(right.type)}`);
  return result;
}

export function negate(value: Expr): Expr {
  const { type } = value;
  if (type.kind === "float") return times(value, -1);
  if (isExact(type)) return minus(constant(type, 0n), value);
  return arithmetic("*", value, long(-1));
}

/** An interval as microseconds, by which it is compared. */
export function ticksOf(span: Expr): Expr {
  return macro("microseconds", [span], (given) => {
    const [months, days, micros] = partsOf(given);
    const wide = decimal(MOST_DIGITS, 0);
    return plus(times(cast(plus(times(months, MONTH_DAYS), days), wide), MICROS.day), cast(micros, wide));
  });
}
