// Works out what does not depend on a row, and puts comparisons in the form that a scan can prune by.
import { BOOLEAN, familyOf, isNested, type PrimitiveType } from "../../base/data-type.ts";
import { hasCode } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import { formatScalar } from "../../base/scalar-text.ts";
import { withArena } from "../../columns/kernels/instances.ts";
import { Frame } from "../../columns/vectors/frame.ts";
import { Workspace } from "../../columns/vectors/workspace.ts";
import { compareWithLiteral, mirror } from "../../expr/comparison.ts";
import {
  type Call,
  call,
  connect,
  constant,
  type Expr,
  FALSE,
  type Lambda,
  substitute,
  TRUE,
  withArgs,
} from "../../expr/expression.ts";
import { ANY_OUTCOME } from "../../expr/filter.ts";
import { isExact, isInstant, rangeOf, unitOf } from "../../expr/types.ts";
import { evaluate } from "./evaluate.ts";

const isTruth = (expr: Expr, value: bigint): boolean => expr.kind === "constant" && expr.value === value;

/** What fails is left as it is, since it may be that no row ever reaches it. */
function folded(expr: Call): Expr {
  return withArena(({ heap }) => {
    const space = new Workspace(heap);
    try {
      return constant(expr.type, space.valueAt(evaluate(expr, Frame.of(1, space, [], [])), 0));
    } catch (error) {
      if (hasCode(error, "invalid-value")) return expr;
      throw error;
    }
  });
}

/** The value within a cast that loses nothing and cannot fail but at the ends of time. */
export function beforeWidening(expr: Expr): Expr | undefined {
  if (expr.kind !== "call" || expr.op !== "cast") return undefined;
  const [from, to] = [expr.args[0]!.type, expr.type];
  if (isInstant(from) && isInstant(to)) return unitOf(from) >= unitOf(to) ? expr.args[0] : undefined;
  const isWider =
    isExact(from) &&
    isExact(to) &&
    unitOf(from) >= unitOf(to) &&
    rangeOf(from)[1] * unitOf(from) <= rangeOf(to)[1] * unitOf(to);
  return isWider && rangeOf(from)[0] * unitOf(from) >= rangeOf(to)[0] * unitOf(to) ? expr.args[0] : undefined;
}

function comparison(expr: Call): Expr {
  const [accept, [left, right]] = [expr.detail as number, expr.args as [Expr, Expr]];
  if (left.kind === "constant" && right.kind !== "constant")
    return comparison(call("compare", BOOLEAN, [right, left], mirror(accept)));
  if (right.kind !== "constant") return expr;
  if (right.value === null) return constant(BOOLEAN, null);
  const inner = !isNested(right.type) && familyOf(right.type) === "integer" && beforeWidening(left);
  if (!inner) return expr;
  const literal = {
    type: isInstant(right.type) ? "timestamp" : "number",
    text: formatScalar(right.value, right.type as PrimitiveType),
  } as const;
  const direct = compareWithLiteral(accept, inner, literal);
  return direct?.kind === "call" ? comparison(direct) : expr;
}

function choices({ type, args }: Call): Expr {
  const kept: Expr[] = [];
  let otherwise = args.at(-1)!;
  for (let at = 0; at + 1 < args.length; at += 2) {
    if (args[at]!.kind !== "constant") kept.push(args[at]!, args[at + 1]!);
    if (!isTruth(args[at]!, 1n)) continue;
    otherwise = args[at + 1]!;
    break;
  }
  return kept.length > 0 ? call("case", type, [...kept, otherwise]) : otherwise;
}

function rewritten(expr: Call): Expr {
  const { op, args, type } = expr;
  const [first] = args;
  if (op === "and" || op === "or") {
    const decisive = op === "or" ? TRUE : FALSE;
    if (args.some((arg) => isTruth(arg, decisive.value as bigint))) return decisive;
    return connect(
      op,
      args.filter((arg) => !isTruth(arg, 1n - (decisive.value as bigint))),
    );
  }
  if (op === "not" && first?.kind === "call" && first.op === "not") return first.args[0]!;
  if (op === "not" && first?.kind === "call" && first.op === "compare")
    return call("compare", type, first.args, (first.detail as number) ^ ANY_OUTCOME);
  if (op === "compare") return comparison(expr);
  if (op === "case") return choices(expr);
  if (op !== "macro") return expr;
  const { name, body } = expr.detail as Lambda;
  const known = new Map(args.flatMap((arg, at) => (arg.kind === "constant" ? [[at, arg] as const] : [])));
  return call(op, type, args, { name, body: simplify(substitute(body, known)) } satisfies Lambda);
}

const simplified = new WeakMap<Expr, Expr>();

export function simplify(expr: Expr): Expr {
  if (expr.kind !== "call") return expr;
  return remember(simplified, expr, () => {
    const outer = withArgs(expr, expr.args.map(simplify));
    const isConstant = outer.op !== "random" && outer.args.every(({ kind }) => kind === "constant");
    const result = isConstant ? folded(outer) : rewritten(outer);
    simplified.set(result, result);
    return result;
  });
}
