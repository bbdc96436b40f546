import { corrupt } from "../../base/lake-error.ts";
import { checkLimit, KIB, LIMITS } from "../../base/limits.ts";
import type { Arena, Region } from "../../columns/kernels/arena.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import { ByteCursor, EndOfInput } from "../codecs/byte-cursor.ts";
import { decompress } from "../codecs/compression.ts";
import type { Decoding } from "../reader/decoding.ts";
import type { Chunk } from "./footer.ts";
import { type PageHeader, pageHeader } from "./format.ts";

/** Enough for nearly every page header. It is read along with the page before it. */
export const HEADER_GUESS = 256;
/** A chunk no larger than this is read in one go. */
export const SMALL_CHUNK = 32 * KIB;

export interface Page {
  readonly header: PageHeader;
  /** Where its body starts in the file, and where the next page does. */
  readonly body: number;
  readonly next: number;
}

/** A decompressed page in the heap. In a v2 page the levels, which are never compressed, lie apart. */
export interface PageBytes {
  readonly levels: number;
  readonly start: number;
  readonly end: number;
}

/** Reads, verifies and decompresses the pages of one chunk. Each call may overwrite what the last one returned. */
export class PageReader {
  readonly #heap: Heap;
  readonly #chunk: Chunk;
  /** Old writers understate a chunk's size, so only the file's end is a hard limit. */
  readonly #fileSize: number;
  readonly #stored: Region;
  readonly #decompressed: Region;
  readonly #nextHeader: Region;
  /** Of the file's bytes from `#storedFrom` to `#storedTo`. */
  #address = 0;
  #storedFrom = 0;
  #storedTo = 0;

  constructor(chunk: Chunk, fileSize: number, arena: Arena) {
    this.#heap = arena.heap;
    this.#chunk = chunk;
    this.#fileSize = fileSize;
    this.#stored = arena.region();
    this.#decompressed = arena.region();
    this.#nextHeader = arena.region();
  }

  /** The address of the bytes from `from` to `to`. */
  *#load(from: number, to: number, readAhead: number): Decoding<number> {
    if (from < this.#storedFrom || to > this.#storedTo) {
      const { start, end } = this.#chunk;
      const length = Math.max(to, end - start <= SMALL_CHUNK ? end : Math.min(to + readAhead, end)) - from;
      this.#storedTo = 0;
      this.#address = this.#stored.reserve(length);
      yield { offset: from, length, address: this.#address };
      this.#storedFrom = from;
      this.#storedTo = from + length;
    }
    return this.#address + from - this.#storedFrom;
  }

  *header(offset: number): Decoding<Page> {
    const { end } = this.#chunk;
    for (let to = Math.min(offset + HEADER_GUESS, offset < end ? end : Infinity); ; to += (to - offset) * 7) {
      to = Math.min(to, this.#fileSize);
      if (to <= offset) throw corrupt("a page lies outside the file, which may be truncated");
      const cursor = new ByteCursor(this.#heap.at(yield* this.#load(offset, to, 0), to - offset));
      try {
        return this.#checked(pageHeader.read(cursor), offset + cursor.position);
      } catch (error) {
        if (!(error instanceof EndOfInput)) throw error;
        if (to === this.#fileSize) throw corrupt("a page header is damaged: it runs past the end of the file");
        checkLimit("the size of a page header", to - offset, LIMITS.pageHeaderBytes);
      }
    }
  }

  #checked(header: PageHeader, body: number): Page {
    const values = header.dataPage ?? header.dataPageV2 ?? header.dictionaryPage;
    checkLimit("the stored size of a page", header.compressedSize, LIMITS.pageBytes);
    checkLimit("the size of a page", header.uncompressedSize, LIMITS.pageBytes);
    checkLimit("the number of values in a page", values?.numValues ?? 0, LIMITS.pageValues);
    const next = body + header.compressedSize;
    if (next > this.#fileSize) throw corrupt("a page runs past the end of the file, which may be truncated");
    return { header, body, next };
  }

  *body({ header, body, next }: Page): Decoding<PageBytes> {
    const levels = yield* this.#load(body, next, HEADER_GUESS);
    const { crc, compressedSize, uncompressedSize, dataPageV2: v2 } = header;
    if (crc !== undefined && this.#heap.kernels.crc32(levels, compressedSize) !== crc) {
      throw corrupt(`the page at offset ${body} fails its CRC checksum`);
    }
    const levelBytes = v2 ? v2.repetitionBytes + v2.definitionBytes : 0;
    if (
      v2 &&
      (Math.min(v2.repetitionBytes, v2.definitionBytes) < 0 || levelBytes > Math.min(compressedSize, uncompressedSize))
    ) {
      throw corrupt("a page's levels are longer than the page");
    }
    const { compression } = this.#chunk;
    const from = levels + levelBytes;
    const stored = compressedSize - levelBytes;
    // A page of nulls may have no value bytes at all, not even an empty compressed stream.
    if (!compression || v2?.isCompressed === false || stored === 0) return { levels, start: from, end: from + stored };
    const size = uncompressedSize - levelBytes;
    const start = this.#decompressed.reserve(uncompressedSize) + levelBytes;
    if (decompress(this.#heap, compression, from, stored, start, size) !== size) {
      throw corrupt(`the page at offset ${body} does not decompress to the size in its header`);
    }
    this.#heap.bytes.copyWithin(start - levelBytes, levels, from);
    this.#dropBefore(next);
    return { levels: start - levelBytes, start, end: start + size };
  }

  /** Keeps only the next page's header, if that is all that is left, so that the columns take turns in one block. */
  #dropBefore(offset: number): void {
    const length = this.#storedTo - offset;
    if (length > HEADER_GUESS) return;
    const from = this.#address + offset - this.#storedFrom;
    this.#address = this.#nextHeader.reserve(HEADER_GUESS);
    this.#heap.bytes.copyWithin(this.#address, from, from + length);
    this.#storedFrom = offset;
    this.#stored.free();
  }
}
