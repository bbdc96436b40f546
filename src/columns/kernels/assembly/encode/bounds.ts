// The least and the greatest of at least one value. Each kernel puts the first at `to`, and the second 8 bytes on.
import { orderBytes, startOf } from "../compare";

function boundWords<T>(at: usize, count: usize, to: usize): void {
  const last = at + (count - 1) * sizeof<T>();
  let least = load<T>(last);
  let greatest = least;
  for (; at < last; at += 2 * sizeof<T>()) {
    const first = load<T>(at);
    const second = load<T>(at, sizeof<T>());
    least = min<T>(least, min<T>(first, second));
    greatest = max<T>(greatest, max<T>(first, second));
  }
  store<T>(to, least);
  store<T>(to, greatest, 8);
}

/** Integers of 1, 4 or 8 bytes. */
export function boundIntegers(at: usize, width: usize, signed: bool, count: usize, to: usize): void {
  if (width === 1) boundWords<u8>(at, count, to);
  else if (width === 4 && signed) boundWords<i32>(at, count, to);
  else if (width === 4) boundWords<u32>(at, count, to);
  else if (signed) boundWords<i64>(at, count, to);
  else boundWords<u64>(at, count, to);
}

/** Between the bits of a float, with their sign extended, and an integer of the same order, in either direction. */
function flipNegative(bits: i64, magnitude: i64): i64 {
  return bits ^ ((bits >> 63) & magnitude);
}

/** Floats of 2, 4 or 8 bytes, with -0 before 0. Returns how many are NaN, which take no part. */
export function boundFloats(at: usize, width: usize, count: usize, to: usize): u32 {
  const spare = 64 - <i64>width * 8;
  const magnitude = i64.MAX_VALUE >> spare;
  const infinity: i64 = width === 2 ? 0x7c00 : width === 4 ? 0x7f800000 : (<i64>0x7ff) << 52;
  let least = i64.MAX_VALUE;
  let greatest = i64.MIN_VALUE;
  let nans: u32 = 0;
  for (const end = at + count * width; at < end; at += width) {
    const bits = (load<i64>(at) << spare) >> spare;
    if ((bits & magnitude) > infinity) {
      nans++;
      continue;
    }
    least = min<i64>(least, flipNegative(bits, magnitude));
    greatest = max<i64>(greatest, flipNegative(bits, magnitude));
  }
  store<i64>(to, flipNegative(least, magnitude));
  store<i64>(to, flipNegative(greatest, magnitude), 8);
  return nans;
}

/** Sets the byte of each dictionary entry that the indexes use. */
export function markIndexes(indexes: usize, count: usize, marks: usize): void {
  for (const end = indexes + count * 4; indexes < end; indexes += 4) store<u8>(marks + <usize>load<u32>(indexes), 1);
}

/**
 * Gives indexes, not values. Only values with a mark count, if there are `marks`. `signed` is for big-endian decimals.
 * The first eight bytes, as a number, decide nearly every comparison.
 */
export function boundBytes(
  data: usize,
  offsets: usize,
  width: usize,
  signed: bool,
  count: usize,
  marks: usize,
  to: usize,
): void {
  const flip = (<u64>signed) << 63;
  let least = u64.MAX_VALUE;
  let greatest: u64 = 0;
  store<i32>(to, -1);
  store<i32>(to, -1, 8);
  for (let index: usize = 0; index < count; index++) {
    if (marks && !load<u8>(marks + index)) continue;
    const at = data + startOf(offsets, width, index);
    const length = data + startOf(offsets, width, index + 1) - at;
    const past = select<u64>(u64.MAX_VALUE >> (<u64>length * 8), 0, length < 8);
    const head = (bswap<u64>(load<u64>(at)) & ~past) ^ flip;
    if (head > least && head < greatest) continue;
    if (head < least || (head === least && replaces(to, data, offsets, width, at, length, 0))) {
      least = head;
      store<u32>(to, <u32>index);
    }
    if (head > greatest || (head === greatest && replaces(to + 8, data, offsets, width, at, length, 2))) {
      greatest = head;
      store<u32>(to, <u32>index, 8);
    }
  }
}

function replaces(bound: usize, data: usize, offsets: usize, width: usize, at: usize, length: usize, order: u32): bool {
  if (load<i32>(bound) < 0) return true;
  const index = <usize>load<u32>(bound);
  const start = startOf(offsets, width, index);
  return orderBytes(at, length, data + start, startOf(offsets, width, index + 1) - start) === order;
}
