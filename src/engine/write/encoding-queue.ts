import { platform } from "#platform";
import { shareableBuffer } from "../../base/bytes.ts";
import { abortError, LakeError } from "../../base/lake-error.ts";
import { MIB } from "../../base/limits.ts";
import { onAbort } from "../../base/on-abort.ts";
import { runPausing } from "../../base/pause.ts";
import type { EncodedChunk } from "../../files/parquet/write/encode-chunk.ts";
import type { Resources } from "../scheduler/resources.ts";
import { Scheduler, type Turn } from "../scheduler/scheduler.ts";
import type { Session } from "../scheduler/worker-pool.ts";
import {
  type EncodeJob,
  type EncodeReply,
  type EncodeRequest,
  movable,
  packedSize,
  packJob,
  runJob,
} from "./parquet-job.ts";

/** A thread's share of what may be in flight. More would only wait. */
const BYTES_PER_THREAD = 64 * MIB;

export interface EncoderResources extends Resources {
  readonly signal?: AbortSignal | undefined;
}

/** Where the files of one write wait for the scheduler: for room in the budget, and then for a turn for each job. */
export class EncodingQueue {
  readonly #scheduler: Scheduler;
  readonly #spareBuffers: ArrayBufferLike[] = [];
  readonly #stopListening: (() => void) | undefined;
  #waiting: (() => void)[] = [];
  #held = 0;
  #failure: { readonly error: unknown } | undefined;

  constructor({ threads, memory, signal }: EncoderResources) {
    this.#scheduler = new Scheduler({ threads, memory: Math.min(memory, threads * BYTES_PER_THREAD) });
    if (signal?.aborted) this.fail(abortError(signal));
    this.#stopListening = signal && onAbort(signal, () => this.fail(abortError(signal)));
  }

  /** Waits until `isReady`, which is asked again after each change. */
  async until(isReady: () => boolean): Promise<void> {
    while (!this.#failure && !isReady()) await this.#nextChange();
    this.check();
  }

  /** Throws the first failure of any file. */
  check(): void {
    if (this.#failure) throw this.#failure.error;
  }

  #nextChange(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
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
    const hasRoom = (): boolean => this.#held <= this.#scheduler.budget;
    do await this.until(hasRoom);
    while (!hasRoom());
    this.#held += bytes;
    this.#scheduler.expect(bytes);
  }

  release(bytes: number): void {
    this.#held -= bytes;
    this.#changed();
  }

  /** Resolves once the job no longer needs its batches. Its result is then held in their place, until released. */
  async start(job: EncodeJob): Promise<{ readonly chunks: Promise<EncodedChunk[]> }> {
    const turn = await this.#takeTurn(job.bytes);
    try {
      const session = await turn.session();
      await platform.nextTurn();
      this.check();
      const request = session && (await runPausing(packJob(job, this.#takeBuffer(packedSize(job)))));
      this.check();
      const chunks = request ? this.#send(session, request) : Promise.resolve(await runJob(job));
      chunks.finally(turn.end).then(
        (encoded) => this.release(encoded.reduce((freed, chunk) => freed - chunk.bytes.length, job.bytes)),
        (error: unknown) => this.fail(error),
      );
      return { chunks };
    } catch (error) {
      turn.end();
      throw error;
    }
  }

  async #takeTurn(bytes: number): Promise<Turn> {
    for (this.check(); ; this.check()) {
      const turn = this.#scheduler.take(bytes);
      if (turn) return turn;
      await this.#nextChange();
    }
  }

  async #send(session: Session, request: EncodeRequest): Promise<EncodedChunk[]> {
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
    return buffer && buffer.byteLength >= bytes ? buffer : shareableBuffer(Math.ceil(bytes * 1.125));
  }

  close(): void {
    this.fail(new LakeError("closed", "the write has ended"));
    this.#stopListening?.();
    this.#spareBuffers.length = 0;
    this.#scheduler.close();
  }
}
