import { platform } from "#platform";
import { LakeError } from "../../base/lake-error.ts";
import { KIB } from "../../base/limits.ts";
import { isPauseDue, pause, type Steps } from "../../base/pause.ts";
import { byteSizeOf } from "../../columns/column.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import { acquireHeap, releaseHeap } from "../../columns/kernels/instances.ts";
import { vectorsOf } from "../../columns/vectors/chunk.ts";
import { Frame } from "../../columns/vectors/frame.ts";
import { vectorWithin } from "../../columns/vectors/from-column.ts";
import { Workspace } from "../../columns/vectors/workspace.ts";
import type { ColumnRef } from "../../expr/expression.ts";
import { Executor } from "../scan/executor.ts";
import type { Job, JobResult } from "../scan/job.ts";
import { idsOf, layoutsOf, pushInSlices } from "./frames.ts";
import { JoinTable } from "./join-table.ts";
import { chainOperators, Stopwatch } from "./operators.ts";
import type { Operator, Output } from "./pipeline.ts";
import { vectorOfBinding } from "./scan-vectors.ts";
import type { StageHost, StageInput, StageJob, StageRequest, StageResult } from "./stage-job.ts";

/** A job replies at least this often, so that it can be stopped, and other operations get their turn on its worker. */
const REPLY_MILLISECONDS = 250;

/** One job, from its start to its last reply. */
class Running {
  outputs: Output[] = [];
  bytes = 0;
  deadline = 0;
  operators: Required<Operator> | undefined;
  watch: Stopwatch | undefined;
  reply!: { resolve(result: StageResult): void; reject(error: unknown): void };
  /** Lets it go on after a reply with a ticket. */
  wake: (() => void) | undefined;

  readonly emit = (output: Output): void => {
    this.outputs.push(output);
    this.bytes += KIB + ("chunk" in output ? output.chunk.buffer.byteLength : byteSizeOf(output.batch.columns));
  };

  answer(rest: Partial<StageResult>): void {
    const { outputs, bytes } = this;
    [this.outputs, this.bytes] = [[], 0];
    this.reply.resolve({ outputs, bytes, ...rest });
  }
}

/** Runs the jobs of one stage on one thread. Between them it keeps the tables of the stage's joins. */
export class StageExecutor {
  readonly #stage: StageRequest;
  readonly #host: StageHost;
  /** It runs on the calling thread, whose chunks it only borrows. */
  readonly #pauses: boolean;
  readonly #scan: Executor | undefined;
  readonly #heap: Heap;
  readonly #tables = new Map<number, JoinTable>();
  readonly #jobs = new Map<number, Running>();
  #building: Promise<void> | undefined;
  #tickets = 0;
  #state: "open" | "failed" | "closed" = "open";

  constructor(stage: StageRequest, host: StageHost, pauses = false) {
    this.#stage = stage;
    this.#host = host;
    this.#pauses = pauses;
    this.#scan = stage.scan && new Executor(stage.scan.open, host, stage.scan.isLocal, pauses);
    this.#heap = this.#scan?.heap ?? acquireHeap();
  }

  run({ work }: StageJob): Promise<StageResult> {
    const ticket = "resume" in work ? work.resume : this.#tickets++;
    const job = this.#jobs.get(ticket) ?? new Running();
    return new Promise((resolve, reject) => {
      [job.reply, job.deadline] = [{ resolve, reject }, performance.now() + REPLY_MILLISECONDS];
      if ("resume" in work) return job.wake!();
      this.#jobs.set(ticket, job);
      this.#complete(job, ticket, work).then(
        (result) => this.#jobs.delete(ticket) && job.answer(result),
        (error: unknown) => {
          if (this.#state === "open") this.#state = "failed";
          job.reply.reject(error);
        },
      );
    });
  }

