import { pause } from "../../base/pause.ts";
import { HostServer } from "../scan/host-server.ts";
import type { Host } from "../scan/job.ts";
import { drain } from "../scan/job-runner.ts";
import type { Suspended } from "../scan/run-scan.ts";
import type { Reply } from "../scheduler/channel.ts";
import type { Turn } from "../scheduler/scheduler.ts";
import type { Piece } from "./exchange.ts";
import type { Output } from "./pipeline.ts";
import { StageExecutor } from "./stage-executor.ts";
import type { StageHost, StageJob, StageRequest, StageResult } from "./stage-job.ts";

/** The rows of a build side, and a bit for each that has found a partner on any thread. */
export interface Build {
  readonly pieces: readonly Piece[];
  readonly marks: Int32Array | undefined;
}

export type Progress<Done> =
  (Done & { readonly batches: Iterable<Output>; readonly bytes: number }) | Suspended<Output, Done>;

export class StageRunner {
  readonly opening: StageRequest;
  readonly #host: StageHost;
  readonly #server: HostServer;
  readonly #builds: ReadonlyMap<number, Build>;
  readonly #onResult: (result: StageResult) => void;
  #executor: StageExecutor | undefined;
  #closed = false;

  /** `onResult` is told of each job that ends. */
  constructor(
    stage: StageRequest,
    builds: ReadonlyMap<number, Build>,
    onResult: (result: StageResult) => void,
    scanHost?: Host,
  ) {
    this.opening = stage;
    this.#host = { ...scanHost!, buildChunk: async (side, index) => builds.get(side)!.pieces[index]!.peek() };
    this.#server = new HostServer(this.#host);
    this.#builds = builds;
    this.#onResult = onResult;
  }

  /** `transfer` lists the buffers that the job may take away. */
  async run<Done>(
    work: StageJob["work"],
    turn: Turn,
    finish: (result: StageResult) => Done,
    transfer: ArrayBuffer[] = [],
  ): Promise<Progress<Done>> {
    const session = await turn.session(true);
    const result = session
      ? await this.#server.unwrapped(session.call({ work } satisfies StageJob, transfer) as Promise<StageResult>)
      : await this.#runHere({ work });
    const { outputs, bytes, ticket } = result;
    if (ticket !== undefined)
      return { batches: drain(outputs), bytes, resume: (next) => this.run({ resume: ticket }, next, finish) };
    for (const [side, bits] of result.marks ?? []) {
      const all = this.#builds.get(side)!.marks!;
      for (let word = 0; word < bits.length; word++) all[word]! |= bits[word]!;
    }
    this.#onResult(result);
    return { ...finish(result), batches: drain(outputs), bytes };
  }

  async #runHere(job: StageJob): Promise<StageResult> {
    await pause();
    if (this.#closed) throw new Error("the query has ended");
    this.#executor ??= new StageExecutor(this.opening, this.#host, true);
    return this.#executor.run(job);
  }

  serve(request: unknown): Promise<Reply> {
    return this.#server.serve(request);
  }

  close(): void {
    if (!this.#closed) this.#executor?.close();
    this.#closed = true;
  }
}
