// Dates and times, as arithmetic on microseconds, days and months. Everything is in UTC unless a zone is named.
import {
  DATE,
  type DataType,
  DOUBLE,
  INT,
  isInterval,
  LONG,
  STRING,
  TIMESTAMP,
  TIMESTAMPTZ,
} from "../../base/data-type.ts";
import { Arithmetic } from "../../columns/kernels/layout.ts";
import {
  arithmetic,
  calculate,
  dayOfMonth,
  floorDivide,
  floorModulo,
  microsOf,
  minus,
  monthOfDay,
  partsOf,
  plus,
  times,
  timestampLike,
} from "../arithmetic.ts";
import { cast } from "../coerce.ts";
import { compare } from "../comparison.ts";
import {
  BindError,
  call,
  connect,
  constant,
  type Expr,
  fail,
  long,
  macro,
  relabel,
  text,
  when,
} from "../expression.ts";
import { GREATER, LESS } from "../filter.ts";
import { MICROS, MONTH_DAYS, MONTHS, unitName } from "../interval.ts";
import { suggestion } from "../suggest.ts";
import { type FunctionRow, knownText } from "./function-row.ts";

type Rules = Readonly<Record<string, (value: Expr) => Expr>>;

const quotient = calculate.bind(undefined, Arithmetic.Divide);
const remainder = calculate.bind(undefined, Arithmetic.Remainder);
const seconds = (micros: Expr): Expr => calculate(Arithmetic.Divide, cast(micros, DOUBLE), MICROS.second);
const dayOf = (instant: Expr): Expr => relabel(cast(instant, DATE), LONG);
const yearOf = (day: Expr): Expr => floorDivide(monthOfDay(day), 12);
/** 1970 began on a Thursday. */
const daysSinceMonday = (day: Expr): Expr => floorModulo(plus(day, 3), 7);
const daysIntoYear = (day: Expr): Expr => minus(day, dayOfMonth(times(yearOf(day), 12)));
/** An ISO week belongs to the year of its Thursday. */
const thursdayOf = (day: Expr): Expr => plus(minus(day, daysSinceMonday(day)), 3);

function mapUnits<T extends object>(units: T, rule: (size: bigint) => Rules[string]): Rules {
  return Object.fromEntries(Object.entries(units).map(([unit, size]) => [unit, rule(size)]));
}

const DAY_PARTS: Rules = {
  year: yearOf,
  quarter: (day) => plus(quotient(floorModulo(monthOfDay(day), 12), 3), 1),
  month: (day) => plus(floorModulo(monthOfDay(day), 12), 1),
  day: (day) => plus(minus(day, dayOfMonth(monthOfDay(day))), 1),
  dow: (day) => floorModulo(plus(day, 4), 7),
  isodow: (day) => plus(daysSinceMonday(day), 1),
  doy: (day) => plus(daysIntoYear(day), 1),
  week: (day) => plus(quotient(daysIntoYear(thursdayOf(day)), 7), 1),
  isoyear: (day) => yearOf(thursdayOf(day)),
  decade: (day) => quotient(yearOf(day), 10),
  century: (day) => floorDivide(plus(yearOf(day), 99), 100),
  millennium: (day) => floorDivide(plus(yearOf(day), 999), 1000),
};

/** Of the microseconds of a time of day, or of an interval. The smaller units include the seconds. */
const CLOCK_PARTS: Rules = {
  hour: (micros) => quotient(micros, MICROS.hour),
  minute: (micros) => quotient(remainder(micros, MICROS.hour), MICROS.minute),
  ...mapUnits(
    { second: MICROS.second, millisecond: MICROS.millisecond, microsecond: 1n },
    (size) => (micros) => quotient(remainder(micros, MICROS.minute), size),
  ),
};

function composed(rules: Rules, first: (value: Expr) => Expr): Rules {
  return Object.fromEntries(Object.entries(rules).map(([part, rule]) => [part, (value: Expr) => rule(first(value))]));
}

