import { concatBytes } from "../base/bytes.ts";
import { checkLimit, MIB } from "../base/limits.ts";
import type { Call, Upload } from "./object-service.ts";
import type { FileWriter } from "./storage.ts";

/** All but the last are exactly this long, since R2 takes no others. */
const PART_BYTES = 8 * MIB;
const MOST_PARTS = 10_000;

interface Destination {
  put(bytes: Uint8Array): Promise<unknown>;
  startUpload(): Promise<Upload>;
  /** Works after the write has been cancelled. */
  readonly cleanUp: Call;
}

/** Sends a small file in one request, and a large one in parts while the rest is being written. */
export class PartWriter implements FileWriter {
  readonly #destination: Destination;
  readonly #sending: Promise<void>[] = [];
  #chunks: Uint8Array[] = [];
  #size = 0;
  #parts = 0;
  #upload: Upload | undefined;

  constructor(destination: Destination) {
    this.#destination = destination;
  }

  async write(chunk: Uint8Array): Promise<void> {
    checkLimit("the size of a file in an object store", this.#size + chunk.length, PART_BYTES * MOST_PARTS);
    for (let rest = chunk; rest.length > 0; ) {
      // A full part waits for another byte, so that the last part is known as such and is never empty.
      if (this.#size === (this.#parts + 1) * PART_BYTES) await this.#sendPart(false);
      const taken = rest.subarray(0, (this.#parts + 1) * PART_BYTES - this.#size);
      this.#chunks.push(taken);
      this.#size += taken.length;
      rest = rest.subarray(taken.length);
    }
  }

  async close(): Promise<void> {
    if (!this.#upload) return void (await this.#destination.put(this.#take()));
    await this.#sendPart(true);
    await Promise.all(this.#sending);
    await this.#upload.complete(this.#size);
  }

  async abort(): Promise<void> {
    this.#chunks = [];
    // A part that arrived after the abort would be kept, and paid for.
    await Promise.allSettled(this.#sending);
    await this.#upload?.abort(this.#destination.cleanUp);
  }

  #take(): Uint8Array {
    const chunks = this.#chunks.splice(0);
    return chunks.length === 1 ? chunks[0]! : concatBytes(chunks);
  }

  async #sendPart(isLast: boolean): Promise<void> {
    this.#upload ??= await this.#destination.startUpload();
    await this.#sending[this.#parts - this.#upload.concurrency];
    const sending = this.#upload.part(this.#parts, this.#parts * PART_BYTES, this.#take(), isLast);
    sending.catch(() => {});
    this.#sending[this.#parts++] = sending;
  }
}
