// An expression whose names and types are settled, as plain data that can be sent to a worker. The many functions of SQL
// are bound to the few operations here, which `engine/evaluate/` runs on vectors.
import { encodeUtf8 } from "../base/bytes.ts";
import { BOOLEAN, type DataType, LONG, STRING, typeName } from "../base/data-type.ts";
import { LakeError } from "../base/lake-error.ts";
import { LIMITS } from "../base/limits.ts";
import { remember } from "../base/remember.ts";
import { type Scalar, tupleKey } from "../base/scalar.ts";
import { serialOf } from "../base/serial-of.ts";
import type { Literal } from "./sql.ts";

export type LogicOp =
  "and" | "or" | "not" | "isNull" | "case" | "coalesce" | "compare" | "same" | "in" | "fail" | "macro" | "sortKey";
export type NumberOp = "arithmetic" | "cast" | "relabel" | "math" | "random" | "daysToMonths" | "monthsToDays";
export type TextOp = "like" | "length" | "substring" | "concat" | "position" | "changeCase" | "trimSpaces";
export type NestedOp =
  "pack" | "field" | "listLength" | "element" | "findItem" | "mapItems" | "sortItems" | "joinItems";
/** These make a JavaScript value of each argument. */
export type ValueOp =
  | "parse"
  | "format"
  | "toJson"
  | "jsonPath"
  | "likeAny"
  | "trim"
  | "replace"
  | "reverse"
  | "repeat"
  | "pad"
  | "split"
  | "codePoint"
  | "character"
  | "regexTest"
  | "regexExtract"
  | "regexExtractAll"
  | "regexReplace"
  | "regexSplit"
  | "shiftZone"
  | "strftime"
  | "strptime"
  | "intervalPart"
  | "formatInterval";
export type Op = LogicOp | NumberOp | TextOp | NestedOp | ValueOp;

/** In a query its number is unique. In a filter it is the field's key. */
export interface ColumnRef {
  readonly kind: "column";
  readonly type: DataType;
  readonly id: number;
  readonly name: string;
}

export interface Constant {
  readonly kind: "constant";
  readonly type: DataType;
  /** A struct or a list is its packed bytes. */
  readonly value: Scalar | null;
  /** How it was written. A literal takes on the type of what it meets. */
  readonly literal?: Literal | undefined;
}

export interface Call {
  readonly kind: "call";
  readonly type: DataType;
  readonly op: Op;
  readonly args: readonly Expr[];
  /** Whatever else the operation needs, such as the outcomes that a comparison accepts. */
  readonly detail: unknown;
  /** How many terms it has in all, and how deep they nest. Both are bounded, and so is every walk over it. */
  readonly size: number;
  readonly depth: number;
}

export type Expr = ColumnRef | Constant | Call;

/** The detail of an operation with an expression of its own, whose columns are numbered from 0. */
export interface Lambda {
  readonly name: string;
  readonly body: Expr;
}

/** The detail of `in`. A long list is filled only before the query runs. */
export interface InValues {
  /** Unique, so that the set made of it can be kept on any thread. */
  readonly id: number;
  readonly values: Scalar[];
  readonly isLong: boolean;
}

/** A fault in an expression, to which the binder adds the place. */
export class BindError extends LakeError {
  constructor(reason: string) {
    super("invalid-query", reason);
  }
}

export function constant(type: DataType, value: Scalar | null): Constant {
  return { kind: "constant", type, value };
}

export const TRUE = constant(BOOLEAN, 1n);
export const FALSE = constant(BOOLEAN, 0n);
export const long = (value: number | bigint): Constant => constant(LONG, BigInt(value));
export const text = (value: string): Constant => constant(STRING, encodeUtf8(value));

export function call(op: Op, type: DataType, args: readonly Expr[], detail?: unknown): Call {
  let [size, depth] = [1, 1];
  for (const arg of args) {
    size += arg.kind === "call" ? arg.size : 1;
    if (arg.kind === "call") depth = Math.max(depth, arg.depth + 1);
  }
  if (size > LIMITS.expressionTerms)
    throw new BindError(`an expression has more terms than the limit of ${LIMITS.expressionTerms}`);
  if (depth > LIMITS.expressionDepth)
    throw new BindError(`an expression nests deeper than the limit of ${LIMITS.expressionDepth}`);
  return { kind: "call", type, op, args, detail, size, depth };
}

