// The entry of a worker thread. The build turns it into a string, which the pool starts.

import { platform } from "#platform";
import { MIB } from "../base/limits.ts";
import { buffersOf } from "../columns/column.ts";
import { type FlatBatch, flatten } from "../columns/flat-batch.ts";
import { adoptKernelModule } from "../columns/kernels/instances.ts";
import type { StageExecutor } from "../engine/query/stage-executor.ts";
import type { StageHost, StageJob, StageRequest } from "../engine/query/stage-job.ts";
import { Executor } from "../engine/scan/executor.ts";
import type { JobRequest, OpenRequest } from "../engine/scan/job-runner.ts";
import { Channel, type Reply } from "../engine/scheduler/channel.ts";
import type { Envelope, Greeting } from "../engine/scheduler/worker-pool.ts";
import { type SortRequest, serveSorting } from "../engine/sort/sort-job.ts";
import { type EncodeRequest, serveEncoding } from "../engine/write/parquet-job.ts";
import { type ParseRequest, serveParsing } from "../rows/in/text/parse-job.ts";
import { type PrintRequest, servePrinting } from "../rows/out/print-batch.ts";

/**
 * Larger results wait outside the receiver's heap until they are wanted. V8 marks that whole heap whenever some
 * megabytes of buffers have arrived in it, and this way it does so about half as often.
 */
const PARCEL_BYTES = MIB;

const executors = new Map<number, Executor>();
const stages = new Map<number, StageExecutor>();

function remoteHost(call: (body: unknown) => Promise<unknown>): StageHost {
  const forward =
    (method: keyof StageHost) =>
    (...args: unknown[]): Promise<never> =>
      call({ method, args }) as Promise<never>;
  return {
    stat: forward("stat"),
    read: forward("read"),
    deletedRows: forward("deletedRows"),
    keySet: forward("keySet"),
    buildChunk: forward("buildChunk"),
  };
}

async function serve(message: Envelope | Greeting, channel: Channel<Envelope, Envelope | Greeting>): Promise<Reply> {
  if ("module" in message) {
    adoptKernelModule(message.module);
    return {};
  }
  const { session } = message;
  const request = message.body as
    | OpenRequest
    | JobRequest
    | EncodeRequest
    | ParseRequest
    | PrintRequest
    | SortRequest
    | StageRequest
    | StageJob
    | { close: true };
  if ("encode" in request) return serveEncoding(request);
  if ("parse" in request) return serveParsing(request);
  if ("print" in request) return servePrinting(request);
  if ("sort" in request) return serveSorting(request);
  if ("job" in request) {
    const value = await executors.get(session)!.run(request.job);
    const batches = value.batches.map(flatten);
    const buffersIn = ({ buffers }: FlatBatch): ArrayBuffer[] => buffers;
    const parcel = value.bytes >= PARCEL_BYTES ? platform.parcels?.pack(batches, buffersIn) : undefined;
    if (parcel) return { value: { ...value, batches: parcel }, transfer: [parcel] };
    return { value: { ...value, batches }, transfer: batches.flatMap(buffersIn) };
  }
  if ("work" in request) {
    const value = await stages.get(session)!.run(request);
    const transfer = value.outputs.flatMap((output) =>
      "chunk" in output ? [output.chunk.buffer] : buffersOf(output.batch.columns),
    );
    return { value, transfer };
  }
  const host = remoteHost((body) => channel.call({ session, body }));
  if ("open" in request) executors.set(session, new Executor(request.open, host, request.isLocal));
  else if ("pipeline" in request) {
    // The build leaves this out of the script of workers that only scan and write.
    const { StageExecutor } = await import("../engine/query/stage-executor.ts");
    stages.set(session, new StageExecutor(request, host));
  } else {
    for (const open of [executors, stages]) {
      open.get(session)?.close();
      open.delete(session);
    }
  }
  return {};
}

void platform.parentPort().then((port) => {
  const channel: Channel<Envelope, Envelope | Greeting> = new Channel(port, (message) => serve(message, channel));
});
