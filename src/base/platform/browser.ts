import { LakeError, unsupported } from "../lake-error.ts";
import { GIB } from "../limits.ts";
import { freeBuffers } from "./free-buffers.ts";
import type { Platform, Port } from "./platform.ts";

function portOf(target: Worker): Port {
  return {
    post: (message, transfer) => target.postMessage(message, transfer as Transferable[]),
    onMessage: (listener) => target.addEventListener("message", (event) => listener(event.data)),
  };
}

const EMPTY_MODULE = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0);

/** Bundlers give this platform to edge runtimes too, which are less than a browser. */
function checkRuntime(): void {
  try {
    new WebAssembly.Module(EMPTY_MODULE);
    new MessageChannel().port1.close();
  } catch (cause) {
    const way =
      "document" in globalThis || "importScripts" in globalThis
        ? "add 'wasm-unsafe-eval' to script-src in the page's content security policy"
        : 'run this code on Node, which in Next.js means removing `export const runtime = "edge"`';
    const reason = "lakekit cannot run in this runtime, since it must compile WebAssembly and use message channels";
    throw new LakeError("unsupported", `${reason}; ${way}`, { cause });
  }
}

export const platform: Platform = {
  files: undefined,
  parcels: undefined,
  checkRuntime,
  environment: () => ({}),
  awsProfiles: async () => ({}),
  homeFolder: async () => undefined,
  warn: (message) => console.warn(`lakekit: ${message}`),

  traceChannel: () => undefined,
  startMd5: () => undefined,

  // A page has no file that it can use without waiting, so the bytes stay in memory.
  openScratch() {
    const chunks = new Map<number, Uint8Array>();
    let size = 0;
    return {
      write(bytes) {
        chunks.set(size, bytes.slice());
        size += bytes.length;
      },
      readAt(position, length) {
        const start = chunks.has(position) ? position : [...chunks.keys()].findLast((at) => at < position)!;
        return (chunks.get(start) ?? new Uint8Array()).slice(position - start, position - start + length).buffer;
      },
      close: () => chunks.clear(),
    };
  },

  async loadCodecs() {
    const [{ gzipSync, deflateSync }, { decompress }] = await Promise.all([
      import("fflate"),
      import("brotli/decompress"),
    ]);
    return {
      gzip: (input, level) => gzipSync(input, { level: level as 6, mtime: 0 }),
      deflateRaw: (input) => deflateSync(input),
      brotli(input, limit) {
        const output = decompress(input);
        return output.length > limit ? undefined : output;
      },
    };
  },

  loadTransport: async () => (await import("./fetch-transport.ts")).fetchTransport,
  connect: () => Promise.reject(unsupported("a browser cannot open a socket")),
  loadPackage: async () => undefined,
  loadSqlite: async () => undefined,

  async startThread(script) {
    const url = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
    const worker = new Worker(url, { name: "lakekit" });
    return {
      ...portOf(worker),
      onFailure: (listener) => worker.addEventListener("error", (event) => listener(new Error(event.message))),
      hold() {},
      stop() {
        worker.terminate();
        URL.revokeObjectURL(url);
      },
    };
  },

  parentPort: async () => portOf(globalThis as unknown as Worker),

  resources: async () => ({ cores: globalThis.navigator?.hardwareConcurrency ?? 1, memory: 2 * GIB }),

  free: freeBuffers,
  openCollector: () => undefined,

  nextTurn: () =>
    new Promise((resolve) => {
      // A timer would be held back for milliseconds.
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => {
        port1.close();
        resolve();
      };
      port2.postMessage(undefined);
    }),

  later(milliseconds, action) {
    const timer = setTimeout(action, milliseconds);
    return () => clearTimeout(timer);
  },

  decodeBase64: (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0)),
};
