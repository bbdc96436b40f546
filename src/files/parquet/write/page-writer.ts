import { KIB } from "../../../base/limits.ts";
import type { Arena, Region } from "../../../columns/kernels/arena.ts";
import { ByteWriter } from "../../codecs/byte-writer.ts";
import { streamCodecs } from "../../codecs/stream-codecs.ts";
import { type PageHeader, pageHeader } from "../format.ts";

/** As the format numbers them. */
export const CODECS = { uncompressed: 0, snappy: 1, gzip: 2, zstd: 6 } as const;

/** Up to zstd's default level, speed comes first. */
const [GREEDY_LEVEL, HIGHEST_LEVEL] = [3, 22];

export interface PageCompression {
  readonly codec: keyof typeof CODECS;
  readonly level: number | undefined;
}

/** Returns the address and size of the result. */
function compress({ codec, level }: PageCompression, from: number, size: number, arena: Arena): [number, number] {
  const { heap } = arena;
  if (codec === "uncompressed") return [from, size];
  if (codec === "gzip") {
    const packed = streamCodecs()!.gzip(heap.at(from, size), level === undefined || level < 0 ? 6 : Math.min(level, 9));
    return [arena.copyIn(packed), packed.length];
  }
  const to = arena.take(size * 2 + KIB);
  if (codec === "snappy") return [to, heap.kernels.compressSnappy(from, size, to)];
  const greedy = heap.kernels.compressZstd(from, size, to, 0, 0);
  if (level === undefined || level <= GREEDY_LEVEL) return [to, greedy];
  // The search only estimates what a match saves, and on some numbers it does worse than taking the first.
  const [other, tables] = [arena.take(size * 2 + KIB), arena.take(heap.kernels.zstdSearchBytes(size))];
  const searched = heap.kernels.compressZstd(from, size, other, tables, Math.min(level, HIGHEST_LEVEL));
  return searched < greedy ? [other, searched] : [to, greedy];
}

/** Compresses pages in the heap, and keeps them there behind their headers. */
export class PageWriter {
  size = 0;
  /** What the pages would take without compression. */
  uncompressedSize = 0;
  readonly #compression: PageCompression;
  readonly #arena: Arena;
  readonly #output: Region;

  constructor(compression: PageCompression, arena: Arena) {
    this.#arena = arena;
    this.#output = arena.region();
    this.#compression = compression;
  }

  /** A view that is good until the next allocation. */
  get written(): Uint8Array {
    return this.#arena.heap.at(this.#output.address, this.size);
  }

  write(header: Pick<PageHeader, "type" | "dataPage" | "dictionaryPage">, start: number, end: number): void {
    const [arena, output] = [this.#arena, new ByteWriter()];
    const uncompressedSize = end - start;
    const [address, compressedSize] = compress(this.#compression, start, uncompressedSize, arena);
    pageHeader.write(output, {
      ...header,
      uncompressedSize,
      compressedSize,
      crc: arena.heap.kernels.crc32(address, compressedSize) | 0,
    });
    this.uncompressedSize += output.length + uncompressedSize;
    const to = this.#output.reserve(this.size + output.length + compressedSize, this.size) + this.size;
    arena.heap.bytes.set(output.written, to);
    arena.heap.bytes.copyWithin(to + output.length, address, address + compressedSize);
    this.size += output.length + compressedSize;
  }
}
