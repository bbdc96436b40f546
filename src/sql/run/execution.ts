// One run of a plan. Each node becomes a stream of branches: a source of rows, and the steps that they have gone through
// so far. A node that needs all its input runs that stream into an exchange, and starts new branches from there.
import type { Field } from "../../base/field.ts";
import { remember } from "../../base/remember.ts";
import type { Exchange } from "../../engine/query/exchange.ts";
import type { Output, StepKind } from "../../engine/query/pipeline.ts";
import type { Branch, Stage, Stages, Stream } from "../../engine/query/stages.ts";
import type { ScanReport } from "../../engine/scan/report.ts";
import type { ColumnRef, Expr } from "../../expr/expression.ts";
import type { ScanOptions } from "../../table/scan-options.ts";
import type { Optimized } from "../optimize/optimize.ts";
import type { Plan, Shared } from "../plan/plan.ts";

/** For each column of a scan, the tree of fields that leads to it alone, and its key. */
export interface Roots {
  readonly fields: Field[];
  readonly keys: number[];
}

/** What is wanted of a node. */
export interface Demand {
  readonly columns: readonly ColumnRef[];
  /** Conditions on single columns, which a later join will apply anyway. A scan may use them to skip rows. */
  readonly hints: readonly Expr[];
  /** No more rows than this will be taken. */
  readonly rows?: number | undefined;
}

export interface Execution extends Pick<Optimized, "needs" | "estimates"> {
  readonly stages: Stages;
  readonly scanOptions: ScanOptions;
  readonly shared: Map<Shared, Promise<Exchange>>;
  /** The number by which a node's rows and time are counted. */
  readonly numbers: Map<Plan, number>;
  readonly reports: Map<Plan, ScanReport>;
  /** What a node did that its plan does not show. */
  readonly remarks: Map<Plan, Set<string>>;
  /** Partial results that were worked out elsewhere, in place of an aggregate's input. */
  readonly partials?: ReadonlyMap<Plan, Exchange> | undefined;
  /** Runs a stage on files that were planned elsewhere, in place of a scan's own. */
  readonly readFiles?: ((roots: Roots, stage: Stage) => AsyncIterable<Output>) | undefined;
  onScan(plan: Plan, report: ScanReport): void;
  stream(plan: Plan, demand: Demand): Stream;
}

export function numberOf({ numbers }: Execution, plan: Plan): number {
  return remember(numbers, plan, () => numbers.size);
}

export function remark({ remarks }: Execution, plan: Plan, text: string): void {
  remember(remarks, plan, () => new Set<string>()).add(text);
}

/** With `isLast`, the rows of the last step are the node's. */
export function withSteps(branch: Branch, node: number, steps: readonly StepKind[], isLast = true): Branch {
  return {
    ...branch,
    steps: [
      ...branch.steps,
      ...steps.map((step, at) => ({ ...step, node, isLast: isLast && at === steps.length - 1 })),
    ],
  };
}

export async function* through(stream: Stream, node: number, steps: readonly StepKind[], isLast = true): Stream {
  for await (const branch of stream) yield withSteps(branch, node, steps, isLast);
}

export async function* streamOfBranch(branch: Branch): Stream {
  yield branch;
}
