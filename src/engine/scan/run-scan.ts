// A scan, from tasks to batches. Formats plan the tasks, and nothing here asks which format did. Each file is cut into
// short jobs for the scheduler, and no job waits for the consumer, so stopping a scan needs no protocol.

import { messageOf, unsupported } from "../../base/lake-error.ts";
import { KIB, MIB } from "../../base/limits.ts";
import type { Batch } from "../../columns/column.ts";
import { headOfBatch } from "../../columns/head-of-batch.ts";
import type { Filter } from "../../expr/filter.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import type { Reply } from "../scheduler/channel.ts";
import type { Resources } from "../scheduler/resources.ts";
import { type Outcome, runInOrder } from "../scheduler/run-in-order.ts";
import { Scheduler, type Turn } from "../scheduler/scheduler.ts";
import { SMALL_FILE_BYTES } from "./executor.ts";
import { type Host, type Job, type JobResult, type JobTask, sumBytes } from "./job.ts";
import { JobRunner, type OpenRequest } from "./job-runner.ts";
import { RemoteFiles } from "./remote-files.ts";
import { addCounters, type ScanReport } from "./report.ts";
import type { EqualityDeleteSet, ScanSpec, ScanTask } from "./task.ts";

const BATCH_BYTES = 16 * MIB;
const JOB_BYTES = 22 * MIB;
/** What opening a file costs, in decoded bytes that would take as long. */
const OPEN_COST = 128 * KIB;
const MOST_AHEAD_BYTES = 256 * MIB;
const ASSUMED_COMPRESSION = 4;
/** Planning runs this many files ahead, so that progress has a total early. */
const LOOKAHEAD_FILES = 20_000;
/** Jobs on a remote store mostly wait, so several share the calling thread. */
const REMOTE_JOBS_HERE = 4;

/** Sizes batches and jobs so that three jobs for each thread fit the memory. */
export function sizeWork({ threads, memory }: Resources): Pick<ScanSpec, "batchBytes" | "jobBytes"> {
  const jobBytes = Math.floor(Math.min(JOB_BYTES, memory / (threads * 3)));
  return { jobBytes, batchBytes: Math.min(BATCH_BYTES, jobBytes) };
}

/** The deletes of a scan's tasks, which are loaded on this thread. */
export interface DeleteSource {
  deletedRows(task: ScanTask, fileRows: number, firstBlock: number, blocks: number): Promise<Uint8Array>;
  keySet(set: EqualityDeleteSet): Promise<Uint8Array>;
  /** The task's rows have all been read. */
  release(task: ScanTask): void;
}

export interface RunOptions {
  readonly spec: ScanSpec;
  readonly store: CheckedStorage;
  readonly threads: number;
  /** As in `Resources`. Up to half as much again is fetched ahead from a remote store. */
  readonly memory?: number | undefined;
  readonly report: ScanReport;
  readonly deletes?: DeleteSource;
  readonly limit?: number | undefined;
  readonly unordered?: boolean | undefined;
  /** With `spec.ranking`: asked for as each job starts. */
  readonly cutoff?: (() => Filter) | undefined;
  /** Where the report's progress starts and ends, if these tasks are only some of a scan's. Empty if that is unknown. */
  readonly span?: readonly number[] | undefined;
  readonly onProgress?: (() => void) | undefined;
  readonly onWarning?: ((message: string) => void) | undefined;
}

/** A job that has stopped halfway with what it has made so far, and waits on its thread to go on. */
export interface Suspended<Item, Done> {
  readonly batches: Iterable<Item>;
  readonly bytes: number;
  resume(
    turn: Turn,
  ): Promise<(Done & { readonly batches: Iterable<Item>; readonly bytes: number }) | Suspended<Item, Done>>;
}

/** Runs a scan's jobs where their turns say. A plain scan's items are batches. */
export interface Runner<Item> {
  /** What a worker is told before its first job. */
  readonly opening: unknown;
  /** What it must do on each thread before that, in decoded bytes that would take as long. */
  readonly cost?: number;
  run(job: Job, turn: Turn): ReturnType<Suspended<Item, Omit<JobResult, "batches">>["resume"]>;
  serve(request: unknown): Promise<Reply>;
  close(): void;
}

interface Work<T, Item> {
  /** Shared by all the jobs of a file. */
  readonly file: { readonly task: T; readonly id: number; jobs: number };
  readonly opened?: Job["opened"];
  /** Where the job before it ran, if that thread is best placed to go on. */
  readonly lane?: number | undefined;
  /** Its share of the file's size, for progress. */
  readonly weight: number;
  readonly resume?: (turn: Turn) => ReturnType<Runner<Item>["run"]>;
}

type Tasks<T> = AsyncIterable<readonly T[]> | Iterable<readonly T[]>;

function isLarge(task: ScanTask): boolean {
  return task.size * ASSUMED_COMPRESSION > SMALL_FILE_BYTES;
}

function* withTask<T, Item>(task: T, batches: Iterable<Item>): Generator<{ task: T; batch: Item }> {
  for (const batch of batches) yield { task, batch };
}

function toJobTask(task: ScanTask, id: number): JobTask {
  const { file, format, rowCount, constants, sequences, filter } = task;
  const equalityDeletes = task.equalityDeletes?.map(({ set, rank }) => ({ set: set.id, keys: set.keys, rank })) ?? [];
  return {
    id,
    file,
    format,
    rowCount,
    constants,
    sequences,
    filter,
    hasPositionDeletes: Boolean(task.positionDeletes),
    equalityDeletes,
  };
}

