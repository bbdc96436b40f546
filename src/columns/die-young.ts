// Batches that a program drops without releasing them. V8 counts their buffers toward its next full collection, which
// marks the program's whole heap, but it looks for dead buffers only when the few small objects around them have filled
// its young generation. So a scan would cost a full collection for every 64 MB at best, however large the heap. A young
// collection frees the same buffers in about a millisecond, if it comes before V8 has decided on a full one.
import { platform } from "#platform";
import { MIB } from "../base/limits.ts";
import type { Collector } from "../base/platform/platform.ts";

/**
 * What a batch should hold if it is to die young. V8 lets a small heap grow by 8 MB, buffers included, before a full
 * collection, and that must hold the batch that is in use and those dropped since the last young collection.
 */
export const YOUNG_BATCH_BYTES = 2 * MIB;
const LEAST_INTERVAL = 2 * YOUNG_BATCH_BYTES;
/** A larger heap may grow by a tenth or more. */
const HEAP_SHARE = 1 / 16;
/** Freed buffers leave the count one collection late, so three intervals must stay below 64 MB. */
const MOST_INTERVAL = 18 * MIB;

/** A process that never reads this much is left alone. */
let interval = 16 * MIB;
let dropped = 0;
let collector: Collector | null | undefined;

/** Called when the holder of a batch of so many bytes asks for the next, and so has most likely let go of it. */
export function noteDropped(bytes: number): void {
  dropped += bytes;
  if (dropped + bytes / 2 < interval) return;
  dropped = 0;
  if (collector === undefined) collector = platform.openCollector() ?? null;
  if (!collector) return;
  interval = Math.max(LEAST_INTERVAL, Math.min(MOST_INTERVAL, collector.heapBytes() * HEAP_SHARE));
  // After each young collection V8 considers a full one. With batches too large for the heap, that only brings it sooner.
  if (bytes <= interval * 2) collector.collectYoung();
}
