// The calling thread's side of a scan's jobs: it runs one here or sends it to a worker, and answers what workers ask.

import { platform } from "#platform";
import { pause } from "../../base/pause.ts";
import type { Parcel } from "../../base/platform/platform.ts";
import type { Batch } from "../../columns/column.ts";
import { type FlatBatch, unflatten } from "../../columns/flat-batch.ts";
import { expressionsOf } from "../../expr/filter.ts";
import type { Reply } from "../scheduler/channel.ts";
import type { Turn } from "../scheduler/scheduler.ts";
import { Executor } from "./executor.ts";
import { HostServer } from "./host-server.ts";
import type { Host, Job, JobResult } from "./job.ts";
import type { ScanSpec } from "./task.ts";

/** What a worker is told before a scan's first job. */
export interface OpenRequest {
  readonly open: ScanSpec;
  readonly isLocal: boolean;
}

export interface JobRequest {
  readonly job: Job;
}

/** Lets go of each batch as it is taken, so that a promise that has grown old does not keep it alive. */
export function* drain<T>(batches: T[]): Generator<T> {
  while (batches.length > 0) yield batches.shift()!;
}

function* unflattened(batches: Iterable<FlatBatch>): Generator<Batch> {
  for (const batch of batches) yield unflatten(batch);
}

export class JobRunner {
  readonly opening: OpenRequest;
  readonly #host: Host;
  readonly #server: HostServer;
  readonly #parcels = new Set<Parcel<FlatBatch>>();
  #executor: Executor | undefined;
  #closed = false;

  constructor(scan: OpenRequest, host: Host) {
    this.opening = scan;
    this.#host = host;
    this.#server = new HostServer(host);
  }

  /** The result's batches can be taken once. */
  async run(job: Job, turn: Turn): Promise<JobResult<Iterable<Batch>>> {
    const session = await turn.session(expressionsOf(job.task.filter).length > 0);
    if (!session) return this.#runHere(job);
    const reply = session.call({ job } satisfies JobRequest) as Promise<JobResult<FlatBatch[] | Parcel<FlatBatch>>>;
    const result = await this.#server.unwrapped(reply);
    const { batches } = result;
    return { ...result, batches: unflattened(Array.isArray(batches) ? drain(batches) : this.#unpack(batches)) };
  }

  async #runHere(job: Job): Promise<JobResult<Iterable<Batch>>> {
    // An executor has a heap, which fifty look-ups should not each hold while they wait for their file or their turn.
    if (!this.opening.isLocal && !job.opened) await this.#host.stat(job.task.file);
    await platform.nextTurn();
    await pause();
    if (this.#closed) throw new Error("the scan has ended");
    this.#executor ??= new Executor(this.opening.open, this.#host, this.opening.isLocal, true);
    const executor = this.#executor;
    const result = await executor.run(job);
    if (executor.isEmpty && executor === this.#executor) {
      executor.close();
      this.#executor = undefined;
    }
    return { ...result, batches: drain(result.batches) };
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

  serve(request: unknown): Promise<Reply> {
    return this.#server.serve(request);
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#executor?.close();
    for (const parcel of this.#parcels) parcel.close();
  }
}
