import { corrupt } from "../../base/lake-error.ts";
import { checkLimit, KIB, LIMITS } from "../../base/limits.ts";
import { Arena, type Region } from "../../columns/kernels/arena.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import { type Compression, decompress } from "../codecs/compression.ts";
import type { ByteRange, Decoding } from "../reader/decoding.ts";
import { Message } from "./message.ts";

const HEADER_BYTES = 3;
const UNCOMPRESSED_PIECE = 128 * KIB;

export interface Codec {
  readonly compression: Compression | undefined;
  /** The most that one chunk decompresses to. */
  readonly chunkBytes: number;
}

/** A row index entry's numbers, which a column's streams take from in turn. */
export type Positions = () => number;

/** One stream of a file, decompressed into the heap a chunk at a time. */
export class ByteStream {
  /** The addresses of the bytes that are ready. */
  at = 0;
  end = 0;
  readonly heap: Heap;
  readonly #range: ByteRange;
  readonly #codec: Codec;
  readonly #ready: Region;
  readonly #stored: Region;
  /** The offset in the stream of the next chunk, and its header if that came with the chunk before. */
  #next = 0;
  #header: number | undefined;

  constructor(range: ByteRange, codec: Codec, arena: Arena) {
    this.heap = arena.heap;
    this.#range = range;
    this.#codec = codec;
    this.#ready = arena.region();
    this.#stored = arena.region();
  }

  /** Whether nothing follows the bytes that are ready. */
  get isLast(): boolean {
    return this.#next >= this.#range.length;
  }

  /** To the start, if there are no positions. */
  *seek(positions: Positions | undefined): Decoding<void> {
    this.at = this.end;
    this.#header = undefined;
    this.#next = positions?.() ?? 0;
    if (positions && this.#codec.compression) yield* this.copy(positions(), 0);
  }

  /** Makes `size` bytes ready, or all that are left. */
  *fill(size: number): Decoding<void> {
    while (this.end - this.at < size && !this.isLast) yield* this.#load();
  }

  /** Moves bytes to an address, or skips them if that is 0. */
  *copy(size: number, to: number): Decoding<void> {
    for (let done = 0; done < size; ) {
      yield* this.fill(1);
      const length = Math.min(size - done, this.end - this.at);
      if (length === 0) throw corrupt("a stream ends before its values do");
      if (to) this.heap.bytes.copyWithin(to + done, this.at, this.at + length);
      this.at += length;
      done += length;
    }
  }

  /** Room for `size` more bytes behind those that are ready. */
  #reserve(size: number): void {
    const left = this.end - this.at;
    this.heap.bytes.copyWithin(this.#ready.address, this.at, this.end);
    this.at = this.#ready.reserve(left + size, left);
    this.end = this.at + left;
  }

  *#read(length: number, address: number): Decoding<void> {
    if (this.#next + length > this.#range.length) throw corrupt("a compressed chunk runs past the end of its stream");
    yield { offset: this.#range.offset + this.#next, length, address };
  }

  *#load(): Decoding<void> {
    const { heap } = this;
    const { compression, chunkBytes } = this.#codec;
    const left = this.#range.length - this.#next;
    if (!compression) {
      const length = Math.min(left, UNCOMPRESSED_PIECE);
      this.#reserve(length);
      yield* this.#read(length, this.end);
      this.#next += length;
      this.end += length;
      return;
    }
    const headerAt = (address: number): number => heap.uint32(address) & 0xffffff;
    if (this.#header === undefined) yield* this.#read(HEADER_BYTES, this.#stored.reserve(HEADER_BYTES));
    const header = this.#header ?? headerAt(this.#stored.address);
    const length = header >>> 1;
    const hasNext = left >= length + 2 * HEADER_BYTES;
    const stored = this.#stored.reserve(length + HEADER_BYTES);
    this.#next += HEADER_BYTES;
    if (hasNext || length > 0) yield* this.#read(length + (hasNext ? HEADER_BYTES : 0), stored);
    this.#next += length;
    this.#header = hasNext ? headerAt(stored + length) : undefined;
    const isOriginal = (header & 1) === 1;
    this.#reserve(isOriginal ? length : chunkBytes);
    if (isOriginal) heap.bytes.copyWithin(this.end, stored, stored + length);
    const size = isOriginal ? length : decompress(heap, compression, stored, length, this.end, chunkBytes);
    if (size < 0) throw corrupt(`a chunk's ${compression} compressed data is damaged`);
    this.end += size;
  }
}

/** A footer, an index or the like. */
export function* readMessage(range: ByteRange, codec: Codec, heap: Heap): Decoding<Message> {
  checkLimit("the size of ORC metadata", range.length, LIMITS.footerBytes);
  const arena = new Arena(heap);
  const stream = new ByteStream(range, codec, arena);
  yield* stream.fill(LIMITS.footerBytes + 1);
  checkLimit("the size of ORC metadata", stream.end - stream.at, LIMITS.footerBytes);
  const bytes = heap.copyOut(stream.at, stream.end - stream.at);
  arena.release();
  return new Message(bytes);
}
