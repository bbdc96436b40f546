import { BYTE, DOUBLE, FLOAT } from "../../base/data-type.ts";
import { Arithmetic } from "../../columns/kernels/layout.ts";
import { arithmetic, calculate, negate, times } from "../arithmetic.ts";
import { cast } from "../coerce.ts";
import { compare } from "../comparison.ts";
import { BindError, call, connect, constant, type Expr, long, macro, not, relabel, when } from "../expression.ts";
import { EQUAL, GREATER, LESS } from "../filter.ts";
import { asDecimal, decimal, isExact } from "../types.ts";
import type { FunctionRow } from "./function-row.ts";

type Rounding = "round" | "trunc" | "floor" | "ceil";

export const math = (name: string, ...args: Expr[]): Expr => call("math", DOUBLE, args, name);
const zero = ({ type }: Expr): Expr => constant(type, type.kind === "float" ? 0 : 0n);

function roundExact(how: Rounding, value: Expr, places: number): Expr {
  const { precision, scale } = asDecimal(value.type);
  if (places >= scale) return value;
  // With no digit after the point to give up, rounding 99 to tens needs one more.
  const digits = precision + Number(how === "round" && scale === 0 && -places <= precision);
  const type = value.type.kind === "decimal" ? decimal(digits, Math.max(0, places)) : value.type;
  if (scale - places > Math.min(precision, 37)) return cast(times(value, 0), type);
  return macro(how, [value], (given) => {
    const units = given.type.kind === "decimal" ? relabel(given, decimal(precision, 0)) : given;
    const wide = cast(units, decimal(precision + 1, 0));
    const division = {
      round: Arithmetic.RoundDivide,
      trunc: Arithmetic.Divide,
      floor: Arithmetic.FloorDivide,
      ceil: Arithmetic.FloorDivide,
    }[how];
    const signed = (part: Expr): Expr => (how === "ceil" ? negate(part) : part);
    const rounded = times(
      signed(calculate(division, signed(wide), 10n ** BigInt(scale - places))),
      10n ** BigInt(Math.max(0, -places)),
    );
    return type.kind === "decimal" ? relabel(cast(rounded, decimal(digits, 0)), type) : cast(rounded, type);
  });
}

function rounding(how: Rounding): FunctionRow["bind"] {
  return ([value, places = long(0)]) => {
    const { type } = value!;
    const isWholeOnly = how === "floor" || how === "ceil";
    if (!isExact(type) || (isWholeOnly && type.kind === "integer"))
      return cast(
        math(how, cast(value!, DOUBLE), cast(places, DOUBLE)),
        type.kind === "float" && type.bytes < 8 ? FLOAT : DOUBLE,
      );
    if (places.kind !== "constant")
      throw new BindError("the places to round an exact number to must be written out; or cast it to double");
    return places.value === null ? constant(type, null) : roundExact(how, value!, Number(places.value));
  };
}

function ofDouble(names: string, gives: string, takes = "double"): FunctionRow {
  return { names, takes, gives, bind: (args) => math(names.split(" ")[0]!, ...args) };
}

const isInfinite = (value: Expr): Expr => compare(EQUAL, math("abs", value), constant(DOUBLE, Infinity));
const isNotANumber = (value: Expr): Expr => compare(GREATER, value, constant(DOUBLE, Infinity));

export const numberFunctions = (): FunctionRow[] => [
  {
    names: "abs",
    takes: "number",
    gives: "Its size",
    bind: ([value]) =>
      isExact(value!.type)
        ? macro("abs", [value!], (x) => when(compare(LESS, x, zero(x)), negate(x), x))
        : relabel(math("abs", value!), value!.type),
  },
  {
    names: "sign",
    takes: "number",
    gives: "-1, 0 or 1",
    bind: (args) =>
      macro("sign", args, (x) => {
        const isAbove =
          x.type.kind === "float"
            ? connect("and", [compare(GREATER, x, zero(x)), not(isNotANumber(relabel(x, DOUBLE)))])
            : compare(GREATER, x, zero(x));
        return arithmetic("-", cast(isAbove, BYTE), cast(compare(LESS, x, zero(x)), BYTE));
      }),
  },
  {
    names: "round",
    takes: "number, places integer?",
    gives: "Rounded, with halves away from zero. Negative places round to tens, hundreds and so on",
    bind: rounding("round"),
  },
  { names: "trunc", takes: "number, places integer?", gives: "Rounded toward zero", bind: rounding("trunc") },
  { names: "floor", takes: "number", gives: "Rounded down", bind: rounding("floor") },
  { names: "ceil ceiling", takes: "number", gives: "Rounded up", bind: rounding("ceil") },
  {
    names: "mod",
    takes: "number, divisor number",
    gives: "The remainder, as `%` gives it",
    bind: ([a, b]) => arithmetic("%", a!, b!),
  },
  ofDouble("pow power", "The power, as `^` gives it", "double, exponent double"),
  ofDouble("sqrt", "The square root"),
  ofDouble("cbrt", "The cube root"),
  ofDouble("exp", "e to that power"),
  ofDouble("ln", "The natural logarithm"),
  ofDouble("log2", "The logarithm to base 2"),
  {
    names: "log log10",
    takes: "double, other double?",
    gives: "The logarithm to base 10; with two, of the second to the base of the first",
    bind: (args) => args.map((arg) => math("log10", arg)).reduce((base, value) => arithmetic("/", value, base)),
  },
  ...["sin", "cos", "tan", "asin", "acos", "atan"].map((name) =>
    ofDouble(
      name,
      name.startsWith("a")
        ? `The angle, in radians, whose \`${name.slice(1)}\` it is`
        : "That function of an angle in radians",
    ),
  ),
  ofDouble("atan2", "The angle of a point", "y double, x double"),
  { names: "degrees", takes: "double", gives: "Radians as degrees", bind: ([angle]) => times(angle!, 180 / Math.PI) },
  { names: "radians", takes: "double", gives: "Degrees as radians", bind: ([angle]) => times(angle!, Math.PI / 180) },
  { names: "pi", takes: "", gives: "π", bind: () => constant(DOUBLE, Math.PI) },
  {
    names: "random",
    takes: "",
    gives: "A double from 0 up to 1, anew for each row",
    bind: () => call("random", DOUBLE, [], {}),
  },
  { names: "isnan", takes: "double", gives: "Whether it is NaN", bind: ([value]) => isNotANumber(value!) },
  { names: "isinf", takes: "double", gives: "Whether it is an infinity", bind: ([value]) => isInfinite(value!) },
  {
    names: "isfinite",
    takes: "double",
    gives: "Whether it is neither",
    bind: ([value]) => compare(LESS, math("abs", value!), constant(DOUBLE, Infinity)),
  },
];
