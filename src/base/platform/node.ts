import type { MessagePort } from "node:worker_threads";
import { LakeError } from "../lake-error.ts";
import { freeBuffers } from "./free-buffers.ts";
import { builtIn } from "./node-built-in.ts";
import { openCollector } from "./node-collector.ts";
import { nodeFiles } from "./node-files.ts";
import { openScratch } from "./node-scratch.ts";
import { traceChannel } from "./node-trace-channel.ts";
import type { Parcels, Platform } from "./platform.ts";

function decompressBrotli(input: Uint8Array, limit: number): Uint8Array | undefined {
  try {
    // One chunk that holds the whole output spares a concatenation.
    const chunkSize = Math.min(limit, input.length * 16) + 64;
    const output = builtIn("zlib").brotliDecompressSync(input, { maxOutputLength: Math.max(limit, 1), chunkSize });
    return output.length > limit ? undefined : new Uint8Array(output.buffer, output.byteOffset, output.length);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE") return undefined;
    throw error;
  }
}

/** The container's share of the processor, which Node 20 does not take into account. */
function cgroupCores(): number {
  const read = (name: string): string => {
    try {
      const file = nodeFiles.open(`/sys/fs/cgroup/${name}`);
      const text = Buffer.alloc(64);
      const length = file.read(text, 0);
      file.close();
      return text.toString("latin1", 0, length);
    } catch {
      return "";
    }
  };
  const limit = read("cpu.max") || `${read("cpu/cpu.cfs_quota_us")} ${read("cpu/cpu.cfs_period_us")}`;
  const [quota = 0, period = 0] = limit.split(/\s+/).map(Number);
  return quota > 0 && period > 0 ? Math.ceil(quota / period) : Infinity;
}

/** A message stays outside the heap until its port is read. A `null` ends them, so that none can go missing unseen. */
const parcels: Parcels = {
  pack(items, buffersOf) {
    const { port1, port2 } = new (builtIn("worker_threads").MessageChannel)();
    for (const item of items) port1.postMessage(item, buffersOf(item));
    port1.postMessage(null);
    port1.close();
    return port2;
  },
  take(parcel) {
    const received = builtIn("worker_threads").receiveMessageOnPort(parcel as MessagePort);
    if (!received) throw new LakeError("internal", "rows were lost on their way from a worker thread; use one thread");
    return received.message ?? undefined;
  },
};

/** A batch's most. */
const KEPT_BYTES = 16 * 2 ** 20;
let isAllocatorPrimed = false;

/**
 * glibc would return each freed batch to the kernel and fault the next one in. Once it has freed a
 * large block, even an untouched one, it keeps blocks of that size.
 */
function free(buffers: ArrayBuffer[]): void {
  if (!isAllocatorPrimed) freeBuffers([new ArrayBuffer(KEPT_BYTES)]);
  isAllocatorPrimed = true;
  freeBuffers(buffers);
}

/** Lambda gives a function one core for each of these. */
const LAMBDA_BYTES_PER_CORE = 1769 * 2 ** 20;

const isImitation = Boolean(process.versions.deno || process.versions.bun);

export const platform: Platform = {
  files: nodeFiles,

  // Other runtimes imitate Node's ports, and need not deliver what was posted before a transfer.
  parcels: isImitation ? undefined : parcels,

  checkRuntime() {},
  environment: () => process.env,
  awsProfiles: async () => (await import("./node-aws-profiles.ts")).parseKnownFiles({ ignoreCache: true }),
  homeFolder: async () => builtIn("os").homedir(),
  warn: (message) => process.emitWarning(message, "LakekitWarning"),

  traceChannel,
  openScratch,
  startMd5: () => (builtIn("crypto").getFips?.() ? undefined : builtIn("crypto").createHash("md5")),

  async loadCodecs() {
    const zlib = builtIn("zlib");
    return {
      brotli: decompressBrotli,
      gzip: (input, level) => zlib.gzipSync(input, { level }),
      deflateRaw: (input) => zlib.deflateRawSync(input),
    };
  },

  loadTransport: async () => (await import("./node-transport.ts")).nodeTransport,

  connect: async (...address) => (await import("./node-socket.ts")).connectSocket(...address),

  async loadPackage(name) {
    try {
      return await import(/* webpackIgnore: true */ /* @vite-ignore */ name);
    } catch (error) {
      if (/MODULE_NOT_FOUND$|UNKNOWN_BUILTIN/.test((error as NodeJS.ErrnoException).code ?? "")) return undefined;
      throw error;
    }
  },

  loadSqlite: () => platform.loadPackage("node:sqlite"),

  async startThread(script) {
    const { Worker } = builtIn("worker_threads");
    // The parent's loaders and flags are for the parent's code.
    const isolation = { execArgv: [], env: {} };
    // A worker's objects all die young, yet over a long scan V8 would grow their space to tens of megabytes.
    const resourceLimits = { maxYoungGenerationSizeMb: 6 };
    const worker = new Worker(script, { eval: true, name: "lakekit", ...isolation, resourceLimits });
    return {
      post: (message, transfer) => worker.postMessage(message, transfer as ArrayBuffer[]),
      onMessage: (listener) => worker.on("message", listener),
      onFailure(listener) {
        worker.on("error", listener);
        worker.on("exit", (code) => listener(new Error(`exit code ${code}`)));
      },
      hold: (held) => (held ? worker.ref() : worker.unref()),
      stop: () => void worker.terminate(),
    };
  },

  async parentPort() {
    const port = builtIn("worker_threads").parentPort!;
    return {
      post: (message, transfer) => port.postMessage(message, transfer as ArrayBuffer[]),
      onMessage: (listener) => port.on("message", listener),
    };
  },

  async resources() {
    const os = builtIn("os");
    const lambda = Number(process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE) * 2 ** 20 || Infinity;
    return {
      cores: Math.min(os.availableParallelism(), cgroupCores(), Math.ceil(lambda / LAMBDA_BYTES_PER_CORE)),
      memory: Math.min(os.totalmem(), process.constrainedMemory() || Infinity, lambda),
    };
  },

  free,
  openCollector() {
    // What the collector frees is wanted again as soon as what `free` does.
    free([]);
    return isImitation ? undefined : openCollector();
  },

  nextTurn: () => new Promise((resolve) => setImmediate(resolve)),

  later(milliseconds, action) {
    const timer = setTimeout(action, milliseconds).unref();
    return () => clearTimeout(timer);
  },

  decodeBase64: (text) => new Uint8Array(Buffer.from(text, "base64")),
};
