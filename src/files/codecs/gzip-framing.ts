// The container around DEFLATE streams (RFC 1952).
import { corrupt } from "../../base/lake-error.ts";
import type { Heap } from "../../columns/kernels/heap.ts";

/** The magic and the method, in the low three bytes. */
const SIGNATURE = 0x088b1f;
const HEADER_CHECKSUM = 0x02;
const EXTRA = 0x04;
const NAME = 0x08;
const COMMENT = 0x10;
const RESERVED = 0xe0;

/** Decompresses each member in turn. Returns their size, or -1 if that is above `capacity`. */
export function decompressGzip(heap: Heap, from: number, size: number, to: number, capacity: number): number {
  const { kernels, bytes, view } = heap;
  const end = from + size;
  let at = from;
  let written = 0;
  const damaged = (how: string): Error => corrupt(`the gzip compressed data is damaged (${how})`);
  const take = (length: number): number => {
    if (length > end - at) throw damaged("it is cut short");
    at += length;
    return at - length;
  };
  const skipHeader = (): void => {
    const start = take(10);
    const flags = bytes[start + 3]!;
    if ((heap.uint32(start) & 0xffffff) !== SIGNATURE || flags & RESERVED) throw damaged("it has no header");
    if (flags & EXTRA) take(view.getUint16(take(2), true));
    for (const text of [NAME, COMMENT]) if (flags & text) while (bytes[take(1)] !== 0);
    if (flags & HEADER_CHECKSUM && (heap.kernels.crc32(start, at - start) & 0xffff) !== view.getUint16(take(2), true))
      throw damaged("its header fails its checksum");
  };
  do {
    skipHeader();
    const length = kernels.inflate(at, end - at, to + written, capacity - written);
    if (length < 0) return -1;
    at = kernels.cursor() >>> 0;
    if (view.getInt32(take(4), true) !== heap.kernels.crc32(to + written, length) || heap.uint32(take(4)) !== length)
      throw damaged("it fails its checksum");
    written += length;
    // Some writers pad with zeros.
    while (at < end && bytes[at] === 0) at++;
  } while (at < end);
  return written;
}
