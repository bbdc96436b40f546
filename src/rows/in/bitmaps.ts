import type { Column } from "../../columns/column.ts";
import { withArena } from "../../columns/kernels/instances.ts";

export type Nulls = Pick<Column, "length" | "nullCount" | "validity">;

/** The `count` bits that start at bit `first`, with the rest of the last byte clear. */
export function sliceBits(bits: Uint8Array, first: number, count: number): Uint8Array {
  return withArena((arena) => {
    const from = arena.copyIn(bits.subarray(Math.floor(first / 8), Math.ceil((first + count) / 8)));
    const to = arena.takeBits(count);
    arena.heap.kernels.sliceBits(from, first % 8, count, to);
    return arena.heap.copyOut(to, Math.ceil(count / 8));
  });
}

/** The slots that are valid in each of the bitmaps. */
export function nullsOf(length: number, ...bitmaps: (Uint8Array | undefined)[]): Nulls {
  const present = bitmaps.filter((bits) => bits !== undefined);
  if (present.length === 0 || length === 0) return { length, nullCount: 0, validity: undefined };
  return withArena((arena) => {
    const { kernels } = arena.heap;
    const all = arena.takeBits(length);
    kernels.fillBits(all, length, true);
    for (const bits of present) kernels.andBits(all, arena.copyIn(bits), length);
    const nullCount = length - kernels.countBits(all, length);
    return { length, nullCount, validity: nullCount ? arena.heap.copyOut(all, Math.ceil(length / 8)) : undefined };
  });
}

export function allBits(count: number): Uint8Array {
  return sliceBits(new Uint8Array(Math.ceil(count / 8)).fill(255), 0, count);
}

export function bitsWhere(count: number, isSet: (index: number) => boolean): Uint8Array {
  const bits = new Uint8Array(Math.ceil(count / 8));
  for (let at = 0; at < count; at++) if (isSet(at)) bits[at >>> 3]! |= 1 << (at & 7);
  return bits;
}
