import { platform } from "#platform";
import { type Batch, buffersOf } from "./column.ts";

const kept = new WeakSet<ArrayBufferLike>();

/** Leaves a buffer to the collector, whoever frees its batch. */
export function keepBuffer(buffer: ArrayBufferLike): void {
  kept.add(buffer);
}

/** For the last holder of a scan's batch, whose buffers are its own. It spares the collector what die-young.ts tells of. */
export function freeBatch({ columns }: Batch): void {
  platform.free(buffersOf(columns).filter((buffer) => !kept.has(buffer)));
}
