import { corrupt, type LakeError, unsupported } from "../../base/lake-error.ts";
import type { BatchBudget } from "../../columns/batch-budget.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import type { ValueBuffer } from "../../columns/value-buffer.ts";
import type { LeafNode } from "../reader/file-node.ts";
import { PhysicalType } from "../reader/physical-type.ts";
import { Encoding } from "./format.ts";

export const HYBRID_STATE_BYTES = 32;
/** Values decoded at a time only to be thrown away. */
const SKIP_STEP = 4096;

/** Decodes the non-null values of one page, in order. */
export interface ValueDecoder {
  /** Appends to `into`. Byte arrays are charged to `budget`; fixed widths were charged by the caller. */
  read(count: number, into: ValueBuffer, budget: BatchBudget): void;
  skip(count: number): void;
}

/** The value section of a page. */
export interface EncodedValues {
  readonly start: number;
  readonly end: number;
  /** The most values that it can hold. */
  readonly capacity: number;
  /** Memory that lasts as long as the page. */
  readonly arena: Arena;
}

function truncated(): LakeError {
  return corrupt("a page ends before its values do");
}

/** A decoder that can go straight to any of its `total` values. */
function indexed(
  total: number,
  copy: (first: number, count: number, into: ValueBuffer, budget: BatchBudget) => void,
): ValueDecoder {
  let next = 0;
  const skip = (count: number): void => {
    next += count;
    if (next > total) throw truncated();
  };
  return {
    skip,
    read(count, into, budget) {
      skip(count);
      copy(next - count, count, into, budget);
      into.count += count;
    },
  };
}

function plainFixed(heap: Heap, start: number, end: number, width: number): ValueDecoder {
  return indexed((end - start) / width, (first, count, into) => {
    const to = into.reserveData(count * width);
    heap.bytes.copyWithin(to, start + first * width, start + (first + count) * width);
  });
}

function plainByteArrays({ start, end, arena: { heap } }: EncodedValues): ValueDecoder {
  const { kernels } = heap;
  let from = start;
  return {
    skip(count) {
      from = kernels.skipPlainBytes(from, end, count);
    },
    read(count, into, budget) {
      const before = into.size;
      for (let left = count, needed = 0; left > 0; needed = heap.uint32(from)) {
        budget.expect(into.size - before + needed);
        into.reserveData(needed);
        const done = kernels.readPlainBytes(
          from,
          end,
          left,
          into.reserveOffsets(left),
          into.data.address,
          into.data.capacity,
        );
        from = kernels.cursor();
        into.count += done;
        left -= done;
      }
      budget.charge(into.size - before);
    },
  };
}

/** Calls `decode` with scratch memory for four bytes a value until `count` values have gone by. */
export function skipByDecoding(count: number, arena: Arena, decode: (to: number, count: number) => void): void {
  arena.scoped(() => {
    const scratch = arena.take(SKIP_STEP * 4);
    for (let left = count; left > 0; left -= SKIP_STEP) decode(scratch, Math.min(left, SKIP_STEP));
  });
}

function rleBooleans({ start, end, arena }: EncodedValues): ValueDecoder {
  const { kernels } = arena.heap;
  const state = arena.take(HYBRID_STATE_BYTES);
  kernels.startHybrid(state, start + 4, Math.min(end, start + 4 + arena.heap.uint32(start)), 1);
  const decode = (to: number, count: number): void => {
    if (kernels.readHybridBytes(state, to, count) > 1) throw corrupt("a boolean is neither 0 nor 1");
  };
  return {
    skip: (count) => skipByDecoding(count, arena, decode),
    read(count, into) {
      decode(into.reserveData(count), count);
      into.count += count;
    },
  };
}

/** Decodes a whole run of DELTA_BINARY_PACKED integers, since what follows it can only be found that way. */
function readDeltas(
  from: number,
  width: number,
  { end, capacity, arena }: EncodedValues,
): { at: number; count: number; after: number } {
  const { kernels } = arena.heap;
  const at = arena.take(capacity * width);
  const count = kernels.readDeltaIntegers(from, end, at, width, capacity);
  return { at, count, after: kernels.cursor() };
}

