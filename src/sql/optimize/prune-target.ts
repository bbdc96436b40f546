// A statement that writes should read only those files of its target that its other rows can touch: it then also conflicts
// with no commit to the rest. So each join on the way to the target holds its other side, whose keys prune the scan.
import { mapInputs, type Plan, type TableInput } from "../plan/plan.ts";
import type { Estimates } from "./estimates.ts";
import { nodesOf } from "./shared-parts.ts";

/** A side with more rows than this and than half of the target's would cost more to hold than the target does to read. */
const ALWAYS_HELD_ROWS = 200_000;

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
  return other <= Math.max(ALWAYS_HELD_ROWS, own / 2) ? { ...pruned, buildsLeft: side === 1, prunes: true } : pruned;
}
