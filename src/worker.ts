// The entry of a worker thread. The build turns it into a string, which the pool starts.
import { platform } from "#platform";
import { buffersOf } from "./columns/column.ts";
import { adoptKernelModule } from "./kernels/instances.ts";
import { Channel, type Reply } from "./pool/channel.ts";
import type { Envelope, Greeting } from "./pool/worker-pool.ts";
import { Executor } from "./scan/executor.ts";
import type { Host } from "./scan/job.ts";
import type { WorkerRequest } from "./scan/lanes.ts";

const executors = new Map<number, Executor>();

function remoteHost(call: (body: unknown) => Promise<unknown>): Host {
  const forward =
    (method: keyof Host) =>
    (...args: unknown[]): Promise<never> =>
      call({ method, args }) as Promise<never>;
  return {
    stat: forward("stat"),
    read: forward("read"),
    deletedRows: forward("deletedRows"),
    keySet: forward("keySet"),
  };
}

async function serve(message: Envelope | Greeting, channel: Channel<Envelope, Envelope | Greeting>): Promise<Reply> {
  if ("module" in message) {
    adoptKernelModule(message.module);
    return {};
  }
  const { session } = message;
  const request = message.body as WorkerRequest;
  if ("job" in request) {
    const value = await executors.get(session)!.run(request.job);
    return { value, transfer: buffersOf(value.batches.flatMap((batch) => batch.columns)) };
  }
  if ("open" in request) {
    executors.set(
      session,
      new Executor(
        request.open,
        remoteHost((body) => channel.call({ session, body })),
        request.isLocal,
      ),
    );
  } else {
    executors.get(session)?.close();
    executors.delete(session);
  }
  return {};
}

void platform.parentPort().then((port) => {
  const channel: Channel<Envelope, Envelope | Greeting> = new Channel(port, (message) => serve(message, channel));
});