export function parameter(type: DataType, id = 0): ColumnRef {
  return { kind: "column", type, id, name: `$${id + 1}` };
}

/** A function that is written as an expression. Each argument is computed once, however often the body uses it. */
export function macro(name: string, args: readonly Expr[], build: (...parameters: Expr[]) => Expr): Expr {
  const body = build(...args.map((arg, at) => (arg.kind === "constant" ? arg : parameter(arg.type, at))));
  return call("macro", body.type, args, { name, body } satisfies Lambda);
}

export const not = (value: Expr): Expr => call("not", BOOLEAN, [value]);
export const isNull = (value: Expr): Expr => call("isNull", BOOLEAN, [value]);
export const relabel = (value: Expr, type: DataType): Expr => call("relabel", type, [value]);
/** Raises an error for any row that reaches it. */
export const fail = (type: DataType, reason: string): Expr => call("fail", type, [], reason);

/** The two values have one type. Without `otherwise` it is null. */
export function when(condition: Expr, value: Expr, otherwise: Expr = constant(value.type, null)): Expr {
  return call("case", value.type, [condition, value, otherwise]);
}

export function operandsOf(op: "and" | "or", expr: Expr): readonly Expr[] {
  return expr.kind === "call" && expr.op === op ? expr.args : [expr];
}

export function connect(op: "and" | "or", operands: readonly Expr[]): Expr {
  const args = operands.flatMap((operand) => operandsOf(op, operand));
  return args.length > 1 ? call(op, BOOLEAN, args) : (args[0] ?? (op === "and" ? TRUE : FALSE));
}

/** Rebuilds an expression from the top. Where `replace` gives something, the walk goes no deeper. */
export function replaceTerms(expr: Expr, replace: (term: Expr) => Expr | undefined): Expr {
  const replaced = replace(expr);
  if (replaced || expr.kind !== "call") return replaced ?? expr;
  return withArgs(
    expr,
    expr.args.map((arg) => replaceTerms(arg, replace)),
  );
}

export function withArgs(expr: Call, args: readonly Expr[]): Call {
  return args.every((arg, at) => arg === expr.args[at]) ? expr : call(expr.op, expr.type, args, expr.detail);
}

export function substitute(expr: Expr, columns: ReadonlyMap<number, Expr>): Expr {
  return replaceTerms(expr, (term) => (term.kind === "column" ? columns.get(term.id) : undefined));
}

/** Each once. */
export function columnsOf(exprs: readonly Expr[], found = new Map<number, ColumnRef>()): ColumnRef[] {
  const visit = (expr: Expr): unknown =>
    expr.kind === "call" ? expr.args.forEach(visit) : expr.kind === "column" && found.set(expr.id, expr);
  exprs.forEach(visit);
  return [...found.values()];
}

export function someTerm(expr: Expr, test: (term: Call) => boolean): boolean {
  return expr.kind === "call" && (test(expr) || expr.args.some((arg) => someTerm(arg, test)));
}

/** Whether it may give another value each time, so that it can be neither moved nor shared. */
export const isVolatile = (expr: Expr): boolean => someTerm(expr, ({ op }) => op === "random");

const keys = new WeakMap<Expr, string>();

function detailKey({ op, detail }: Call): string {
  if (op === "random" || (op === "in" && (detail as InValues).isLong)) return `#${serialOf(detail as object)}`;
  if (op === "in") return tupleKey((detail as InValues).values);
  return (detail as Lambda | undefined)?.body ? keyOf((detail as Lambda).body) : JSON.stringify(detail);
}

/** Text that is equal where two expressions are the same. */
export function keyOf(expr: Expr): string {
  if (expr.kind === "column") return `#${expr.id}`;
  return remember(keys, expr, () => {
    const inside =
      expr.kind === "constant" ? tupleKey([expr.value]) : `${expr.op} ${detailKey(expr)} ${expr.args.map(keyOf)}`;
    return `(${typeName(expr.type)} ${inside})`;
  });
}
