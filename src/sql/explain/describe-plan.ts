// A plan as a tree of lines. After a run, each line also has its rows and its time, and a scan's what it skipped.
import type { Aggregate, Definition } from "../../engine/query/pipeline.ts";
import type { ScanReport } from "../../engine/scan/report.ts";
import type { Expr } from "../../expr/expression.ts";
import type { Optimized } from "../optimize/optimize.ts";
import { allNodesOf, partsOf } from "../optimize/shared-parts.ts";
import type { Plan } from "../plan/plan.ts";
import type { Execution } from "../run/execution.ts";
import { describeDirection, describeExpression } from "./describe-expression.ts";

const whole = (count: number): string => Math.round(count).toLocaleString("en");
const listed = (exprs: readonly Expr[], separator = ", "): string => exprs.map(describeExpression).join(separator);
const all = (conditions: readonly Expr[]): string =>
  conditions
    .map((one) =>
      one.kind === "call" && one.op === "or" && conditions.length > 1
        ? `(${describeExpression(one)})`
        : describeExpression(one),
    )
    .join(" AND ");
const aggregateText = ({ op, args }: Aggregate): string => `${op}(${listed(args) || "*"})`;

function definitionText({ column, value }: Definition): string {
  const text = describeExpression(value);
  return text === column.name ? text : `${text} AS ${column.name}`;
}

function titleOf(plan: Plan): string {
  switch (plan.kind) {
    case "scan":
      return `Scan ${plan.table.name} (${listed(plan.columns)})${plan.conditions.length > 0 ? ` where ${all(plan.conditions)}` : ""}`;
    case "rows":
      return `Read ${plan.input.name} (${listed(plan.columns)})`;
    case "one":
      return "One row";
    case "shared":
      return `Reuse ${plan.source.name} (${plan.columns.map(definitionText).join(", ")})`;
    case "filter":
      return `Filter ${all(plan.conditions)}`;
    case "project":
      return `Compute ${plan.columns.map(definitionText).join(", ")}`;
    case "expand":
      return `Expand into ${whole(plan.sets.length)} of (${listed(plan.outputs)})`;
    case "unnest":
      return plan.times
        ? `Repeat ${describeExpression(plan.times)} times`
        : `Unnest ${listed(plan.lists.map(({ value }) => value))}`;
    case "aggregate":
      return [
        plan.aggregates.length > 0 ? `Aggregate ${plan.aggregates.map(aggregateText).join(", ")}` : "Distinct",
        listed(plan.groups.map(({ value }) => value)),
      ]
        .filter(Boolean)
        .join(" by ");
    case "window":
      return `Window ${plan.functions.map((one) => (one.op === "aggregate" ? aggregateText(one.aggregate) : one.outputs[0]!.name)).join(", ")}`;
    case "sort":
      return `${plan.limit === undefined ? "Sort" : `Top ${whole(plan.limit)}`} by ${plan.keys.map((key) => describeExpression(key.value) + describeDirection(key)).join(", ")}`;
    case "limit":
      return `Limit ${plan.count < Infinity ? whole(plan.count) : "all"}${plan.offset > 0 ? ` after ${whole(plan.offset)}` : ""}`;
    case "union":
      return "Union";
    case "join":
      return `${plan.conditions.length > 0 || plan.type !== "inner" ? plan.type.replace(/./, (first) => first.toUpperCase()) : "Cross"} join${plan.conditions.length > 0 ? ` on ${all(plan.conditions)}` : ""}, holding the ${plan.buildsLeft ? "first" : "second"}`;
  }
}

function pruningOf(report: ScanReport): string {
  const skippedGroups =
    report.rowGroupsSkippedByStatistics + report.rowGroupsSkippedByBloomFilter + report.rowGroupsSkippedByDictionary;
  const skips = [
    [report.manifestsSkipped, `of ${whole(report.manifests)} manifests`],
    [report.filesSkippedByPartition + report.filesSkippedByStatistics, `of ${whole(report.files)} files`],
    [skippedGroups, `of ${whole(report.rowGroups)} row groups`],
    [report.rowsSkippedByPageIndex, "rows by the page index"],
  ] as const;
  const skipped = skips.filter(([count]) => count > 0).map(([count, what]) => `${whole(count)} ${what}`);
  return `opened ${whole(report.filesOpened)} files, scanned ${whole(report.rowsScanned)} rows, skipped ${skipped.join(", ") || "nothing"}`;
}

function outcomeOf(plan: Plan, { numbers, stages, reports, remarks }: Execution): string {
  const [count, report] = [stages.counts.get(numbers.get(plan) ?? -1), reports.get(plan)];
  const parts = [
    count && `${whole(count.rows)} rows, ${count.milliseconds.toFixed(1)} ms`,
    report && pruningOf(report),
    ...(remarks.get(plan) ?? []),
  ];
  return parts.filter(Boolean).join("; ") || "not run";
}

export function describePlan({ plan: root, estimates }: Optimized, execution?: Execution): string[] {
  const parts = [...partsOf({ name: "", plan: root }).keys()].toReversed();
  const isEstimated = allNodesOf(root).some(({ kind }) => kind === "join");
  const linesOf = (plan: Plan, indent: string): string[] => {
    const note = execution ? outcomeOf(plan, execution) : isEstimated && `about ${whole(estimates.rows(plan))} rows`;
    return [
      `${indent}${titleOf(plan)}${note ? `  [${note}]` : ""}`,
      ...(plan.inputs ?? []).flatMap((input) => linesOf(input, `${indent}  `)),
    ];
  };
  return parts.flatMap(({ name, plan }, at) =>
    at === 0 ? linesOf(plan, "") : [`Once, as ${name}:`, ...linesOf(plan, "  ")],
  );
}
