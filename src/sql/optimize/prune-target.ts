// A statement that writes should read only those files of its target that its other rows can touch: it then also conflicts
// with no commit to the rest. So at each join on the way to the target, the other side's keys prune the scan.
import { isVolatile } from "../../expr/expression.ts";
import { exprsOf, mapInputs, type Plan, type TableInput } from "../plan/plan.ts";
import type { Estimates } from "./estimates.ts";
import { nodesOf } from "./shared-parts.ts";

/** A side with more rows than this and than half of the target's costs more to hold than to read twice. */
const ALWAYS_HELD_ROWS = 200_000;
const CHEAP_KINDS: readonly Plan["kind"][] = ["scan", "rows", "filter", "project", "union"];

/** Whether it gives the same rows again, for little more than reading them. A statement keeps the rows of its streams. */
function isRepeatable(plan: Plan): boolean {
  return [...nodesOf(plan)].every(
    (node) =>
      CHEAP_KINDS.includes(node.kind) && !(node.kind === "scan" ? node.conditions : exprsOf(node)).some(isVolatile),
  );
}

export function pruneTarget(plan: Plan, table: TableInput, estimates: Estimates): Plan {
  const hasTarget = (input: Plan): boolean =>
    [...nodesOf(input)].some((node) => node.kind === "scan" && node.table === table);
  const side = plan.inputs?.findIndex(hasTarget) ?? -1;
  if (side < 0) return plan;
  const pruned = mapInputs(plan, (input, at) => (at === side ? pruneTarget(input, table, estimates) : input));
  if (pruned.kind !== "join") return pruned;
  const dropsUnmatched = pruned.type === "inner" || pruned.type === (side === 0 ? "semi" : "left");
  const [own, other] = [side, 1 - side].map((at) => estimates.rows(plan.inputs![at]!)) as [number, number];
  if (!dropsUnmatched) return pruned;
  const holdsTarget = other > Math.max(ALWAYS_HELD_ROWS, own / 2) && (side === 0) === Boolean(pruned.buildsLeft);
  if (!holdsTarget) return { ...pruned, buildsLeft: side === 1, prunesBy: "held" as const };
  return isRepeatable(plan.inputs![1 - side]!) ? { ...pruned, prunesBy: "streamed" as const } : pruned;
}
