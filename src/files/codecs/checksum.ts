import { withArena } from "../../columns/kernels/instances.ts";

/** The CRC-32 of bytes outside the heap, as a signed number. */
export function crc32(bytes: Uint8Array): number {
  return withArena((arena) => arena.heap.kernels.crc32(arena.copyIn(bytes), bytes.length));
}
