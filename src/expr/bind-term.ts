// From what was written to a typed expression. What a name means, and whether there may be aggregates or subqueries, is
// up to the place where the expression stands.
import { BINARY, STRING } from "../base/data-type.ts";
import { field } from "../base/field.ts";
import { LIMITS } from "../base/limits.ts";
import type { Steps } from "../base/pause.ts";
import { arithmetic, negate } from "./arithmetic.ts";
import { cast, literalConstant, toCondition, typeOfAll, unify } from "./coerce.ts";
import { compare, inList, like, same } from "./comparison.ts";
import { BindError, call, connect, constant, type Expr, FALSE, isNull, not, TRUE, text } from "./expression.ts";
import { EQUAL, GREATER, LESS } from "./filter.ts";
import { argumentsFor } from "./functions/function-row.ts";
import { isAnyOf, jsonPath, member } from "./functions/nested.ts";
import { scalarFunctions } from "./functions/registry.ts";
import { concatenate } from "./functions/text.ts";
import { COMPARISONS, termsOf } from "./parse-term.ts";
import { suggestion } from "./suggest.ts";
import type { FunctionCall, Term } from "./syntax.ts";
import type { Token, Tokens } from "./tokens.ts";
import { isBytes } from "./types.ts";

export interface Environment {
  readonly tokens: Tokens;
  /** Microseconds since 1970. */
  readonly now: bigint;
  /** The column that a path starts with, and the names that are left to look inside it. */
  column(path: readonly Token[]): { value: Expr; rest: readonly Token[] };
  /** Binds a subquery or a call that is not of a scalar function. */
  special?(term: Term): Expr | undefined;
  /** What a term has already been bound to, by other rules. */
  known?: ((term: Term) => Expr | undefined) | undefined;
  /** The names of such functions, for suggestions. */
  readonly otherFunctions?: readonly string[];
  /** Takes work that must be done before the expression is used. */
  defer(steps: Steps<void>): void;
}

/** The parts of `(a, b)`, or else the term alone. */
export function rowOf(term: Term): readonly Term[] {
  return term.kind === "operator" && term.name === "row" ? term.args : [term];
}

/** Gives a `BindError` its place in the text. */
export function placed<T>(tokens: Tokens, at: number, bind: () => T): T {
  try {
    return bind();
  } catch (error) {
    throw error instanceof BindError ? tokens.error(error.reason, at) : error;
  }
}

/** Rows compare by their first parts that differ. */
function compareRows(accept: number, left: readonly Expr[], right: readonly Expr[]): Expr {
  if (left.length !== right.length || left.length === 0)
    throw new BindError(`one side has ${left.length} values, and the other ${right.length}`);
  const each = (outcomes: number): Expr[] => left.map((value, at) => compare(outcomes, value, right[at]!));
  if (accept === EQUAL || accept === (LESS | GREATER)) return connect(accept === EQUAL ? "and" : "or", each(accept));
  if (left.length === 1) return each(accept)[0]!;
  const rest = compareRows(accept, left.slice(1), right.slice(1));
  return connect("or", [each(accept & ~EQUAL)[0]!, connect("and", [each(EQUAL)[0]!, rest])]);
}

function callFunction(name: string, args: readonly Expr[], now: bigint): Expr {
  const row = scalarFunctions().get(name)!;
  return row.bind(argumentsFor(name, row, args), now);
}

function applyOperator(name: string, args: readonly Expr[]): Expr {
  const [left, right] = args as [Expr, Expr];
  switch (name) {
    case "and":
    case "or":
      return connect(name, args.map(toCondition));
    case "not":
      return not(toCondition(left));
    case "is null":
      return isNull(left);
    case "is true":
    case "is false":
      return same(toCondition(left), name === "is true" ? TRUE : FALSE);
    case "is not distinct from":
      return same(left, right);
    case "between":
      return connect("and", [compare(GREATER | EQUAL, left, right), compare(LESS | EQUAL, left, args[2]!)]);
    case "like":
    case "ilike":
      return like(args, name === "ilike");
    case "in list":
      return isAnyOf(left, right);
    case "[]":
      return member(left, right);
    case "->":
    case "->>":
      return jsonPath(left, right, name === "->" ? "json" : "text");
    case "||":
      return concatenate(
        args.some(({ type }) => type.kind === "list")
          ? typeOfAll(args)
          : args.every(({ type }) => isBytes(type) && type.kind !== "uuid")
            ? BINARY
            : STRING,
        args,
      );
    case "^":
      return callFunction("pow", args, 0n);
    case "row":
      return call("pack", { kind: "struct", children: args.map(({ type }, at) => field(`v${at + 1}`, type)) }, args);
  }
  if (name.includes("~")) {
    const found = callFunction("regexp_matches", [left, right, text(name.endsWith("*") ? "i" : "")], 0n);
    return name.startsWith("!") ? not(found) : found;
  }
  if (args.length === 1) return name === "-" ? negate(left) : left;
  return arithmetic(name, left, right);
}

