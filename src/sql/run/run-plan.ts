import { remember } from "../../base/remember.ts";
import type { ChunkOutput, StepKind } from "../../engine/query/pipeline.ts";
import type { Share, Stream } from "../../engine/query/stages.ts";
import { type ColumnRef, substitute } from "../../expr/expression.ts";
import { covers, neededFrom, type Plan, type PlanOf } from "../plan/plan.ts";
import { type Demand, type Execution, numberOf, streamOfBranch, through, withSteps } from "./execution.ts";
import { reread } from "./partitions.ts";
import { runAggregate, runSort, runWindow } from "./run-grouped.ts";
import { runJoin } from "./run-join.ts";
import { rowsBranch, scanBranch } from "./run-scan.ts";

function runRowStep(
  execution: Execution,
  plan: PlanOf<"filter" | "project" | "expand" | "unnest">,
  demand: Demand,
): Stream {
  const {
    inputs: [input],
    ...step
  } = plan;
  const renamed = new Map(
    plan.kind === "project"
      ? plan.columns.flatMap(({ column, value }) => (value.kind === "column" ? [[column.id, value] as const] : []))
      : [],
  );
  const hints = demand.hints.map((hint) => substitute(hint, renamed)).filter((hint) => covers(input, hint));
  const rows = execution.stream(input, {
    columns: neededFrom(input, plan, demand.columns),
    hints,
    rows: plan.kind === "project" ? demand.rows : undefined,
  });
  return through(rows, numberOf(execution, plan), [step as StepKind]);
}

/** Leaving the loop stops the stages before it. */
async function* limited(
  execution: Execution,
  plan: PlanOf<"limit">,
  columns: readonly ColumnRef[],
): AsyncGenerator<Share> {
  let { offset, count } = plan;
  if (count === 0) return;
  const rows = execution.stream(plan.inputs[0], { columns, hints: [], rows: offset + count });
  for await (const output of execution.stages.run(rows, { kind: "chunks", columns, limit: offset + count })) {
    const { chunk } = output as ChunkOutput;
    const skipped = Math.min(offset, chunk.rows);
    const taken = Math.min(count, chunk.rows - skipped);
    offset -= skipped;
    count -= taken;
    if (taken > 0)
      yield {
        bytes: chunk.buffer.byteLength,
        load: () => ({ inputs: [{ chunk: { ...chunk, skipped, rows: taken } }], transfer: [chunk.buffer] }),
      };
    if (count === 0) return;
  }
}

async function* runShared(execution: Execution, plan: PlanOf<"shared">): Stream {
  const [{ stages, shared, needs }, { source }] = [execution, plan];
  const [node, columns] = [numberOf(execution, plan), [...(needs.get(source)?.values() ?? [])]];
  const { pieces } = await remember(shared, source, () =>
    stages.collect(execution.stream(source.plan, { columns, hints: [] }), { columns }),
  );
  yield withSteps(reread(stages, { columns, node }, pieces, true), node, [{ kind: "project", columns: plan.columns }]);
}

async function* runUnion(execution: Execution, plan: PlanOf<"union">, demand: Demand): Stream {
  for (const input of plan.inputs)
    yield* through(execution.stream(input, demand), numberOf(execution, plan), [{ kind: "project", columns: [] }]);
}

export function streamOf(execution: Execution, plan: Plan, demand: Demand): Stream {
  const source = { columns: demand.columns, node: numberOf(execution, plan), isLast: true };
  switch (plan.kind) {
    case "one":
      return streamOfBranch(
        execution.stages.branchOf(source, [
          { bytes: 0, load: () => ({ inputs: [{ rows: 1, columns: [] }], transfer: [] }) },
        ]),
      );
    case "scan":
      return streamOfBranch(scanBranch(execution, plan, demand));
    case "rows":
      return streamOfBranch(rowsBranch(execution, plan, demand));
    case "limit":
      return streamOfBranch(execution.stages.branchOf(source, limited(execution, plan, demand.columns)));
    case "shared":
      return runShared(execution, plan);
    case "union":
      return runUnion(execution, plan, demand);
    case "join":
      return runJoin(execution, plan, demand);
    case "aggregate":
      return runAggregate(execution, plan, demand);
    case "window":
      return runWindow(execution, plan, demand);
    case "sort":
      return runSort(execution, plan, demand);
    default:
      return runRowStep(execution, plan, demand);
  }
}
