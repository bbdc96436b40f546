// Leaves out what nothing reads, and tells a sort how many rows are wanted of it.
import { remember } from "../../base/remember.ts";
import type { ColumnRef } from "../../expr/expression.ts";
import { mapInputs, neededFrom, type Plan, type Shared } from "../plan/plan.ts";

/** By part, the columns that its readers need. */
export type SharedNeeds = Map<Shared, Map<number, ColumnRef>>;

function withoutUnused(plan: Plan, isNeeded: (column: ColumnRef) => boolean): Plan {
  const anyNeeded = ({ outputs }: { outputs: readonly ColumnRef[] }): boolean => outputs.some(isNeeded);
  switch (plan.kind) {
    case "scan":
    case "rows":
      return { ...plan, columns: plan.columns.filter(isNeeded) };
    case "shared":
    case "project":
      return { ...plan, columns: plan.columns.filter(({ column }) => isNeeded(column)) };
    case "expand":
      return {
        ...plan,
        outputs: plan.outputs.filter(isNeeded),
        sets: plan.sets.map((set) => set.filter((_, at) => isNeeded(plan.outputs[at]!))),
      };
    case "union":
      return { ...plan, outputs: plan.outputs.filter(isNeeded) };
    case "aggregate":
      return { ...plan, aggregates: plan.aggregates.filter(anyNeeded) };
    case "window":
      return { ...plan, functions: plan.functions.filter(anyNeeded) };
    default:
      return plan;
  }
}

/** `rows` is how many of its first rows are read. */
export function pruneColumns(given: Plan, needed: readonly ColumnRef[], shared: SharedNeeds, rows = Infinity): Plan {
  const ids = new Set(needed.map(({ id }) => id));
  const plan = withoutUnused(given, ({ id }) => ids.has(id));
  if (plan.kind === "shared")
    for (const { value } of plan.columns)
      remember(shared, plan.source, () => new Map()).set((value as ColumnRef).id, value as ColumnRef);
  const isIdle =
    (plan.kind === "project" && plan.columns.length === 0) || (plan.kind === "window" && plan.functions.length === 0);
  if (isIdle) return pruneColumns(plan.inputs[0], needed, shared, rows);
  const wanted =
    plan.kind === "limit"
      ? plan.offset + Math.min(plan.count, rows)
      : plan.kind === "project" || plan.kind === "union"
        ? rows
        : Infinity;
  const pruned = mapInputs(plan, (input) => pruneColumns(input, neededFrom(input, plan, needed), shared, wanted));
  return pruned.kind === "sort" && rows < Infinity ? { ...pruned, limit: rows } : pruned;
}