  async #complete(
    job: Running,
    ticket: number,
    work: Exclude<StageJob["work"], { resume: number }>,
  ): Promise<Partial<StageResult>> {
    const { pipeline } = this.#stage;
    const space = new Workspace(this.#heap);
    job.watch = pipeline.isTimed ? new Stopwatch(pipeline) : undefined;
    // A job that only reads a footer needs no tables.
    const operators = async (): Promise<Required<Operator>> => {
      this.#building ??= this.#build(job);
      await this.#building;
      job.operators ??= chainOperators(pipeline, this.#tables, this.#heap, job.emit, job.watch);
      return job.operators;
    };
    const push = async (frame: Frame): Promise<void> => {
      await this.#drive(pushInSlices(frame, (job.operators ?? (await operators())).push), job, ticket);
      space.release();
    };
    let scanned: JobResult | undefined;
    if ("scan" in work) scanned = await this.#readFile(work.scan, space, push);
    else {
      await operators();
      for (const input of work.inputs) await push(this.#frameOf(input, pipeline.columns, space));
    }
    if (job.operators) await this.#drive(job.operators.end(), job, ticket);
    space.release();
    job.watch?.switchTo(undefined);
    const marks = [...this.#tables].flatMap(([id, table]) => {
      const bits = job.operators && table.marks();
      return bits ? [[id, bits] as const] : [];
    });
    return { scanned, counts: job.watch?.counts, marks: new Map(marks) };
  }

  #readFile(job: Job, space: Workspace, push: (frame: Frame) => Promise<void>): Promise<JobResult> {
    const [{ keys }, ids] = [this.#stage.scan!, idsOf(this.#stage.pipeline.columns)];
    let frame: Frame;
    return this.#scan!.run(job, {
      take(bindings, rows, leaves) {
        frame = Frame.of(
          rows,
          space,
          ids,
          bindings.map((binding, at) => vectorOfBinding(binding, keys[at]!, rows, leaves, space)),
        );
      },
      use: () => push(frame),
    });
  }

  #frameOf(input: StageInput, columns: readonly ColumnRef[], space: Workspace): Frame {
    if (!("chunk" in input))
      return Frame.of(
        input.rows,
        space,
        idsOf(columns),
        input.columns.map((column) => vectorWithin(column, space)),
      );
    const [{ chunk, marks }, { rows }] = [input, input.chunk];
    const vectors = vectorsOf(chunk, layoutsOf(marks ? columns.slice(0, -1) : columns), space);
    if (!this.#pauses) platform.free([chunk.buffer]);
    if (marks) {
      vectors.push(space.booleans(space.take(rows), rows));
      space.heap.kernels.unpackBits(space.copyIn(marks.bits), marks.first, rows, vectors.at(-1)!.data);
    }
    return Frame.of(rows, space, idsOf(columns), vectors);
  }

  async #build(job: Running): Promise<void> {
    const space = new Workspace(this.#heap);
    for (const [at, step] of this.#stage.pipeline.steps.entries()) {
      if (step.kind !== "probe") continue;
      const [{ id, chunks, columns }, table] = [step.build, new JoinTable(step.build, this.#heap)];
      job.watch?.switchTo(at + 1);
      const fetched = (index: number): Promise<StageInput> | undefined => {
        const fetching = index < chunks ? this.#host.buildChunk(id, index).then((chunk) => ({ chunk })) : undefined;
        fetching?.catch(() => {});
        return fetching;
      };
      for (let [index, next] = [0, fetched(0)]; next; space.release()) {
        const current = next;
        next = fetched(++index);
        table.held.add(this.#frameOf(await current, columns, space));
        if (this.#pauses) await pause();
      }
      await this.#drive(table.index());
      this.#tables.set(id, table);
    }
    job.watch?.switchTo(0);
  }

  /** Without a `job`, the steps are never suspended. */
  async #drive(steps: Steps<void>, job?: Running, ticket = 0): Promise<void> {
    for (const _ of steps) {
      const isDue = job && (job.bytes > this.#stage.pipeline.allowance.output || performance.now() > job.deadline);
      if (isDue || (this.#pauses && isPauseDue())) {
        const before = job?.watch?.switchTo(undefined);
        await (isDue ? this.#suspend(job, ticket) : pause());
        job?.watch?.switchTo(before);
      }
      if (this.#state === "closed") throw new LakeError("aborted", "the query has ended");
    }
  }

  #suspend(job: Running, ticket: number): Promise<void> | undefined {
    if (this.#state === "closed") return undefined;
    return new Promise((wake) => {
      job.wake = wake;
      job.answer({ ticket });
    });
  }

  /** A heap on which a job failed or was cut short is left to the collector. */
  close(): void {
    const isClean = this.#state === "open" && this.#jobs.size === 0;
    this.#state = "closed";
    for (const job of this.#jobs.values()) job.wake?.();
    if (isClean && this.#scan) this.#scan.close();
    else if (isClean) releaseHeap(this.#heap);
  }
}