function partRules(type: DataType): Rules {
  if (!isInterval(type)) {
    const clock = {
      ...composed(CLOCK_PARTS, (value) => floorModulo(microsOf(value), MICROS.day)),
      epoch: (value: Expr) => seconds(microsOf(value)),
    };
    return type.kind === "time" ? clock : { ...composed(DAY_PARTS, dayOf), ...clock };
  }
  return {
    year: (span) => quotient(partsOf(span)[0], 12),
    month: (span) => remainder(partsOf(span)[0], 12),
    day: (span) => partsOf(span)[1],
    ...composed(CLOCK_PARTS, (span) => partsOf(span)[2]),
    epoch(span) {
      const [months, days, micros] = partsOf(span);
      // A year counts as 365 days and a quarter.
      const hours = plus(
        times(quotient(months, 12), 8766),
        times(plus(times(remainder(months, 12), MONTH_DAYS), days), 24),
      );
      return plus(cast(times(hours, 3600), DOUBLE), seconds(micros));
    },
  };
}

function ruleFor(rules: Rules, given: string): Rules[string] {
  const unit = unitName(given);
  if (Object.hasOwn(rules, unit)) return rules[unit]!;
  throw new BindError(`${given} is not among ${Object.keys(rules).join(", ")}${suggestion(given, Object.keys(rules))}`);
}

const datePart = (part: string, value: Expr): Expr =>
  macro(unitName(part), [value], ruleFor(partRules(value.type), part));

/** The number of the unit that an instant lies in. */
const UNIT_NUMBERS: Rules = {
  ...mapUnits(MONTHS, (size) => (instant) => floorDivide(monthOfDay(dayOf(instant)), size)),
  week: (instant) => floorDivide(plus(dayOf(instant), 3), 7),
  ...mapUnits(MICROS, (size) => (instant) => floorDivide(microsOf(instant), size)),
};

const UNIT_STARTS: Rules = {
  ...mapUnits(MONTHS, (size) => (number) => times(dayOfMonth(times(number, size)), MICROS.day)),
  week: (number) => times(minus(times(number, 7), 3), MICROS.day),
  ...mapUnits(MICROS, (size) => (number) => times(number, size)),
};

function truncate([given, value]: Expr[]): Expr {
  const unit = knownText(given!, "the unit");
  return macro("date_trunc", [given!, value!], (_, instant) =>
    relabel(ruleFor(UNIT_STARTS, unit)(ruleFor(UNIT_NUMBERS, unit)(instant)), timestampLike(value!.type)),
  );
}

function difference(args: Expr[]): Expr {
  const unit = knownText(args[0]!, "the unit");
  const number = ruleFor(UNIT_NUMBERS, unit);
  // DuckDB counts whole weeks, and the boundaries of every other unit.
  return macro("date_diff", args, (_, from, to) =>
    unitName(unit) === "week" ? quotient(minus(dayOf(to), dayOf(from)), 7) : minus(number(to), number(from)),
  );
}

function makeDate(year: Expr, month: Expr, day: Expr): Expr {
  const months = plus(times(cast(cast(year, INT), LONG), 12), minus(month, 1));
  const days = plus(dayOfMonth(months), minus(day, 1));
  const isWrong = connect("or", [
    compare(LESS, month, long(1)),
    compare(GREATER, month, long(12)),
    compare(LESS | GREATER, monthOfDay(days), months),
  ]);
  return when(isWrong, fail(DATE, "there is no such date"), relabel(cast(days, INT), DATE));
}

function inZone([zone, value]: Expr[]): Expr {
  const isZoned = value!.type.kind === "timestamp" && value!.type.utc;
  return call(
    "shiftZone",
    isZoned ? TIMESTAMP : TIMESTAMPTZ,
    [zone!, microsOf(value!)],
    isZoned ? "toLocal" : "fromLocal",
  );
}

const strftime = (instant: Expr, format: Expr): Expr => call("strftime", STRING, [microsOf(instant), format]);
const named =
  (format: string): FunctionRow["bind"] =>
  ([instant]) =>
    strftime(instant!, text(format));

