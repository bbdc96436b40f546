// Decompression for every file format. A codec is loaded before decoding starts, so that no decoder ever waits.
import { asDamage, LakeError } from "../../base/lake-error.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import { withArena } from "../../columns/kernels/instances.ts";
import { decompressGzip } from "./gzip-framing.ts";
import { decompressLegacyLz4, decompressLz4Frames } from "./lz4-framing.ts";
import { loadStreamCodecs, streamCodecs } from "./stream-codecs.ts";

/** `lz4-legacy` is Parquet's deprecated LZ4, which writers framed in three ways. */
export type Compression =
  "snappy" | "zstd" | "lz4-raw" | "lz4-frame" | "lz4-legacy" | "gzip" | "deflate" | "brotli" | "lzo";

/** After this, decompressing is synchronous. */
export async function loadCompression(compression: Compression): Promise<void> {
  if (compression === "brotli") await loadStreamCodecs();
}

function decompressBrotli(input: Uint8Array, limit: number): Uint8Array | undefined {
  try {
    return streamCodecs()!.brotli(input, limit);
  } catch (error) {
    throw asDamage(error, "the brotli compressed data is damaged");
  }
}

/** Decompresses within the heap. Returns the size, or -1 if that is above `capacity`. */
export function decompress(
  heap: Heap,
  compression: Compression,
  from: number,
  size: number,
  to: number,
  capacity: number,
): number {
  switch (compression) {
    case "snappy":
      return heap.kernels.decompressSnappy(from, size, to, capacity);
    case "zstd":
      return heap.kernels.decompressZstd(from, size, to, capacity);
    case "lz4-raw":
      return heap.kernels.decompressLz4(from, size, to, capacity, to);
    case "lzo":
      return heap.kernels.decompressLzo(from, size, to, capacity);
    case "lz4-frame":
      return decompressLz4Frames(heap, from, size, to, capacity);
    case "lz4-legacy":
      return decompressLegacyLz4(heap, from, size, to, capacity);
    case "deflate":
      return heap.kernels.inflate(from, size, to, capacity);
    case "gzip":
      return decompressGzip(heap, from, size, to, capacity);
    case "brotli": {
      const output = decompressBrotli(heap.at(from, size), capacity);
      if (output) heap.bytes.set(output, to);
      return output?.length ?? -1;
    }
  }
}

/** Decompresses data whose size is not known beforehand. `what` names it if it passes `limit`. */
export function decompressBytes(compression: Compression, input: Uint8Array, limit: number, what: string): Uint8Array {
  const output =
    compression === "brotli"
      ? decompressBrotli(input, limit)
      : withArena((arena) => {
          const from = arena.copyIn(input);
          for (let capacity = Math.min(input.length * 8 + 1024, limit); ; capacity = Math.min(capacity * 4, limit)) {
            const to = arena.take(capacity);
            const size = decompress(arena.heap, compression, from, input.length, to, capacity);
            if (size >= 0) return arena.heap.copyOut(to, size);
            if (capacity === limit) return undefined;
          }
        });
  if (!output) throw new LakeError("limit-exceeded", `${what} decompresses to more than the limit of ${limit} bytes`);
  return output;
}