/** Byte arrays that lie end to end behind their lengths. `take` steps over some, and returns where they start. */
function readLengths(
  from: number,
  page: EncodedValues,
): { at: number; count: number; take(first: number, count: number): number } {
  const { at, count, after } = readDeltas(from, 4, page);
  const { kernels } = page.arena.heap;
  if (kernels.sumLengths(at, count) > page.end - after) throw truncated();
  let next = 0;
  let position = after;
  return {
    at,
    count,
    take(first, taken) {
      const start = position + kernels.sumLengths(at + next * 4, first - next);
      position = start + kernels.sumLengths(at + first * 4, taken);
      next = first + taken;
      return start;
    },
  };
}

function deltaLengthByteArrays(page: EncodedValues): ValueDecoder {
  const { heap } = page.arena;
  const lengths = readLengths(page.start, page);
  return indexed(lengths.count, (first, count, into, budget) => {
    const size = heap.kernels.sumLengths(lengths.at + first * 4, count);
    budget.charge(size);
    const [from, to] = [lengths.take(first, count), into.reserveData(size)];
    heap.bytes.copyWithin(to, from, from + size);
    heap.kernels.lengthsToOffsets(lengths.at + first * 4, count, into.reserveOffsets(count));
  });
}

function deltaByteArrays(page: EncodedValues, width: number): ValueDecoder {
  const { arena } = page;
  const { heap } = arena;
  const { kernels } = heap;
  const prefixes = readDeltas(page.start, 4, page);
  const suffixes = readLengths(prefixes.after, page);
  // No value is longer than all the suffixes together.
  const previous = arena.take(page.end - page.start);
  let previousLength = 0;
  let next = 0;
  return indexed(Math.min(prefixes.count, suffixes.count), (first, count, into, budget) => {
    const skipped = first - next;
    const from = suffixes.take(next, skipped);
    previousLength = kernels.skipPrefixes(
      prefixes.at + next * 4,
      suffixes.at + next * 4,
      skipped,
      from,
      previous,
      previousLength,
    );
    next = first + count;
    if (count === 0) return;
    const [prefixAt, suffixAt] = [prefixes.at + first * 4, suffixes.at + first * 4];
    const size = kernels.sumLengths(prefixAt, count) + kernels.sumLengths(suffixAt, count);
    if (!width) budget.charge(size);
    else if (size !== count * width) throw corrupt("a value has the wrong length for its type");
    const to = into.reserveData(size);
    const offsets = width ? 0 : into.reserveOffsets(count);
    const source = suffixes.take(first, count);
    previousLength = kernels.joinPrefixes(
      prefixAt,
      suffixAt,
      count,
      source,
      previous,
      previousLength,
      to,
      offsets,
      width,
    );
    heap.bytes.copyWithin(previous, to + size - previousLength, to + size);
  });
}

/** The decoder for every encoding but the dictionary's. */
export function createValueDecoder(encoding: Encoding, leaf: LeafNode, page: EncodedValues): ValueDecoder {
  const { start, end, arena } = page;
  const { heap } = arena;
  const { physical, width } = leaf;
  if (physical === PhysicalType.BOOLEAN) {
    if (encoding === Encoding.RLE) return rleBooleans(page);
    if (encoding === Encoding.PLAIN) {
      return indexed((end - start) * 8, (first, count, into) =>
        heap.kernels.unpackBits(start, first, count, into.reserveData(count)),
      );
    }
  } else if (encoding === Encoding.PLAIN) {
    return width ? plainFixed(heap, start, end, width) : plainByteArrays(page);
  } else if (encoding === Encoding.BYTE_STREAM_SPLIT && width) {
    const total = (end - start) / width;
    if (!Number.isInteger(total)) throw truncated();
    return indexed(total, (first, count, into) => {
      heap.kernels.joinByteStreams(start + first, total, width, count, into.reserveData(count * width));
    });
  } else if (
    encoding === Encoding.DELTA_BINARY_PACKED &&
    (physical === PhysicalType.INT32 || physical === PhysicalType.INT64)
  ) {
    const { at, count } = readDeltas(start, width, page);
    return plainFixed(heap, at, at + count * width, width);
  } else if (encoding === Encoding.DELTA_LENGTH_BYTE_ARRAY && !width) {
    return deltaLengthByteArrays(page);
  } else if (encoding === Encoding.DELTA_BYTE_ARRAY && physical >= PhysicalType.BYTE_ARRAY) {
    return deltaByteArrays(page, width);
  }
  throw unsupported(`the encoding ${Encoding[encoding] ?? encoding} is not supported for ${PhysicalType[physical]}`);
}