export class TermBinder {
  readonly #environment: Environment;
  #depth = 0;

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  readonly bind = (term: Term): Expr => {
    const { tokens } = this.#environment;
    if (this.#depth++ > LIMITS.expressionDepth)
      throw tokens.error(`an expression nests deeper than the limit of ${LIMITS.expressionDepth}`, term.at);
    const bound = placed(tokens, term.at, () => this.#environment.known?.(term) ?? this.#bind(term));
    this.#depth--;
    return bound;
  };

  condition(term: Term): Expr {
    return placed(this.#environment.tokens, term.at, () => toCondition(this.bind(term)));
  }

  #bind(term: Term): Expr {
    const { bind } = this;
    switch (term.kind) {
      case "literal":
        return literalConstant(term.literal);
      case "name": {
        const { value, rest } = this.#environment.column(term.path);
        return rest.reduce(
          (outer, name) => placed(this.#environment.tokens, name.at, () => member(outer, text(name.text))),
          value,
        );
      }
      case "cast": {
        const value = cast(bind(term.value), term.type, term.isTry);
        return value.kind === "constant" ? constant(value.type, value.value) : value;
      }
      case "struct": {
        const values = term.values.map(bind);
        if (new Set(term.names).size < values.length) throw new BindError("this struct has a name twice");
        return call(
          "pack",
          { kind: "struct", children: values.map(({ type }, at) => field(term.names[at]!, type)) },
          values,
        );
      }
      case "case":
        return this.#case(term);
      case "in":
        return this.#in(term);
      case "operator": {
        const accept = COMPARISONS.get(term.name);
        if (accept === undefined) return applyOperator(term.name, term.args.map(bind));
        return compareRows(accept, rowOf(term.args[0]!).map(bind), rowOf(term.args[1]!).map(bind));
      }
      default:
        return this.#environment.special?.(term) ?? this.#call(term as FunctionCall);
    }
  }

  #case({ value, whens, otherwise }: Term & { kind: "case" }): Expr {
    const tested = value && this.bind(value);
    const conditions = whens.map(([test]) => (tested ? compare(EQUAL, tested, this.bind(test)) : this.condition(test)));
    const results = unify([
      ...whens.map(([, result]) => this.bind(result)),
      otherwise ? this.bind(otherwise) : constant({ kind: "null" }, null),
    ]);
    return call("case", results[0]!.type, [
      ...conditions.flatMap((condition, at) => [condition, results[at]!]),
      results.at(-1)!,
    ]);
  }

  #in({ value, items }: Term & { kind: "in" }): Expr {
    const row = rowOf(value).map(this.bind);
    if (row.length !== 1)
      return connect(
        "or",
        termsOf(items).map((item) => compareRows(EQUAL, row, rowOf(item).map(this.bind))),
      );
    return inList(
      row[0]!,
      items.map((item) => ("kind" in item ? this.bind(item) : item)),
      this.#environment.defer,
    );
  }

  #call(term: FunctionCall): Expr {
    const { name, args } = term;
    const { otherFunctions = [], now } = this.#environment;
    if (!scalarFunctions().has(name))
      throw new BindError(
        `unknown function ${name}${suggestion(name, [...scalarFunctions().keys(), ...otherFunctions])}`,
      );
    if (term.over || term.filter || term.distinct || term.orderBy || term.withinGroup || term.ignoreNulls)
      throw new BindError(`${name} is not an aggregate or a window function`);
    return callFunction(name, args.map(this.bind), now);
  }
}
