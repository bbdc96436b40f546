// Runs the stages of one query, one after another and each on all the threads.

import { abortError, messageOf } from "../../base/lake-error.ts";
import { MIB } from "../../base/limits.ts";
import { isPauseDue, pause } from "../../base/pause.ts";
import { remember } from "../../base/remember.ts";
import type { ColumnRef } from "../../expr/expression.ts";
import type { Host } from "../scan/job.ts";
import { sizeWork } from "../scan/run-scan.ts";
import type { Resources } from "../scheduler/resources.ts";
import { runInOrder } from "../scheduler/run-in-order.ts";
import { Scheduler, type Turn } from "../scheduler/scheduler.ts";
import { bytesIn, Exchange, ExchangeMemory, type Piece, rowsIn } from "./exchange.ts";
import type { Allowance, ChunkOutput, Output, Sink, Step } from "./pipeline.ts";
import type { StageInput, StageRequest, StageResult, StepCount } from "./stage-job.ts";
import { type Build, type Progress, StageRunner } from "./stage-runner.ts";

/** What a row of a build side takes in its table, besides its values. */
const TABLE_ROW_BYTES = 32;
/** A byte that is aggregated, joined or sorted takes as long as this many that are only decoded. */
const EFFORT = 4;

export interface Stage {
  /** What starting it costs on each thread, in decoded bytes that would take as long. */
  readonly cost: number;
  open(scan?: StageRequest["scan"], host?: Host): StageRunner;
}

export interface Source {
  readonly columns: readonly ColumnRef[];
  /** The part of the plan that its time counts toward, and with `isLast` its rows too. */
  readonly node: number;
  readonly isLast?: boolean | undefined;
  run(stage: Stage): AsyncIterable<Output>;
}

/** Rows that come from one source through some steps. */
export interface Branch {
  readonly source: Source;
  readonly steps: readonly Step[];
  readonly builds: ReadonlyMap<number, Build>;
}

/** The rows of all its branches in turn. A branch must be run to its end before the next is asked for. */
export type Stream = AsyncIterable<Branch>;

/** The input of one job. */
export interface Share {
  readonly bytes: number;
  load(): { inputs: StageInput[]; transfer: ArrayBuffer[] };
}

export interface StageOptions extends Resources {
  readonly signal?: AbortSignal | undefined;
  readonly onWarning?: ((message: string) => void) | undefined;
  readonly isTimed: boolean;
}

type Work = { readonly bytes: number } & (
  | { readonly share: Share }
  | { readonly lane: number; resume(turn: Turn): Promise<Progress<object>> }
);

export function tableBytes(pieces: readonly Piece[]): number {
  return bytesIn(pieces) + rowsIn(pieces) * TABLE_ROW_BYTES;
}

/** Unless the pieces `areKept`, the job is their last reader. */
export function shareOf(pieces: readonly Piece[], areKept = false): Share {
  return {
    bytes: bytesIn(pieces),
    load() {
      const inputs = pieces.map((piece) => ({ chunk: areKept ? piece.peek() : piece.take() }));
      return { inputs, transfer: areKept ? [] : inputs.map(({ chunk }) => chunk.buffer) };
    },
  };
}

export class Stages {
  readonly options: StageOptions;
  readonly allowance: Allowance;
  /** What the build sides of one stage may take on each thread. */
  readonly tableLimit: number;
  readonly memory: ExchangeMemory;
  /** By part of the plan, if they are timed. */
  readonly counts = new Map<number, StepCount>();

  constructor(options: StageOptions) {
    const { memory, threads } = options;
    // One thread is the calling one, where filling or moving a larger table at once would hold the event loop.
    const most = (threads === 1 ? 6 : 32) * MIB;
    const step = Math.ceil(Math.min(memory / (threads * 16), most));
    this.options = options;
    this.allowance = { step, chunk: Math.min(step / 4, 2 * MIB), output: sizeWork(options).jobBytes };
    this.tableLimit = Math.min(memory / (threads * 4), most * 16);
    this.memory = new ExchangeMemory(memory / 3);
  }