/** Runs tasks, and gives their batches in the order of the tasks and of the rows in them. */
export async function* runScan<T extends ScanTask>(
  tasks: Tasks<T>,
  run: RunOptions,
): AsyncGenerator<{ task: T; batch: Batch }> {
  let wanted = run.limit ?? Infinity;
  if (wanted === 0) return;
  for await (const { task, batch } of runJobs(
    tasks,
    run,
    (opening, host) => new JobRunner(opening, host),
    () => wanted,
  )) {
    const head = headOfBatch(run.spec.fields, batch, wanted);
    wanted -= head.rows;
    yield { task, batch: head };
    if (wanted === 0) return;
  }
}

/** Gives what the jobs of some tasks make, in order. `wanted` tells each job how many rows are still of use. */
export function runJobs<T extends ScanTask, Item>(
  tasks: Tasks<T>,
  run: RunOptions,
  openRunner: (opening: OpenRequest, host: Host) => Runner<Item>,
  wanted: () => number,
): AsyncGenerator<{ task: T; batch: Item }> {
  const { spec, store, threads, report, deletes } = run;
  const started = new Map<number, T>();
  const sets = new Map<number, EqualityDeleteSet>();
  // A few rows are found soonest by reading nothing ahead.
  const few = wanted() <= spec.batchRows;
  // Until a ranked scan has a cutoff, nothing tells which row groups it will need.
  const readsAhead = store.isRemote && !few && run.cutoff?.() !== true;
  const aheadBytes = readsAhead ? Math.min(MOST_AHEAD_BYTES, (run.memory ?? spec.jobBytes * 3) / 2) : 0;
  const files = store.isLocal ? undefined : new RemoteFiles(store, aheadBytes);
  const host: Host = {
    stat: (file) => files!.stat(file),
    read: (...range) => files!.read(...range),
    deletedRows: (task, ...range) => deletes!.deletedRows(started.get(task)!, ...range),
    keySet: (set) => deletes!.keySet(sets.get(set)!),
  };
  const runner = openRunner({ open: spec, isLocal: store.isLocal }, host);
  const scheduler = new Scheduler({
    threads,
    memory: threads === 1 && store.isLocal ? 0 : spec.jobBytes * (threads * 2 + 0.6),
    jobsHere: store.isLocal ? 1 : REMOTE_JOBS_HERE,
    opening: runner.opening,
    serve: (request) => runner.serve(request),
    onFallback: (cause) =>
      run.onWarning?.(`worker threads cannot be started (${messageOf(cause)}); reading on one thread`),
  });
  scheduler.expect(runner.cost ?? 0);
  let planned = 0;
  let planning = true;
  let done = 0;

  async function* firstJobs(): AsyncGenerator<Work<T, Item>[]> {
    let id = 0;
    for await (const group of tasks) {
      const refused = group.find((task) => task.refusal);
      if (refused) throw unsupported(refused.refusal!, refused.file);
      for (const task of group) planned += task.size + OPEN_COST;
      for (const task of group) files?.add(task);
      yield group.map((task) => ({ file: { task, id: id++, jobs: 1 }, weight: task.size + OPEN_COST }));
    }
    planning = false;
  }

  const bytesOf = ({ file: { task }, opened, resume }: Work<T, Item>): number => {
    if (resume) return spec.jobBytes;
    if (opened) return Math.min(sumBytes(opened.parts), spec.jobBytes * 1.5) + 1;
    return OPEN_COST + (isLarge(task) ? 0 : task.size * ASSUMED_COMPRESSION);
  };

  const execute = async (
    { file, opened, weight, resume }: Work<T, Item>,
    turn: Turn,
  ): Promise<Outcome<Work<T, Item>, { task: T; batch: Item }>> => {
    const { task, id } = file;
    started.set(id, task);
    for (const { set } of task.equalityDeletes ?? []) sets.set(set.id, set);
    if (opened && !resume) files?.ahead.start(id, opened.parts);
    const result = await (resume?.(turn) ??
      runner.run({ task: toJobTask(task, id), opened, limit: wanted(), cutoff: run.cutoff?.() }, turn));
    if ("resume" in result)
      return {
        results: withTask(task, result.batches),
        bytes: result.bytes,
        next: [{ file, opened, weight, lane: turn.lane, resume: result.resume }],
      };
    const { batches, bytes, next, version, resumes } = result;
    const before = opened ? sumBytes(opened.parts) : sumBytes(next.flat());
    const following = next.map((parts) => ({
      file,
      opened: { version, parts },
      lane: resumes ? turn.lane : undefined,
      weight: weight * Math.min(1, sumBytes(parts) / before),
    }));
    if (opened) files?.ahead.finish(id, opened.parts, next.flat());
    else files?.ahead.add(id, task.file, version.size, next.flat());
    file.jobs += following.length - 1;
    if (file.jobs === 0) {
      started.delete(id);
      files?.release(task.file);
      deletes?.release(task);
    }
    addCounters(report, result.counters);
    done += following.reduce((left, work) => left - work.weight, weight);
    const [from, to] = run.span ?? [0, 1];
    if (!planning && from !== undefined) report.progress = from + (to! - from) * Math.min(1, done / planned);
    run.onProgress?.();
    return { results: withTask(task, batches), bytes, next: following };
  };

  return runInOrder(firstJobs(), scheduler, {
    run: execute,
    bytesOf,
    expands: ({ file, opened }) => !opened && isLarge(file.task),
    turnFor: (work) =>
      work.resume
        ? scheduler.takeOn(work.lane!, bytesOf(work))
        : scheduler.take(few && work.file.task.filter === true ? 0 : bytesOf(work), work.lane),
    lookahead: few ? threads * 2 : LOOKAHEAD_FILES,
    unordered: run.unordered,
    signal: store.signal,
    close: () => runner.close(),
  });
}
