// The expression of a generated column is in Spark's SQL. Much of that is spelled as in lakekit's and means something else,
// so only what is listed here is understood, and each entry gives Spark's answer with its session in UTC.
import { DATE, type DataType, INT, STRING, TIMESTAMPTZ } from "../../../base/data-type.ts";
import type { Field } from "../../../base/field.ts";
import { LakeError } from "../../../base/lake-error.ts";
import { arithmetic, plus } from "../../../expr/arithmetic.ts";
import { cast, textOf } from "../../../expr/coerce.ts";
import { BindError, type Expr, long, text } from "../../../expr/expression.ts";
import { argumentsFor } from "../../../expr/functions/function-row.ts";
import { scalarFunctions } from "../../../expr/functions/registry.ts";
import { concatenate } from "../../../expr/functions/text.ts";
import { COMPARISONS } from "../../../expr/parse-term.ts";
import type { Term } from "../../../expr/syntax.ts";
import { TableTerms } from "../../../expr/table-terms.ts";
import { Tokens } from "../../../expr/tokens.ts";
import { asDecimal, isExact, isInstant, isNumber, isSameType, MOST_DIGITS, plainType } from "../../../expr/types.ts";
import { respell } from "../spark-sql.ts";

const LOGIC = ["and", "or", "not", "is null", "is true", "is false"];
const SAME_NAMES = ["abs", "coalesce", "ifnull", "nullif", "greatest", "least", "if"];
const DATE_PARTS = {
  year: "year",
  quarter: "quarter",
  month: "month",
  day: "day",
  dayofmonth: "day",
  dayofyear: "doy",
  weekofyear: "week",
  hour: "hour",
  minute: "minute",
  second: "second",
};
const UNITS: Readonly<Record<string, string>> = { yyyy: "year", yy: "year", mm: "month", mon: "month", dd: "day" };
const PATTERNS: Readonly<Record<string, string>> = { yyyy: "%Y", MM: "%m", dd: "%d", HH: "%H", mm: "%M", ss: "%S" };

function demand(holds: unknown): asserts holds {
  if (!holds) throw new BindError("Spark's answer may differ");
}

function ours(name: string, ...args: Expr[]): Expr {
  const row = scalarFunctions().get(name)!;
  return row.bind(argumentsFor(name, row, args), 0n);
}

function checked(value: Expr | undefined, isKind: (type: DataType) => boolean): Expr {
  demand(value && isKind(value.type));
  return value;
}

const instant = (value?: Expr): Expr => checked(value, isInstant);
const string = (value?: Expr): Expr => checked(value, ({ kind }) => kind === "string");
const whole = (value?: Expr): Expr => checked(value, ({ kind }) => kind === "integer");
const atLeast = (least: bigint, value?: Expr): Expr =>
  checked(value, () => value!.kind === "constant" && (value!.value as bigint) >= least);

function unitOf(unit: Expr | undefined, known: RegExp): Expr {
  const name = textOf(string(unit))?.toLowerCase() ?? "";
  demand(known.test(UNITS[name] ?? name));
  return text(UNITS[name] ?? name);
}

function dateFormat([time, pattern]: readonly Expr[]): Expr {
  const spelled = textOf(string(pattern)) ?? "%";
  demand(/^[-/:. _\w]*$/.test(spelled));
  const format = spelled.replace(/([a-z])\1*/gi, (letters) => {
    demand(PATTERNS[letters]);
    return PATTERNS[letters]!;
  });
  return ours("strftime", instant(time), text(format));
}

const substring = ([value, start, length]: readonly Expr[]): Expr =>
  ours(
    "substring",
    string(value),
    isZero(start) ? long(1) : atLeast(1n, start),
    ...(length ? [atLeast(0n, length)] : []),
  );
const isZero = (value?: Expr): boolean => value?.kind === "constant" && value.value === 0n;

/** By name and number of arguments, or by name alone. */
const FUNCTIONS: Readonly<Record<string, (args: readonly Expr[]) => Expr>> = {
  ...Object.fromEntries(
    Object.entries(DATE_PARTS).map(([name, part]) => [
      `${name} 1`,
      ([time]: readonly Expr[]) => cast(ours("date_part", text(part), instant(time)), INT),
    ]),
  ),
  ...Object.fromEntries(
    ["upper", "lower", "length"].map((name) => [`${name} 1`, ([value]: readonly Expr[]) => ours(name, string(value))]),
  ),
  ...Object.fromEntries(
    ["trim", "ltrim", "rtrim"].map((name) => [
      `${name} 1`,
      ([value]: readonly Expr[]) => ours(name, string(value), text(" ")),
    ]),
  ),
  ...Object.fromEntries(
    ["floor", "ceil"].map((name) => [`${name} 1`, ([value]: readonly Expr[]) => ours(name, checked(value, isNumber))]),
  ),
  "dayofweek 1": ([time]) => plus(ours("date_part", text("dow"), instant(time)), 1),
  "date 1": ([time]) => cast(instant(time), DATE),
  "to_date 1": ([time]) => cast(instant(time), DATE),
  "date_format 2": dateFormat,
  "date_trunc 2": ([unit, time]) =>
    ours(
      "date_trunc",
      unitOf(unit, /^(year|quarter|month|week|day|hour|minute|second)$/),
      cast(instant(time), TIMESTAMPTZ),
    ),
  "trunc 2": ([time, unit]) =>
    cast(ours("date_trunc", unitOf(unit, /^(year|quarter|month|week)$/), instant(time)), DATE),
  "date_add 2": ([time, days]) => arithmetic("+", cast(instant(time), DATE), whole(days)),
  "date_sub 2": ([time, days]) => arithmetic("-", cast(instant(time), DATE), whole(days)),
  "datediff 2": ([end, start]) => arithmetic("-", cast(instant(end), DATE), cast(instant(start), DATE)),
  "round 1": ([value]) => ours("round", checked(value, isExact)),
  "round 2": ([value, digits]) => ours("round", checked(value, isExact), atLeast(0n, digits)),
  "left 2": ([value, length]) => ours("left", string(value), atLeast(0n, length)),
  substring,
  substr: substring,
  // Unlike lakekit's concat, it is null if any part is.
  concat: (args) =>
    concatenate(
      STRING,
      args.map((arg) => sparkCast(arg, STRING)),
    ),
};

