import { typeName } from "../../base/data-type.ts";
import { toCondition, unify } from "../coerce.ts";
import { compare } from "../comparison.ts";
import { call, connect, constant, type Expr, fail, isNull, macro, text, when } from "../expression.ts";
import { EQUAL, GREATER, LESS } from "../filter.ts";
import { type FunctionRow, knownText } from "./function-row.ts";

export function coalesce(values: readonly Expr[]): Expr {
  const args = unify(values);
  return call("coalesce", args[0]!.type, args);
}

function extreme(name: string, accept: number): FunctionRow["bind"] {
  const better = (a: Expr, b: Expr): Expr => when(connect("or", [isNull(a), compare(accept, b, a)]), b, a);
  return (args) => unify(args).reduce((best, next) => macro(name, [best, next], better));
}

export const generalFunctions = (): FunctionRow[] => [
  {
    names: "coalesce ifnull",
    takes: "value...",
    gives: "The first that is not null. Later ones are computed only where they are needed",
    bind: coalesce,
  },
  {
    names: "nullif",
    takes: "value, other value",
    gives: "Null if the two are equal, and else the first",
    bind: (args) =>
      macro("nullif", args, (value, other) => when(compare(EQUAL, value, other), constant(value.type, null), value)),
  },
  {
    names: "if",
    takes: "boolean, value, other value",
    gives: "The first value if the condition is true, and else the other",
    bind: ([condition, ...values]) => when(toCondition(condition!), ...(unify(values) as [Expr, Expr])),
  },
  { names: "greatest", takes: "value...", gives: "The greatest that is not null", bind: extreme("greatest", GREATER) },
  { names: "least", takes: "value...", gives: "The least that is not null", bind: extreme("least", LESS) },
  { names: "typeof", takes: "value", gives: "The name of its type", bind: ([value]) => text(typeName(value!.type)) },
  {
    names: "error",
    takes: "text",
    gives: "Fails the query, if any row reaches it",
    bind: ([reason]) => fail({ kind: "null" }, knownText(reason!, "the message")),
  },
];
