// A query from its text to its batches: parse, open its tables, bind, optimise and run.

import { platform } from "#platform";
import { encodeUtf8 } from "../base/bytes.ts";
import { STRING } from "../base/data-type.ts";
import { type Field, field } from "../base/field.ts";
import { abortError } from "../base/lake-error.ts";
import { MIB } from "../base/limits.ts";
import { pause } from "../base/pause.ts";
import { buildBatch } from "../columns/build-column.ts";
import type { Batch } from "../columns/column.ts";
import { freeBatch } from "../columns/free-batch.ts";
import { Stages } from "../engine/query/stages.ts";
import { addCounters, emptyReport, type ScanReport } from "../engine/scan/report.ts";
import { resourcesFor } from "../engine/scheduler/resources.ts";
import { withoutIntervals } from "../expr/coerce.ts";
import type { ColumnRef } from "../expr/expression.ts";
import { DEFAULT_BATCH_ROWS, type ScanOptions } from "../table/scan-options.ts";
import { bindQuery, newContext } from "./bind/bind-query.ts";
import { type Context, finishBinding } from "./bind/context.ts";
import type { Named } from "./bind/scope.ts";
import { describePlan } from "./explain/describe-plan.ts";
import { type Optimized, optimize } from "./optimize/optimize.ts";
import { allNodesOf } from "./optimize/shared-parts.ts";
import type { Statement } from "./parse/parse-query.ts";
import { newColumn, type Plan, project, type TableInput } from "./plan/plan.ts";
import type { Execution } from "./run/execution.ts";
import { streamOf } from "./run/run-plan.ts";

export type RunOptions = Pick<
  ScanOptions,
  "batchSize" | "threads" | "memory" | "cache" | "signal" | "onProgress" | "onWarning"
>;

const PLAN_FIELDS = [field("plan", STRING, false)];

/** A row as an object cannot have a name twice, so later ones are numbered. */
function distinctNames(columns: readonly Named[]): string[] {
  const [given, taken] = [new Set(columns.map(({ name }) => name)), new Set<string>()];
  return columns.map(({ name }) => {
    let unique = name;
    for (let number = 1; taken.has(unique) || (unique !== name && given.has(unique)); number++)
      unique = `${name}_${number}`;
    taken.add(unique);
    return unique;
  });
}

export class PreparedQuery {
  readonly fields: readonly Field[];
  readonly optimized: Optimized;
  readonly explains: Statement["explain"];
  readonly #options: RunOptions;

  private constructor(
    fields: readonly Field[],
    optimized: Optimized,
    explains: Statement["explain"],
    options: RunOptions,
  ) {
    this.fields = explains ? PLAN_FIELDS : fields;
    this.optimized = optimized;
    this.explains = explains;
    this.#options = options;
  }

  /** `now` is in microseconds since 1970. */
  static async of(
    { tokens, query, explain }: Statement,
    inputs: Context["inputs"],
    options: RunOptions,
    now = BigInt(Date.now()) * 1000n,
  ): Promise<PreparedQuery> {
    const context = newContext(tokens, inputs, now);
    await pause();
    const { plan, columns } = bindQuery(query, context, undefined);
    await finishBinding(context, query.at);
    const outputs = columns.map(({ name, column }) => {
      const value = withoutIntervals(column);
      return { column: value === column ? column : newColumn(name, value.type), value };
    });
    const fields = distinctNames(columns).map((name, at) => field(name, outputs[at]!.column.type));
    const { cache, signal } = options;
    return new PreparedQuery(
      fields,
      await optimize(
        project(plan, outputs),
        outputs.map(({ column }) => column),
        { cache, signal },
      ),
      explain,
      options,
    );
  }

  /** For a plan that was made without a query's text. `target` is the table that its rows are to change. */
  static async ofPlan(
    plan: Plan,
    columns: readonly ColumnRef[],
    options: RunOptions,
    target?: TableInput,
  ): Promise<PreparedQuery> {
    const optimized = await optimize(plan, columns, { signal: options.signal }, target);
    return new PreparedQuery(
      columns.map(({ name, type }) => field(name, type)),
      optimized,
      undefined,
      options,
    );
  }

  /** The caller closes `stages.memory`. */
  async begin({
    isTimed = false,
    ...elsewhere
  }: { isTimed?: boolean } & Pick<Execution, "partials" | "readFiles"> = {}): Promise<Execution> {
    const { signal, cache, onProgress, onWarning = platform.warn } = this.#options;
    const { plan: root, needs, estimates } = this.optimized;
    const stages = new Stages({ ...(await resourcesFor(this.#options)), signal, onWarning, isTimed });
    const scans = allNodesOf(root).filter(({ kind }) => kind === "scan");
    const [reports, { threads, memory }] = [new Map<Plan, ScanReport>(), stages.options];
    const onScan = (plan: Plan, report: ScanReport): void => {
      reports.set(plan, report);
      if (!onProgress) return;
      const [total, sizes] = [emptyReport(), scans.map((scan) => (scan.kind === "scan" && scan.survey?.rows) || 1)];
      for (const { progress: _, ...counters } of reports.values()) addCounters(total, counters);
      const done = scans.reduce((rows, scan, at) => rows + sizes[at]! * (reports.get(scan)?.progress ?? 0), 0);
      onProgress({ ...total, progress: done / sizes.reduce((a, b) => a + b) });
    };
    const execution: Execution = {
      stages,
      needs,
      estimates,
      reports,
      onScan,
      ...elsewhere,
      scanOptions: { threads, memory: Math.max(MIB, memory), signal, cache, onWarning },
      shared: new Map(),
      numbers: new Map(),
      remarks: new Map(),
      stream: (plan, demand) => streamOf(execution, plan, demand),
    };
    return execution;
  }

  async *run(execution: Execution): AsyncGenerator<Batch> {
    const [{ plan, columns }, { batchSize = DEFAULT_BATCH_ROWS, signal }] = [this.optimized, this.#options];
    try {
      const outputs = execution.stages.run(execution.stream(plan, { columns, hints: [] }), {
        kind: "batches",
        columns,
        batchRows: Number(batchSize),
      });
      for await (const output of outputs) yield (output as { batch: Batch }).batch;
      if (signal?.aborted) throw abortError(signal);
    } finally {
      execution.stages.memory.close();
    }
  }

  async *batches(): AsyncGenerator<Batch> {
    if (!this.explains) return yield* this.run(await this.begin());
    const lines = await this.explain(this.explains === "analyze");
    yield buildBatch(
      PLAN_FIELDS,
      lines.map((line) => [encodeUtf8(line)]),
    );
  }

  async explain(analyze: boolean): Promise<string[]> {
    if (!analyze) return describePlan(this.optimized);
    const [execution, start] = [await this.begin({ isTimed: true }), performance.now()];
    for await (const batch of this.run(execution)) freeBatch(batch);
    const [{ memory, options }, elapsed] = [execution.stages, (performance.now() - start).toFixed(1)];
    const spilled = memory.spilledBytes > 0 ? `, and spilled ${(memory.spilledBytes / MIB).toFixed(1)} MiB` : "";
    return [
      ...describePlan(this.optimized, execution),
      `Took ${elapsed} ms on up to ${options.threads} threads${spilled}. A step's time is summed over the threads.`,
    ];
  }
}
