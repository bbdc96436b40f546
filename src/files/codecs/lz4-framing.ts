// The containers around LZ4 blocks. Each function returns the decompressed size, or -1 if that is above `capacity`.
import { corrupt, LakeError } from "../../base/lake-error.ts";
import type { Heap } from "../../columns/kernels/heap.ts";

const FRAME_MAGIC = 0x184d2204;
const VERSION_MASK = 0xc0;
const VERSION_1 = 0x40;
const BLOCK_CHECKSUMS = 0x10;
const CONTENT_SIZE = 0x08;
const CONTENT_CHECKSUM = 0x04;
const DICTIONARY = 0x01;
const UNCOMPRESSED = 2 ** 31;

export function decompressLz4Frames(heap: Heap, from: number, size: number, to: number, capacity: number): number {
  const { kernels } = heap;
  const end = from + size;
  let at = from;
  let written = 0;
  const take = (length: number): number => {
    if (length > end - at) throw corrupt("the LZ4 frame is cut short");
    at += length;
    return at - length;
  };
  const verify = (address: number, length: number): void => {
    if (heap.uint32(take(4)) !== kernels.xxHash32(address, length) >>> 0)
      throw corrupt("the LZ4 frame fails its checksum");
  };
  do {
    const magic = heap.uint32(take(4));
    const flags = heap.bytes[take(2)]!;
    if (magic !== FRAME_MAGIC || (flags & (VERSION_MASK | DICTIONARY)) !== VERSION_1) {
      throw corrupt("the compressed data is not an LZ4 frame");
    }
    const declared = flags & CONTENT_SIZE ? heap.view.getBigUint64(take(8), true) : undefined;
    take(1);
    const start = written;
    for (let header = heap.uint32(take(4)); header !== 0; header = heap.uint32(take(4))) {
      const length = header % UNCOMPRESSED;
      const block = take(length);
      if (flags & BLOCK_CHECKSUMS) verify(block, length);
      const room = capacity - written;
      const stored = header >= UNCOMPRESSED;
      const produced = stored ? length : kernels.decompressLz4(block, length, to + written, room, to + start);
      if (produced < 0 || produced > room) return -1;
      if (stored) heap.bytes.copyWithin(to + written, block, block + length);
      written += produced;
    }
    if (flags & CONTENT_CHECKSUM) verify(to + start, written - start);
    if (declared !== undefined && declared !== BigInt(written - start))
      throw corrupt("the LZ4 frame has the wrong size");
  } while (at < end);
  return written;
}

/** Hadoop writes a block's decompressed size, then its chunks, each behind its compressed size. */
function decompressHadoop(heap: Heap, from: number, size: number, to: number, capacity: number): number {
  const end = from + size;
  let at = from;
  let written = 0;
  while (end - at >= 4) {
    const blockEnd = written + heap.view.getUint32(at);
    at += 4;
    if (blockEnd > capacity) return -1;
    while (written < blockEnd) {
      const length = heap.view.getUint32(at);
      if (length > end - at - 4) return -1;
      const produced = heap.kernels.decompressLz4(at + 4, length, to + written, blockEnd - written, to + written);
      if (produced < 0) return -1;
      written += produced;
      at += 4 + length;
    }
  }
  return at === end ? written : -1;
}

/** Nothing says which framing a writer chose. A page's size is known, so the one that gives that size is right. */
export function decompressLegacyLz4(heap: Heap, from: number, size: number, to: number, pageSize: number): number {
  for (const framing of [decompressHadoop, decompressLz4Frames]) {
    try {
      if (framing(heap, from, size, to, pageSize) === pageSize) return pageSize;
    } catch (error) {
      if (!(error instanceof LakeError)) throw error;
    }
  }
  return heap.kernels.decompressLz4(from, size, to, pageSize, to);
}
