import { platform } from "#platform";
import { abortError, LakeError } from "../../base/lake-error.ts";
import { MIB } from "../../base/limits.ts";
import { onAbort } from "../../base/on-abort.ts";
import type { EncodedChunk } from "../../files/parquet/write/encode-chunk.ts";
import { openSession, type Session } from "../scheduler/worker-pool.ts";
import { type EncodeJob, type EncodeReply, jobBuffer, movable, packedSize, packJob, runJob } from "./parquet-job.ts";

/** Work up to about this size is done sooner in this thread than a worker could start. */
const IN_THREAD_BYTES = 8 * MIB;
/** With a second job waiting, a worker is not idle while its result travels. */
const JOBS_PER_WORKER = 2;
/** A thread's share of what may be in flight. More would only wait. */
const BYTES_PER_THREAD = 64 * MIB;

export interface EncoderResources {
  readonly threads: number;
  readonly memory: number;
  readonly signal?: AbortSignal | undefined;
}

interface Lane {
  running: number;
  /** The bytes of those jobs. */
  load: number;
  /** Gives nothing where threads are forbidden. */
  session?: Promise<Session | undefined>;
}

/** Runs the jobs of all the files of one write, in this thread while it is small, and bounds the bytes in flight. */
export class EncodingLanes {
  readonly #workers: Lane[];
  readonly #budget: number;
  readonly #spareBuffers: ArrayBufferLike[] = [];
  readonly #stopListening: (() => void) | undefined;
  #waiting: (() => void)[] = [];
  #held = 0;
  #bytesSoFar = 0;
  #failure: { readonly error: unknown } | undefined;

  constructor({ threads, memory, signal }: EncoderResources) {
    this.#workers = Array.from({ length: threads > 1 ? threads : 0 }, () => ({ running: 0, load: 0 }));
    this.#budget = Math.min(memory, threads * BYTES_PER_THREAD);
    if (signal?.aborted) this.fail(abortError(signal));
    this.#stopListening = signal && onAbort(signal, () => this.fail(abortError(signal)));
  }

  /** Waits until `isReady`, which is asked again after each change. */
  async until(isReady: () => boolean): Promise<void> {
    while (!this.#failure && !isReady()) await new Promise<void>((resolve) => this.#waiting.push(resolve));
    this.check();
  }

  /** Throws the first failure of any file. */
  check(): void {
    if (this.#failure) throw this.#failure.error;
  }

  #changed(): void {
    const waiting = this.#waiting;
    this.#waiting = [];
    for (const wake of waiting) wake();
  }

  fail(error: unknown): void {
    this.#failure ??= { error };
    this.#changed();
  }

  /** Waits for room for a row group, and counts it as held. One that is larger than the budget goes alone. */
  async admit(bytes: number): Promise<void> {
    const hasRoom = (): boolean => this.#held <= this.#budget;
    do await this.until(hasRoom);
    while (!hasRoom());
    this.#held += bytes;
    this.#bytesSoFar += bytes;
  }

  release(bytes: number): void {
    this.#held -= bytes;
    this.#changed();
  }

  /** Resolves once the job no longer needs its batches. Its result is then held in their place, until released. */
  async start(job: EncodeJob): Promise<{ readonly chunks: Promise<EncodedChunk[]> }> {
    const { bytes } = job;
    const lane =
      this.#workers.length > 0 && this.#bytesSoFar > IN_THREAD_BYTES ? await this.#takeLane(bytes) : undefined;
    const session = await lane?.session;
    await platform.nextTurn();
    this.check();
    const chunks = session ? this.#send(session, job) : Promise.resolve(await runJob(job));
    chunks.then(
      (encoded) => {
        if (lane) lane.running--;
        if (lane) lane.load -= bytes;
        this.release(encoded.reduce((freed, chunk) => freed - chunk.bytes.length, bytes));
      },
      (error: unknown) => this.fail(error),
    );
    return { chunks };
  }

  async #takeLane(bytes: number): Promise<Lane> {
    const isFree = (lane: Lane): boolean => lane.running < JOBS_PER_WORKER;
    while (!this.#workers.some(isFree)) await this.until(() => this.#workers.some(isFree));
    const lane = this.#workers.filter(isFree).reduce((best, other) => (other.load < best.load ? other : best));
    lane.running++;
    lane.load += bytes;
    lane.session ??= openSession(this.#workers.indexOf(lane), async () => ({})).catch(() => undefined);
    return lane;
  }

  async #send(session: Session, job: EncodeJob): Promise<EncodedChunk[]> {
    const request = packJob(job, this.#takeBuffer(packedSize(job)));
    const { chunks, buffer } = (await session.call(request, movable(request.buffer))) as EncodeReply;
    this.#spareBuffers.push(buffer);
    return chunks;
  }

  /** The smallest spare buffer that is large enough, or else a new one in place of the largest. */
  #takeBuffer(bytes: number): ArrayBufferLike {
    const spare = this.#spareBuffers.sort((a, b) => a.byteLength - b.byteLength);
    const [buffer] = spare.splice(
      spare.findIndex(({ byteLength }) => byteLength >= bytes),
      1,
    );
    return buffer && buffer.byteLength >= bytes ? buffer : jobBuffer(Math.ceil(bytes * 1.125));
  }

  close(): void {
    this.fail(new LakeError("closed", "the write has ended"));
    this.#stopListening?.();
    this.#spareBuffers.length = 0;
    for (const lane of this.#workers.splice(0)) void lane.session?.then((session) => session?.close({ close: true }));
  }
}
