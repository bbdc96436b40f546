import type { PrimitiveType } from "../base/data-type.ts";
import { checkLimit, LIMITS } from "../base/limits.ts";
import type { Column } from "./column.ts";
import type { Arena } from "./kernels/arena.ts";
import { copyInColumn, type Values } from "./values.ts";

/** The header, and for each key its rank and length. */
const ENTRY_OVERHEAD = 8;
const SLOT_BYTES = 9;

/** Makes an empty hash set with room for `keys` keys of `bytes` bytes in all, and returns its address. */
export function createKeySet(arena: Arena, keys: number, bytes: number): number {
  const slots = 2 ** Math.ceil(Math.log2(keys * 2 + 16));
  const size = slots * SLOT_BYTES + (keys + 1) * ENTRY_OVERHEAD + bytes;
  checkLimit("the size of a set of keys", size, LIMITS.keySetBytes);
  const set = arena.take(size);
  arena.heap.kernels.startKeySet(set, slots);
  return set;
}

/** One column of a composite key. */
export interface KeyColumn {
  readonly type: PrimitiveType;
  readonly column: Column;
  /** The structs around it. Where one of them is null, so is the key. */
  readonly parents: readonly Column[];
}

/** The address of a bitmap of the rows that are not null, or 0 if that is all of them. */
export function copyInValidity({ column, parents }: KeyColumn, arena: Arena): number {
  let validity = 0;
  for (const { length, nullCount, validity: bits } of [...parents, column]) {
    if (nullCount === 0) continue;
    const address = arena.copyIn(bits ?? new Uint8Array(Math.ceil(length / 8)));
    if (validity) arena.heap.kernels.andBits(validity, address, length);
    else validity = address;
  }
  return validity;
}

/** Each row's key as one byte string, equal exactly where all the columns are, with null equal to null. */
export function encodeKeys(columns: readonly KeyColumn[], count: number, arena: Arena): Values {
  const { heap } = arena;
  const { kernels } = heap;
  const inputs = columns.map((key) => ({
    ...copyInColumn(key.type, key.column, arena),
    validity: copyInValidity(key, arena),
  }));
  const extend = (ends: number, keys: number): void => {
    for (const { data, offsets, width, validity } of inputs) {
      kernels.extendKeys(data, offsets, width, validity, count, ends, keys);
    }
  };

  const lengths = arena.take(count * 4);
  const offsets = arena.take((count + 2) * 4);
  heap.bytes.fill(0, lengths, lengths + count * 4);
  extend(lengths, 0);
  // Each key's start is written one place late, and extending the key moves it to its end.
  heap.setUint32(offsets, 0);
  heap.setUint32(offsets + 4, 0);
  kernels.lengthsToOffsets(lengths, count, offsets + 4);
  const data = arena.take(heap.uint32(offsets + 4 + count * 4));
  extend(offsets + 4, data);
  return { count, data, width: 0, offsets };
}

/**
 * The number of each key in the set, or -1. With `next`, absent keys are added and numbered from there in order of
 * first appearance.
 */
export function numberKeys(set: number, { data, offsets, count }: Values, arena: Arena, next = -1): Int32Array {
  const ranks = arena.take(count * 4);
  arena.heap.kernels.rankKeys(set, data, offsets, count, next, ranks);
  return new Int32Array(arena.heap.copyOut(ranks, count * 4).buffer);
}
