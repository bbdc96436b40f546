import { type Batch, byteSizeOf } from "../../columns/column.ts";
import { FRAME_ROWS } from "../../columns/vectors/frame.ts";
import type { Output } from "../../engine/query/pipeline.ts";
import type { Branch, Share, Stage } from "../../engine/query/stages.ts";
import type { Host } from "../../engine/scan/job.ts";
import type { OpenRequest } from "../../engine/scan/job-runner.ts";
import { keyColumnOf } from "../../engine/scan/key-columns.ts";
import { type Runner, runJobs } from "../../engine/scan/run-scan.ts";
import type { ColumnRef, Expr } from "../../expr/expression.ts";
import { combine } from "../../expr/filter.ts";
import { countRows } from "../../table/count-rows.ts";
import { scanInOrder } from "../../table/ordered-scan.ts";
import type { PlannedFiles } from "../../table/plannable.ts";
import { PlannedScan, referenceTo } from "../../table/planned-scan.ts";
import { DEFAULT_BATCH_ROWS } from "../../table/scan-options.ts";
import { boundFilterOf, translate } from "../optimize/survey.ts";
import type { PlanOf, ScanPlan } from "../plan/plan.ts";
import { type Demand, type Execution, numberOf, type Roots } from "./execution.ts";

const JOB_ROWS = 2 ** 21;

/** Runs `read` on an open scan of the table, and sees to its report. */
async function* scanning<T>(
  execution: Execution,
  scan: ScanPlan,
  hints: readonly Expr[],
  read: (run: PlannedScan) => AsyncIterable<T>,
): AsyncGenerator<T> {
  const hinted = await translate(scan, hints);
  const where = boundFilterOf(scan, combine("and", [scan.survey!.filter, hinted.filter]), [
    ...scan.conditions,
    ...hinted.tested,
  ]);
  const run = new PlannedScan(scan.table.source, where, {
    ...execution.scanOptions,
    onProgress: (report) => execution.onScan(scan, report),
  });
  try {
    yield* read(run);
    run.finish();
  } catch (error) {
    throw run.failed(error);
  } finally {
    execution.reports.set(scan, run.report);
    run.close();
  }
}

export function rootsOf(scan: ScanPlan, columns: readonly ColumnRef[]): Roots {
  const references = columns.map(({ id }) => referenceTo(scan.paths.get(id)!));
  return { fields: references.map(({ root }) => root), keys: references.map(({ key }) => key) };
}

/** The jobs of a scan, each of which runs the stage's pipeline on its rows. */
export async function* runOnFiles(
  run: PlannedScan,
  files: PlannedFiles,
  { fields, keys }: Roots,
  stage: Stage,
  limit = Infinity,
): AsyncGenerator<Output> {
  const options = await run.runOptions(fields, {});
  const openRunner = (opening: OpenRequest, host: Host): Runner<Output> => {
    const runner = stage.open({ ...opening, keys }, host);
    return {
      opening: runner.opening,
      cost: stage.cost,
      run: (job, turn) => runner.run({ scan: job }, turn, ({ scanned }) => scanned!),
      serve: (request) => runner.serve(request),
      close: () => runner.close(),
    };
  };
  const spec = { ...options.spec, batchRows: FRAME_ROWS * 4, jobRows: JOB_ROWS, fileJobs: options.threads * 2 - 1 };
  for await (const { batch } of runJobs(files, { ...options, spec }, openRunner, () => limit)) yield batch;
}

export function scanBranch(execution: Execution, scan: ScanPlan, { columns, hints, rows }: Demand): Branch {
  const roots = rootsOf(scan, columns);
  const run = (stage: Stage): AsyncIterable<Output> =>
    execution.readFiles?.(roots, stage) ??
    scanning(execution, scan, hints, (open) => runOnFiles(open, open.plan(roots.fields), roots, stage, rows));
  return { source: { columns, node: numberOf(execution, scan), isLast: true, run }, steps: [], builds: new Map() };
}

async function* sharesOf(
  batches: AsyncIterable<Batch>,
  columnsOf: (batch: Batch) => ReturnType<typeof keyColumnOf>[],
): AsyncGenerator<Share> {
  for await (const batch of batches) {
    const columns = columnsOf(batch);
    // The buffers may be the caller's own, so they are copied and not moved.
    const bytes = byteSizeOf(columns.map(({ column }) => column)) + batch.rows;
    yield { bytes, load: () => ({ inputs: [{ rows: batch.rows, columns }], transfer: [] }) };
  }
}

export function rowsBranch(execution: Execution, plan: PlanOf<"rows">, { columns }: Demand): Branch {
  const { fields } = plan.input;
  const places = columns.map(({ id }) => fields.indexOf(plan.paths.get(id)![0]!));
  const shares = sharesOf(plan.input.batches(), (batch) =>
    places.map((at) => ({ type: fields[at]!.type as never, column: batch.columns[at]!, parents: [] })),
  );
  return execution.stages.branchOf({ columns, node: numberOf(execution, plan), isLast: true }, shares);
}

/** The first rows of a table in the order of its own columns. The bound so far prunes files and row groups. */
export function topRowsBranch(execution: Execution, sort: PlanOf<"sort">, scan: ScanPlan, { columns }: Demand): Branch {
  const { fields, keys: leaves } = rootsOf(scan, columns);
  const keys = sort.keys.map(({ value, ...direction }) => ({
    ...direction,
    path: scan.paths.get((value as ColumnRef).id)!,
  }));
  const { threads, memory } = execution.stages.options;
  async function* batches(run: PlannedScan): AsyncGenerator<Batch> {
    for await (const { batch } of scanInOrder(run, {
      threads,
      memory,
      fields,
      keys,
      limit: sort.limit!,
      batchRows: DEFAULT_BATCH_ROWS,
    }))
      yield batch;
  }
  const shares = sharesOf(scanning(execution, scan, [], batches), (batch) =>
    fields.map((root, at) => keyColumnOf(root, batch.columns[at]!, leaves[at])),
  );
  return execution.stages.branchOf({ columns, node: numberOf(execution, sort), isLast: true }, shares);
}

/** From metadata where that proves it. */
export async function countOf(execution: Execution, scan: ScanPlan): Promise<bigint> {
  let total = 0n;
  async function* counting(run: PlannedScan): AsyncGenerator<void> {
    yield countRows(run, (_, rows) => (total += BigInt(rows)));
  }
  for await (const _ of scanning(execution, scan, [], counting));
  return total;
}
