import { KIB } from "../../base/limits.ts";
import type { Heap } from "../../columns/kernels/heap.ts";

/** Small columns share buffers of up to this size, which the processor's cache holds between zeroing and filling. */
const SHARED_BYTES = 512 * KIB;
/** Below this, allocating, sending and collecting a buffer for each column costs more than filling it. */
const SMALL_COLUMN_BYTES = 96 * KIB;
/** Of any typed array that a column is viewed as. */
const ALIGNMENT = 16;

/** Copies a batch's columns out of the heap: small ones into buffers that they share, and large ones into their own. */
export class BatchMemory {
  readonly #heap: Heap;
  #shared: Uint8Array | undefined;
  #used = 0;
  /** How much more may be taken as shared buffers. */
  #allowance = 0;

  constructor(heap: Heap) {
    this.#heap = heap;
  }

  /** What does not fit the estimate gets buffers of its own. */
  start(likelyBytes: number, leaves: number): void {
    const shares = likelyBytes <= Math.max(SHARED_BYTES, leaves * SMALL_COLUMN_BYTES);
    this.#allowance = shares ? Math.ceil(likelyBytes) : 0;
  }

  end(): void {
    this.#shared = undefined;
    this.#allowance = 0;
  }

  bytes(address: number, length: number): Uint8Array {
    if (!this.#makeRoom(length)) return this.#heap.copyOut(address, length);
    const copy = this.#shared!.subarray(this.#used, this.#used + length);
    copy.set(this.#heap.at(address, length));
    this.#used += Math.ceil(length / ALIGNMENT) * ALIGNMENT;
    return copy;
  }

  #makeRoom(length: number): boolean {
    if (this.#shared && this.#used + length <= this.#shared.length) return true;
    if (this.#allowance === 0 || length > Math.min(this.#allowance, SMALL_COLUMN_BYTES)) return false;
    this.#shared = new Uint8Array(Math.min(this.#allowance, SHARED_BYTES));
    this.#allowance -= this.#shared.length;
    this.#used = 0;
    return true;
  }

  /** The offsets of `length` slots. */
  offsets(address: number, length: number): Int32Array {
    const { buffer, byteOffset } = this.bytes(address, (length + 1) * 4);
    return new Int32Array(buffer, byteOffset, length + 1);
  }
}
