import { platform } from "#platform";
import { MIB } from "../../base/limits.ts";
import type { Parcel } from "../../base/platform/platform.ts";
import type { Batch } from "../../columns/column.ts";
import { type FlatBatch, unflatten } from "../../columns/flat-batch.ts";
import type { Reply } from "../scheduler/channel.ts";
import { openSession, type Session } from "../scheduler/worker-pool.ts";
import { Executor } from "./executor.ts";
import type { Host, Job, JobResult } from "./job.ts";
import type { ScanSpec } from "./task.ts";

/** Work up to about this size is done sooner in this thread than a worker could start. */
const IN_THREAD_BYTES = 8 * MIB;
/** With a second job waiting, a worker is not idle while its result travels. */
const JOBS_PER_WORKER = 2;

export type WorkerRequest =
  { readonly open: ScanSpec; readonly isLocal: boolean } | { readonly job: Job } | { readonly close: true };
export type HostRequest = { [M in keyof Host]: { readonly method: M; readonly args: Parameters<Host[M]> } }[keyof Host];

/** The batches can be taken once. */
type LaneResult = JobResult<Iterable<Batch>>;

/** Lets go of each batch as it is taken, so that a promise that has grown old does not keep it alive. */
function* drain<T>(batches: T[]): Generator<T> {
  while (batches.length > 0) yield batches.shift()!;
}

function* unflattened(batches: Iterable<FlatBatch>): Generator<Batch> {
  for (const batch of batches) yield unflatten(batch);
}

/** A thread that runs jobs. */
export interface Lane {
  running: number;
  readonly capacity: number;
  run(job: Job): Promise<LaneResult>;
}

/** Chooses a thread for each job of one scan: this one while the scan is small, and workers from then on. */
export class Lanes {
  readonly #spec: ScanSpec;
  readonly #host: Host;
  readonly #isLocal: boolean;
  readonly #inThread: Lane;
  readonly #workers: Lane[];
  readonly #sessions: Promise<Session | undefined>[] = [];
  readonly #onFallback: (cause: unknown) => void;
  readonly #parcels = new Set<Parcel<FlatBatch>>();
  #executor: Executor | undefined;
  #bytesSoFar = 0;
  #closed = false;
  /** A store's own error keeps its cause, which could not cross to a worker and back. */
  #hostFailure: unknown;

  constructor(spec: ScanSpec, host: Host, isLocal: boolean, threads: number, onFallback: (cause: unknown) => void) {
    this.#spec = spec;
    this.#host = host;
    this.#isLocal = isLocal;
    this.#onFallback = onFallback;
    // Jobs on a remote store mostly wait, so several share this thread.
    this.#inThread = { running: 0, capacity: isLocal ? 1 : 4, run: (job) => this.#runHere(job) };
    this.#workers = Array.from({ length: threads > 1 ? threads : 0 }, (_, index) => ({
      running: 0,
      capacity: JOBS_PER_WORKER,
      run: (job) => this.#runOnWorker(index, job),
    }));
  }

  /** A lane with room for a job of about `bytes`, if there is one. */
  choose(bytes: number, preferred: Lane | undefined): Lane | undefined {
    const small = this.#workers.length === 0 || this.#bytesSoFar + bytes <= IN_THREAD_BYTES;
    const usable = small ? [this.#inThread] : this.#workers;
    const lane =
      preferred && usable.includes(preferred)
        ? preferred
        : usable.reduce((best, other) => (other.running < best.running ? other : best));
    // A job that resumes replaces the one before it, so it may go over the capacity by one.
    if (lane.running >= lane.capacity + Number(lane === preferred)) return undefined;
    this.#bytesSoFar += bytes;
    return lane;
  }

  async #runHere(job: Job): Promise<LaneResult> {
    await platform.nextTurn();
    if (this.#closed) throw new Error("the scan has ended");
    this.#executor ??= new Executor(this.#spec, this.#host, this.#isLocal);
    const result = await this.#executor.run(job);
    return { ...result, batches: drain(result.batches) };
  }

  async #runOnWorker(index: number, job: Job): Promise<LaneResult> {
    this.#sessions[index] ??= this.#open(index);
    const session = await this.#sessions[index];
    if (!session) return this.#runHere(job);
    try {
      const result = (await session.call({ job } satisfies WorkerRequest)) as JobResult<
        FlatBatch[] | Parcel<FlatBatch>
      >;
      const { batches } = result;
      return { ...result, batches: unflattened(Array.isArray(batches) ? drain(batches) : this.#unpack(batches)) };
    } catch (error) {
      throw this.#hostFailure instanceof Error && this.#hostFailure.message === (error as Error).message
        ? this.#hostFailure
        : error;
    }
  }

  #unpack(parcel: Parcel<FlatBatch>): Iterable<FlatBatch> {
    if (this.#closed) parcel.close();
    else this.#parcels.add(parcel);
    return this.#drainParcel(parcel);
  }

  *#drainParcel(parcel: Parcel<FlatBatch>): Generator<FlatBatch> {
    for (let batch = platform.parcels!.take(parcel); batch; batch = platform.parcels!.take(parcel)) yield batch;
    this.#parcels.delete(parcel);
    parcel.close();
  }

  async #open(index: number): Promise<Session | undefined> {
    let session: Session | undefined;
    try {
      session = await openSession(index, (body) => this.#serve(body as HostRequest));
      await session.call({ open: this.#spec, isLocal: this.#isLocal } satisfies WorkerRequest);
      return session;
    } catch (cause) {
      session?.close({ close: true } satisfies WorkerRequest);
      if (index === 0) this.#onFallback(cause);
      return undefined;
    }
  }

  async #serve({ method, args }: HostRequest): Promise<Reply> {
    try {
      const value = await (this.#host[method] as (...given: unknown[]) => Promise<unknown>)(...args);
      // A key set is sent to every worker, so it alone is copied.
      return value instanceof Uint8Array && method !== "keySet"
        ? { value, transfer: [value.buffer as ArrayBuffer] }
        : { value };
    } catch (error) {
      this.#hostFailure ??= error;
      throw error;
    }
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#executor?.close();
    for (const parcel of this.#parcels) parcel.close();
    for (const opening of this.#sessions)
      void opening?.then((session) => session?.close({ close: true } satisfies WorkerRequest));
  }
}