function sparkCast(value: Expr, to: DataType): Expr {
  const from = value.type;
  const isAlike =
    isSameType(from, to) ||
    from.kind === "null" ||
    (isInstant(from) && isInstant(to)) ||
    (to.kind === "string" && (isExact(from) || from.kind === "date" || from.kind === "boolean")) ||
    (isNumber(from) && to.kind === "float") ||
    (isExact(from) && to.kind === "decimal");
  if (isAlike) return cast(value, to);
  demand(to.kind === "integer" && (isNumber(from) || from.kind === "boolean"));
  return cast(from.kind === "integer" || from.kind === "boolean" ? value : ours("trunc", value), to);
}

/** Spark casts between text and other types, and compares floats with literals, by rules of its own. */
function areAlike(values: readonly Expr[]): boolean {
  const types = values.map(({ type }) => type).filter(({ kind }) => kind !== "null");
  const isDouble = (type: DataType): boolean => type.kind === "float" && type.bytes === 8;
  return types.every((type) => isSameType(type, types[0]!)) || types.every((type) => isExact(type) || isDouble(type));
}

/** Beyond 38 digits Spark gives up decimals, and a quotient of decimals has a scale of its own. */
function checkArithmetic(name: string, args: readonly Expr[]): void {
  const types = args.map(({ type }) => type);
  demand(types.every(isNumber) && areAlike(args));
  if (types.some(({ kind }) => kind === "float") || types.every(({ kind }) => kind === "integer")) return;
  const digits = types.map((type) => asDecimal(type).precision + 1);
  demand(name !== "/" && digits.reduce((all, one) => all + one) <= MOST_DIGITS + 1);
}

class SparkBinder {
  readonly terms: TableTerms;
  /** Subterms that have been bound, which `terms` takes in place of its own reading. */
  readonly #bound = new Map<Term, Expr>();

  constructor(tokens: Tokens, fields: readonly Field[]) {
    this.terms = new TableTerms(tokens, { fields, hidden: [] }, (term) => this.#bound.get(term));
  }

  readonly bind = (term: Term): Expr => {
    const value = this.#special(term) ?? this.terms.binder.bind(term);
    this.#bound.set(term, value);
    return value;
  };

  /** Gives nothing for a term that means the same in both languages. */
  #special(term: Term): Expr | undefined {
    if (term.kind === "literal" || term.kind === "name") return undefined;
    if (term.kind === "cast") {
      demand(!term.isTry);
      return sparkCast(this.bind(term.value), term.type);
    }
    if (term.kind === "case") {
      const tests = [...(term.value ? [term.value] : []), ...term.whens.map(([test]) => test)];
      const results = [...term.whens.map(([, result]) => result), ...(term.otherwise ? [term.otherwise] : [])];
      return void demand(areAlike(tests.map(this.bind)) && areAlike(results.map(this.bind)));
    }
    demand(term.kind === "call" || term.kind === "operator");
    const [{ name }, args] = [term, term.args.map(this.bind)];
    if (term.kind === "call" && SAME_NAMES.includes(name))
      return void demand(areAlike(args.slice(Number(name === "if"))));
    if (term.kind === "call" || name === "||") {
      const bind = [`${name} ${args.length}`, name === "||" ? "concat" : name].find((key) =>
        Object.hasOwn(FUNCTIONS, key),
      );
      demand(bind);
      return FUNCTIONS[bind]!(args);
    }
    if (["+", "-", "*", "/", "%"].includes(name)) return void checkArithmetic(name, args);
    return void demand(LOGIC.includes(name) || ((COMPARISONS.has(name) || name === "between") && areAlike(args)));
  }
}

/** Its columns are numbered by their fields' keys. `undefined` if lakekit cannot be sure to give Spark's answer. */
export function sparkExpression(sql: string, fields: readonly Field[], type: DataType): Expr | undefined {
  try {
    // Without its digits, this is another type in Spark.
    demand(!/\b(decimal|numeric)\s*\)/i.test(sql));
    const tokens = new Tokens([respell(sql)], "expression");
    const binder = new SparkBinder(tokens, fields);
    const value = sparkCast(binder.bind(binder.terms.parser.term()), plainType(type));
    tokens.expectEnd("the end");
    return value;
  } catch (error) {
    if (error instanceof LakeError || error instanceof RangeError) return undefined;
    throw error;
  }
}
