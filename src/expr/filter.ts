// A filter as plain data, which can be sent to a worker. NOT has been pushed into its predicates, so a row for which
// one is unknown is dropped just as if it were false.

import type { PrimitiveType } from "../base/data-type.ts";
import type { Scalar } from "../base/scalar.ts";
import { columnsOf, type Expr } from "./expression.ts";
import type { ValueList } from "./value-list.ts";

/** How a value stands to a literal. A comparison is the set of outcomes that it accepts. */
export const LESS = 1;
export const EQUAL = 2;
export const GREATER = 4;
export const ANY_OUTCOME = LESS | EQUAL | GREATER;

/** In a LIKE pattern, where every other token is a byte. The kernel has the same numbers. */
export const ANY_TEXT = 256;
export const ONE_CHARACTER = 257;

interface Test {
  /** The field's key. */
  readonly key: number;
  readonly type: PrimitiveType;
  /** Unique in its filter, so that what is derived from the test can be cached on any thread. */
  readonly id: number;
}

/** A test of a value. It is never true of null, negated or not. */
export type ValueTest =
  | (Test & { readonly op: "compare"; readonly accept: number; readonly value: Scalar })
  | (Test & { readonly op: "in"; readonly values: ValueList; readonly negated: boolean })
  | (Test & { readonly op: "like"; readonly pattern: Uint16Array; readonly negated: boolean });

export type Predicate = ValueTest | { readonly op: "null"; readonly key: number; readonly negated: boolean };

/** Any other condition. It prunes nothing, and its columns are numbered by their fields' keys. */
export interface ExpressionTest {
  readonly op: "expression";
  readonly condition: Expr;
  readonly keys: readonly number[];
}

/**
 * A bound filter, as plain data. NOT has been pushed into the predicates, so "unknown" behaves as "false"
 * everywhere and three-valued logic needs no third value.
 */
export type Filter =
  boolean | Predicate | ExpressionTest | { readonly op: "and" | "or"; readonly operands: readonly Filter[] };

export function expressionTest(condition: Expr): ExpressionTest {
  return { op: "expression", condition, keys: columnsOf([condition]).map(({ id }) => id) };
}

export function combine(op: "and" | "or", filters: readonly Filter[]): Filter {
  const decisive = op === "or";
  if (filters.includes(decisive)) return decisive;
  const operands = filters.flatMap((filter) => {
    if (typeof filter === "boolean") return [];
    return filter.op === op && "operands" in filter ? filter.operands : [filter];
  });
  return operands.length > 1 ? { op, operands } : (operands[0] ?? !decisive);
}

/** Replaces each predicate, and simplifies. Operands after a decisive one are not visited. */
export function rewrite(
  filter: Filter,
  replace: (predicate: Predicate) => Filter,
  replaceExpression = (test: ExpressionTest): Filter => test,
): Filter {
  if (typeof filter === "boolean") return filter;
  if (filter.op === "expression") return replaceExpression(filter);
  if (!("operands" in filter)) return replace(filter);
  const operands: Filter[] = [];
  for (const operand of filter.operands) {
    const replaced = rewrite(operand, replace, replaceExpression);
    if (replaced === (filter.op === "or")) return replaced;
    operands.push(replaced);
  }
  return combine(filter.op, operands);
}

function testsOf(filter: Filter): (Predicate | ExpressionTest)[] {
  if (typeof filter === "boolean") return [];
  return "operands" in filter ? filter.operands.flatMap(testsOf) : [filter];
}

export function predicatesOf(filter: Filter): Predicate[] {
  return testsOf(filter).filter((test) => test.op !== "expression");
}

export function expressionsOf(filter: Filter): ExpressionTest[] {
  return testsOf(filter).filter((test) => test.op === "expression");
}

export function keysOf(filter: Filter): number[] {
  return [...new Set(predicatesOf(filter).map((predicate) => predicate.key))];
}
