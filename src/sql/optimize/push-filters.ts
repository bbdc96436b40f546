// Moves each condition as far toward the scans as it can go.
import { simplify } from "../../engine/evaluate/simplify.ts";
import type { Definition } from "../../engine/query/pipeline.ts";
import {
  columnsOf,
  connect,
  type Expr,
  isVolatile,
  keyOf,
  type Op,
  operandsOf,
  substitute,
} from "../../expr/expression.ts";
import { covers, filter, type JoinPlan, mapExprs, mapInputs, outputsOf, type Plan } from "../plan/plan.ts";

/** A condition is not put in terms of columns whose definitions have more terms than this between them. */
const LARGEST_DEFINITIONS = 200;
/** These are null if any argument is. */
const STRICT: readonly Op[] = [
  "not",
  "compare",
  "in",
  "arithmetic",
  "cast",
  "relabel",
  "math",
  "like",
  "length",
  "substring",
  "changeCase",
  "field",
];

/** The parts of a condition. What every branch of an OR has is taken out of it, since it may be the key of a join. */
export function conjunctsOf(condition: Expr): Expr[] {
  return operandsOf("and", simplify(condition)).flatMap((conjunct) => {
    if (conjunct.kind === "constant" && conjunct.value === 1n) return [];
    const branches = operandsOf("or", conjunct).map((branch) => operandsOf("and", branch));
    const keys = branches.map((branch) => new Set(branches.length > 1 ? branch.map(keyOf) : []));
    const isCommon = (part: Expr): boolean => keys.every((some) => some.has(keyOf(part)));
    const common = branches[0]!.filter(isCommon);
    if (common.length === 0) return [conjunct];
    return [
      ...common,
      ...conjunctsOf(
        connect(
          "or",
          branches.map((branch) =>
            connect(
              "and",
              branch.filter((part) => !isCommon(part)),
            ),
          ),
        ),
      ),
    ];
  });
}

function partition(conditions: readonly Expr[], test: (condition: Expr) => boolean): [passed: Expr[], rest: Expr[]] {
  const passed = conditions.filter(test);
  return [passed, conditions.filter((condition) => !passed.includes(condition))];
}

/** What an OR over both sides of a join says of one side alone. */
function impliedFor(side: Plan, conditions: readonly Expr[]): Expr[] {
  return conditions.flatMap((condition) => {
    const branches = operandsOf("or", condition).map((branch) =>
      operandsOf("and", branch).filter((part) => covers(side, part)),
    );
    return branches.length > 1 && branches.every((parts) => parts.length > 0)
      ? [
          connect(
            "or",
            branches.map((parts) => connect("and", parts)),
          ),
        ]
      : [];
  });
}

function isNullWithout(side: Plan, expr: Expr): boolean {
  if (expr.kind !== "call") return expr.kind === "column" && outputsOf(side).has(expr.id);
  return STRICT.includes(expr.op) && expr.args.some((arg) => isNullWithout(side, arg));
}

/** Whether a condition drops every row that has nulls for a side. */
function rejectsNulls(side: Plan, condition: Expr): boolean {
  const [inner] = condition.kind === "call" && condition.op === "not" ? condition.args : [];
  return isNullWithout(side, inner?.kind === "call" && inner.op === "isNull" ? inner.args[0]! : condition);
}

function pushIntoJoin(plan: JoinPlan, above: readonly Expr[]): Plan {
  const [{ type }, [left, right]] = [plan, plan.inputs];
  const needs = (side: Plan): boolean => above.some((condition) => rejectsNulls(side, condition));
  if ((type === "left" && needs(right)) || (type === "full" && needs(left)))
    return pushIntoJoin({ ...plan, type: type === "left" ? "inner" : "left" }, above);
  if (type === "full" && needs(right)) return pushIntoJoin({ ...plan, type: "left", inputs: [right, left] }, above);
  const own = [...plan.conditions.flatMap(conjunctsOf), ...(type === "inner" ? above : [])];
  const fits = (side: Plan) => (condition: Expr) =>
    type !== "full" && covers(side, condition) && !isVolatile(condition);
  const [outerLeft, kept] = partition(type === "inner" ? [] : above, fits(left));
  const dropsLeft = type === "inner" || type === "semi";
  const [toLeft, others] = partition(own, (condition) => dropsLeft && fits(left)(condition));
  const [toRight, conditions] = partition(others, fits(right));
  const implied = (side: Plan): Expr[] =>
    type === "inner"
      ? impliedFor(
          side,
          conditions.filter((condition) => !isVolatile(condition)),
        )
      : [];
  const inputs = [
    pushFilters(left, [...outerLeft, ...toLeft, ...implied(left)]),
    pushFilters(right, [...toRight, ...implied(right)]),
  ] as const;
  return filter({ ...plan, inputs, conditions }, kept);
}

/** Pushes what it can through definitions. With `onlyThose`, a condition may use no other column. */
function pushThrough(plan: Plan, definitions: readonly Definition[], above: readonly Expr[], onlyThose: boolean): Plan {
  const values = new Map(definitions.map(({ column, value }) => [column.id, value]));
  const [passed, kept] = partition(above, (condition) => {
    const used = columnsOf([condition]).map(({ id }) => values.get(id));
    const size = used.reduce((terms, value) => terms + (value?.kind === "call" ? value.size : 0), 0);
    const isSmall =
      size === 0 ||
      (size <= LARGEST_DEFINITIONS && (condition.kind !== "call" || condition.size <= LARGEST_DEFINITIONS));
    return isSmall && used.every((value) => (value ? !isVolatile(value) : !onlyThose));
  });
  return filter(
    mapInputs(plan, (input) =>
      pushFilters(
        input,
        passed.flatMap((condition) => conjunctsOf(substitute(condition, values))),
      ),
    ),
    kept,
  );
}

/** It also simplifies every expression on its way. `above` are conditions on the plan's rows. */
export function pushFilters(given: Plan, above: readonly Expr[] = []): Plan {
  const plan = mapExprs(given, simplify);
  switch (plan.kind) {
    case "filter": {
      const [fixed, movable] = partition(plan.conditions.flatMap(conjunctsOf), isVolatile);
      return fixed.length > 0
        ? filter(pushFilters(plan.inputs[0], movable), [...fixed, ...above])
        : pushFilters(plan.inputs[0], [...movable, ...above]);
    }
    case "scan":
      return {
        ...plan,
        conditions: [
          ...new Map([...plan.conditions, ...above].map((condition) => [keyOf(condition), condition])).values(),
        ],
      };
    case "join":
      return pushIntoJoin(plan, above);
    case "project":
      return pushThrough(plan, plan.columns, above, false);
    case "aggregate":
      return plan.groups.length > 0
        ? pushThrough(plan, plan.groups, above, true)
        : filter(
            mapInputs(plan, (input) => pushFilters(input)),
            above,
          );
    case "union":
    case "sort":
      return mapInputs(plan, (input) => pushFilters(input, above));
    default: {
      const isPerRow = plan.kind === "unnest" || plan.kind === "expand";
      const [passed, kept] = partition(above, (condition) => isPerRow && covers(plan.inputs[0], condition));
      return filter(
        mapInputs(plan, (input) => pushFilters(input, passed)),
        kept,
      );
    }
  }
}