export const timeFunctions = (): FunctionRow[] => [
  {
    names: "now current_timestamp",
    takes: "",
    gives: "When the query began",
    bind: (_, now) => constant(TIMESTAMPTZ, now),
  },
  { names: "localtimestamp", takes: "", gives: "The same without a zone", bind: (_, now) => constant(TIMESTAMP, now) },
  {
    names: "current_date today",
    takes: "",
    gives: "That day, in UTC",
    bind: (_, now) => constant(DATE, now / MICROS.day),
  },
  {
    names: "date_trunc datetrunc",
    takes: "unit text, timestamp",
    gives: "The start of its year, quarter, month, week, day, hour, minute, second or millisecond",
    bind: truncate,
  },
  {
    names: "date_part datepart",
    takes: "part text, time",
    bind: ([part, value]) => datePart(knownText(part!, "the part"), value!),
    gives:
      "One of those units as a number, or `dow` (Sunday is 0), `isodow`, `doy`, `isoyear`, `decade`, `century`, `microsecond` or `epoch`. Also `extract(year FROM time)`",
  },
  ...[
    "year",
    "quarter",
    "month",
    "week weekofyear",
    "day dayofmonth",
    "dayofweek",
    "isodow",
    "dayofyear",
    "hour",
    "minute",
    "second",
    "epoch",
  ].map((names) => ({
    names,
    takes: "time",
    gives: "That part of it",
    bind: ([value]: Expr[]) => datePart(names.split(" ")[0]!, value!),
  })),
  {
    names: "date_diff datediff",
    takes: "unit text, from timestamp, to timestamp",
    gives: "How many times a new unit begins between them. Weeks count only when whole",
    bind: difference,
  },
  {
    names: "date_add",
    takes: "timestamp, interval value",
    gives: "The same as `+`",
    bind: ([instant, span]) => arithmetic("+", instant!, span!),
  },
  {
    names: "last_day",
    takes: "date",
    gives: "The last day of its month",
    bind: (args) =>
      macro("last_day", args, (day) => relabel(minus(dayOfMonth(plus(monthOfDay(dayOf(day)), 1)), 1), DATE)),
  },
  {
    names: "make_date",
    takes: "year integer, month integer, day integer",
    gives: "That date",
    bind: (args) => macro("make_date", args, makeDate),
  },
  {
    names: "to_timestamp",
    takes: "seconds double",
    gives: "The instant so long after 1970",
    bind: ([count]) => relabel(cast(times(count!, MICROS.second), LONG), TIMESTAMPTZ),
  },
  {
    names: "epoch_ms",
    takes: "value",
    gives: "The milliseconds since 1970 of a timestamp, or the timestamp of such a number",
    bind: ([value]) =>
      value!.type.kind === "integer"
        ? relabel(times(cast(value!, LONG), 1000), TIMESTAMP)
        : floorDivide(microsOf(value!), 1000),
  },
  { names: "epoch_us", takes: "timestamp", gives: "Its microseconds since 1970", bind: ([value]) => microsOf(value!) },
  {
    names: "timezone",
    takes: "zone text, timestamp",
    gives:
      "An instant as the clocks there show it, or a time of those clocks as an instant. Also `timestamp AT TIME ZONE 'Europe/Berlin'`",
    bind: inZone,
  },
  {
    names: "strftime",
    takes: "timestamp, format text",
    gives: "As text, by `%Y %y %m %d %H %I %p %M %S %f %g %j %a %A %b %B %u %w %z`. `%-d` has no padding",
    bind: ([instant, format]) => strftime(instant!, format!),
  },
  {
    names: "strptime",
    takes: "text, format text",
    gives: "The timestamp that the text spells in that format",
    bind: (args) => call("strptime", TIMESTAMP, args, false),
  },
  {
    names: "try_strptime",
    takes: "text, format text",
    gives: "The same, or null if it spells none",
    bind: (args) => call("strptime", TIMESTAMP, args, true),
  },
  { names: "dayname", takes: "timestamp", gives: "Such as Monday", bind: named("%A") },
  { names: "monthname", takes: "timestamp", gives: "Such as January", bind: named("%B") },
];
