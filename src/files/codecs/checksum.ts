import type { Heap } from "../../columns/kernels/heap.ts";
import { withArena } from "../../columns/kernels/instances.ts";
import { streamCodecs } from "./stream-codecs.ts";

/** The CRC-32 of bytes in the heap, as a signed number. */
export function crc32At(heap: Heap, address: number, size: number): number {
  const native = size > 1024 ? streamCodecs()?.crc32 : undefined;
  return native ? native(heap.at(address, size)) | 0 : heap.kernels.crc32(address, size);
}

export function crc32(bytes: Uint8Array): number {
  const native = bytes.length > 0 ? streamCodecs()?.crc32 : undefined;
  return native ? native(bytes) | 0 : withArena((arena) => arena.heap.kernels.crc32(arena.copyIn(bytes), bytes.length));
}
