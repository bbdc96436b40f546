// The rewrites, in their order. Each takes a plan and gives one with the same rows.

import { pause } from "../../base/pause.ts";
import { type ColumnRef, columnsOf } from "../../expr/expression.ts";
import type { ScanOptions } from "../../table/scan-options.ts";
import { mapInputs, type Plan, type Shared, type TableInput, usedColumns } from "../plan/plan.ts";
import { Estimates } from "./estimates.ts";
import { orderJoins } from "./order-joins.ts";
import { pruneColumns, type SharedNeeds } from "./prune-columns.ts";
import { pruneTarget } from "./prune-target.ts";
import { pushFilters } from "./push-filters.ts";
import { readFields } from "./read-fields.ts";
import { allNodesOf, inlineUnshared, partsOf } from "./shared-parts.ts";
import { surveyScan } from "./survey.ts";

export interface Optimized {
  readonly plan: Plan;
  readonly columns: readonly ColumnRef[];
  readonly needs: SharedNeeds;
  readonly estimates: Estimates;
}

/** `target` is the table that a statement writes. */
export async function optimize(
  plan: Plan,
  columns: readonly ColumnRef[],
  options: ScanOptions,
  target?: TableInput,
): Promise<Optimized> {
  const [root, estimates]: [Shared, Estimates] = [{ name: "query", plan }, new Estimates()];
  inlineUnshared(root);
  const parts = [...partsOf(root).keys()];
  const rewrite = async (change: (part: Shared) => Plan, order = parts): Promise<void> => {
    for (const part of order) {
      await pause();
      part.plan = change(part);
    }
  };
  await rewrite((part) => pushFilters(readFields(part.plan)));

  const nodes = allNodesOf(root.plan);
  const keyed = nodes.flatMap((node) =>
    node.kind === "scan" ? columnsOf(node.conditions) : node.kind === "project" ? [] : usedColumns(node),
  );
  const renamed = nodes.flatMap((node) =>
    node.kind === "project" || node.kind === "shared" ? node.columns.map(({ value }) => value) : [],
  );
  const used = new Set([...keyed, ...renamed].flatMap((value) => (value.kind === "column" ? [value.id] : [])));
  // Planning a large table twice costs more than it gains, unless there are joins to order.
  const hasJoins = nodes.some(({ kind }) => kind === "join");
  const surveys = nodes
    .filter((node) => node.kind === "scan")
    .map(async (scan) => [scan, await surveyScan(scan, used, hasJoins ? estimates : undefined, options)] as const);
  const surveyed = new Map<Plan, Plan>(await Promise.all(surveys));
  const withSurveys = (node: Plan): Plan => surveyed.get(node) ?? mapInputs(node, withSurveys);
  await rewrite((part) => orderJoins(withSurveys(part.plan), estimates));

  if (target) await rewrite((part) => pruneTarget(part.plan, target, estimates));

  const needs: SharedNeeds = new Map();
  await rewrite(
    (part) => pruneColumns(part.plan, part === root ? columns : [...(needs.get(part)?.values() ?? [])], needs),
    parts.toReversed(),
  );
  return { plan: root.plan, columns, needs, estimates };
}