  async *run(stream: Stream, sink: Sink): AsyncGenerator<Output> {
    const { allowance, options } = this;
    for await (const branch of stream) {
      if (options.signal?.aborted) throw abortError(options.signal);
      const { source, steps, builds } = branch;
      const pipeline = { columns: source.columns, steps, sink, allowance, isTimed: options.isTimed };
      yield* source.run({
        cost: [...builds.values()].reduce((bytes, { pieces }) => bytes + tableBytes(pieces) * EFFORT, 0),
        open: (scan, host) =>
          new StageRunner({ pipeline, scan }, builds, (result) => this.#count(branch, result), host),
      });
    }
  }

  #count({ source, steps }: Branch, { counts = [] }: StageResult): void {
    for (const [at, { rows, milliseconds }] of counts.entries()) {
      const { node, isLast } = at === 0 ? source : steps[at - 1]!;
      const total = remember(this.counts, node, () => ({ rows: 0, milliseconds: 0 }));
      total.rows += isLast ? rows : 0;
      total.milliseconds += milliseconds;
    }
  }

  /** The caller closes the result, unless the query ends first. */
  async collect(
    stream: Stream,
    sink: Omit<Sink & { kind: "chunks" }, "kind">,
    into = new Exchange(this.memory),
  ): Promise<Exchange> {
    for await (const output of this.run(stream, { kind: "chunks", ...sink })) {
      into.add(output as ChunkOutput);
      if (isPauseDue()) await pause();
    }
    return into;
  }

  /** A job for each share, in order. `bytes` is their total, if that is known. */
  branchOf(source: Omit<Source, "run">, shares: AsyncIterable<Share> | Iterable<Share>, bytes = 0): Branch {
    return {
      source: { ...source, run: (stage) => this.#runShares(stage, shares, bytes) },
      steps: [],
      builds: new Map(),
    };
  }

  /** Lists of pieces are never parted. They are put together into jobs of a size that keeps all the threads busy. */
  pack<T>(groups: readonly (readonly T[])[], sizeOf: (group: readonly T[]) => number): T[][] {
    const { allowance, options } = this;
    const total = groups.reduce((bytes, group) => bytes + sizeOf(group), 0);
    const most = Math.min(allowance.step, Math.max(MIB, total / (options.threads * 4)));
    const jobs: T[][] = [];
    let room = 0;
    for (const group of groups) {
      if (sizeOf(group) > room || jobs.length === 0) {
        jobs.push([]);
        room = most;
      }
      for (const item of group) jobs.at(-1)!.push(item);
      room -= sizeOf(group);
    }
    return jobs;
  }

  branchOfPieces(source: Omit<Source, "run">, groups: readonly (readonly Piece[])[], areKept = false): Branch {
    const shares = this.pack(groups, bytesIn).map((pieces) => shareOf(pieces, areKept));
    return this.branchOf(source, shares, bytesIn(groups.flat()));
  }

  #runShares(stage: Stage, shares: AsyncIterable<Share> | Iterable<Share>, total: number): AsyncGenerator<Output> {
    const { threads, signal, onWarning } = this.options;
    const runner = stage.open();
    const scheduler = new Scheduler({
      threads,
      memory: threads === 1 ? 0 : this.allowance.output * threads * 2,
      opening: runner.opening,
      serve: (request) => runner.serve(request),
      onFallback: (cause) =>
        onWarning?.(`worker threads cannot be started (${messageOf(cause)}); querying on one thread`),
    });
    scheduler.expect(stage.cost + total * EFFORT);
    async function* works(): AsyncGenerator<Work[]> {
      for await (const share of shares) yield [{ share, bytes: share.bytes + 1 }];
    }
    const start = (share: Share, turn: Turn): Promise<Progress<object>> => {
      const { inputs, transfer } = share.load();
      return runner.run({ inputs }, turn, () => ({}), transfer);
    };
    return runInOrder(works(), scheduler, {
      run: async (work, turn) => {
        const progress = await ("share" in work ? start(work.share, turn) : work.resume(turn));
        const next =
          "resume" in progress ? [{ resume: progress.resume, lane: turn.lane, bytes: this.allowance.output }] : [];
        return { results: progress.batches[Symbol.iterator](), bytes: progress.bytes, next };
      },
      bytesOf: (work) => work.bytes,
      turnFor: (work) => ("share" in work ? scheduler.take(work.bytes) : scheduler.takeOn(work.lane, work.bytes)),
      lookahead: threads * 2,
      signal,
      close: () => runner.close(),
    });
  }
}
