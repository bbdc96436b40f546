// From Arrow's values to Parquet's plain encoding.
import { copyValue } from "../gather";

/** Moves `count + 1` offsets so that they start at `base`. Returns whether they ascend. */
export function rebaseOffsets(offsets: usize, count: usize, base: i32): bool {
  const shift = base - load<i32>(offsets);
  const last = offsets + count * 4;
  let descents = i32x4.splat(0);
  for (; offsets + 16 <= last; offsets += 16) {
    const starts = v128.load(offsets);
    descents = v128.or(descents, i32x4.gt_s(starts, v128.load(offsets, 4)));
    v128.store(offsets, i32x4.add(starts, i32x4.splat(shift)));
  }
  for (; offsets <= last; offsets += 4) {
    if (offsets < last && load<i32>(offsets) > load<i32>(offsets, 4)) return false;
    store<i32>(offsets, load<i32>(offsets) + shift);
  }
  return !v128.any_true(descents);
}

/** From 16 bytes to 4 or 8. Returns whether all fit. */
export function narrowDecimals(from: usize, count: usize, to: usize, width: usize): bool {
  const spare = 64 - <i64>width * 8;
  let lost: i64 = 0;
  for (const end = from + count * 16; from < end; from += 16, to += width) {
    const low = load<i64>(from);
    lost |= (load<i64>(from, 8) ^ (low >> 63)) | (low ^ ((low << spare) >> spare));
    store<i64>(to, low);
  }
  return lost === 0;
}

/** From `fromWidth` bytes little-endian to `width` big-endian, which is at least 8. Returns whether all fit. */
export function writeBigEndian(from: usize, fromWidth: usize, count: usize, to: usize, width: usize): bool {
  let lost: i32 = 0;
  for (; count; count--, from += fromWidth, to += width) {
    for (let at: usize = 0; at + 8 < width; at += 8) store<u64>(to + at, bswap<u64>(load<u64>(from + width - 8 - at)));
    store<u64>(to + width - 8, bswap<u64>(load<u64>(from)));
    const sign = <i32>load<i8>(to) >> 7;
    for (let at = width; at < fromWidth; at++) lost |= <i32>load<i8>(from + at) ^ sign;
  }
  return lost === 0;
}

/** A bit for each byte, which is 0 or 1. */
export function packBits(from: usize, count: usize, to: usize): void {
  v128.store(from + count, i8x16.splat(0));
  for (const end = from + count; from < end; from += 16, to += 2) {
    store<u16>(to, <u16>i8x16.bitmask(i8x16.shl(v128.load(from), 7)));
  }
}

export function writePlainBytes(data: usize, offsets: usize, count: usize, to: usize): void {
  for (const end = offsets + count * 4; offsets < end; offsets += 4) {
    const start = <usize>load<u32>(offsets);
    const length = <usize>load<u32>(offsets, 4) - start;
    store<u32>(to, <u32>length);
    inline.always(copyValue(to + 4, data + start, length));
    to += 4 + length;
  }
}
