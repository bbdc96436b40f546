// A query whose first aggregate is shared out among machines. Each runs the filters and the partial aggregate on some of
// the table's files, and whoever asked merges their results and runs the rest. All of them plan the same text.

import { typeName } from "../base/data-type.ts";
import type { Field } from "../base/field.ts";
import type { Batch } from "../columns/column.ts";
import type { Chunk } from "../columns/vectors/chunk.ts";
import { Exchange } from "../engine/query/exchange.ts";
import type { ChunkOutput } from "../engine/query/pipeline.ts";
import type { BoundFilter } from "../expr/parse-filter.ts";
import type { PlannedFile } from "../table/plannable.ts";
import type { PlannedScan } from "../table/planned-scan.ts";
import { describePlan } from "./explain/describe-plan.ts";
import { allNodesOf } from "./optimize/shared-parts.ts";
import { boundFilterOf } from "./optimize/survey.ts";
import { ownColumns, type Plan, type PlanOf, type ScanPlan } from "./plan/plan.ts";
import type { PreparedQuery } from "./prepared-query.ts";
import { partialRows } from "./run/run-grouped.ts";
import { rootsOf, runOnFiles } from "./run/run-scan.ts";

const ROW_STEPS: readonly Plan["kind"][] = ["filter", "project", "expand", "unnest"];

/** The scan that a plan reads one row at a time, if that is all it does. */
function scanUnder(plan: Plan): ScanPlan | undefined {
  if (plan.kind === "scan") return plan;
  return ROW_STEPS.includes(plan.kind) ? scanUnder(plan.inputs![0]!) : undefined;
}

export class SplitQuery {
  readonly #prepared: PreparedQuery;
  readonly #aggregate: PlanOf<"aggregate">;
  readonly #scan: ScanPlan;

  private constructor(prepared: PreparedQuery, aggregate: PlanOf<"aggregate">, scan: ScanPlan) {
    this.#prepared = prepared;
    this.#aggregate = aggregate;
    this.#scan = scan;
  }

  /** `undefined` unless it reads one table once, straight into an aggregate. */
  static of(prepared: PreparedQuery): SplitQuery | undefined {
    const nodes = allNodesOf(prepared.optimized.plan);
    if (prepared.explains || nodes.filter(({ kind }) => kind === "scan" || kind === "rows").length !== 1)
      return undefined;
    for (const node of nodes) {
      const scan = node.kind === "aggregate" && scanUnder(node.inputs[0]);
      if (scan) return new SplitQuery(prepared, node, scan);
    }
    return undefined;
  }

  /** Machines that agree on this make partial results that can be merged. */
  get outline(): string {
    const types = [...this.#scan.columns, ...ownColumns(this.#aggregate)].map(({ type }) => typeName(type));
    return [...describePlan({ ...this.#prepared.optimized, plan: this.#aggregate }), ...types].join("\n");
  }

  /** What the table is planned with. */
  get request(): { where: BoundFilter; fields: Field[] } {
    const scan = this.#scan;
    return {
      where: boundFilterOf(scan, scan.survey!.filter, scan.conditions),
      fields: rootsOf(scan, scan.columns).fields,
    };
  }

  async *partials(run: PlannedScan, tasks: readonly PlannedFile[]): AsyncGenerator<Chunk> {
    const plan = this.#aggregate;
    const execution = await this.#prepared.begin({
      readFiles: (roots, stage) => runOnFiles(run, [tasks], roots, stage),
    });
    try {
      const sink = { kind: "chunks", columns: ownColumns(plan) } as const;
      for await (const output of execution.stages.run(partialRows(execution, plan), sink))
        yield (output as ChunkOutput).chunk;
    } finally {
      execution.stages.memory.close();
    }
  }

  /** The query's answer, from the partial results of all the files. */
  async *finish(chunks: AsyncIterable<Chunk>): AsyncGenerator<Batch> {
    const merged = new Map<Plan, Exchange>();
    const execution = await this.#prepared.begin({ partials: merged });
    const exchange = new Exchange(execution.stages.memory);
    try {
      for await (const chunk of chunks) exchange.add({ chunk, part: 0 });
      merged.set(this.#aggregate, exchange);
      yield* this.#prepared.run(execution);
    } finally {
      exchange.close();
    }
  }
}
