// Parquet's RLE and bit-packing hybrid, resumable at any value.
import { Fault } from "../fault";
import { cursor, fail, readVarint } from "./host";

// The decoder's state, which the caller keeps in 32 bytes of its own.
const FROM: usize = 0;
const END: usize = 4;
const WIDTH: usize = 8;
const LEFT: usize = 12;
const PACKED: usize = 16;
/** In a repeated run its value; in a packed run how many of the current eight values were taken. */
const CURRENT: usize = 20;

/** A value and the bits before it in its first byte must fit a 32-bit lane. */
const MAX_VECTOR_WIDTH: usize = 25;
/** For each width and each half of a group: a swizzle to each lane's bytes, and a multiplier that shifts them up. */
const LANES = memory.data(26 * 64, 16);
const GROUP = memory.data(64, 16);

for (let width: usize = 1; width <= MAX_VECTOR_WIDTH; width++) {
  for (let value: usize = 0; value < 8; value++) {
    const bit = value * width - (value < 4 ? 0 : (width * 4) & ~7);
    const lane = LANES + width * 64 + (value >> 2) * 32 + (value & 3) * 4;
    store<u32>(lane, <u32>(bit >> 3) * 0x01010101 + 0x03020100);
    store<u32>(lane, (<u32>1) << (32 - <u32>width - <u32>(bit & 7)), 16);
  }
}

function unpack<T>(from: usize, to: usize, groups: usize, width: usize): void {
  if (width === 0 || width > MAX_VECTOR_WIDTH) {
    const mask = ((<u64>1) << (<u64>width)) - 1;
    for (let index: usize = 0; index < groups * 8; index++) {
      const bit = <u64>index * <u64>width;
      store<T>(to + index * sizeof<T>(), <T>((load<u64>(from + <usize>(bit >> 3)) >> (bit & 7)) & mask));
    }
    return;
  }
  const lanes = LANES + width * 64;
  const lowBytes = v128.load(lanes);
  const lowScale = v128.load(lanes, 16);
  const highBytes = v128.load(lanes, 32);
  const highScale = v128.load(lanes, 48);
  const shift = 32 - <i32>width;
  const half = width >> 1;
  for (const end = to + groups * 8 * sizeof<T>(); to < end; to += 8 * sizeof<T>()) {
    const low = i32x4.shr_u(i32x4.mul(i8x16.swizzle(v128.load(from), lowBytes), lowScale), shift);
    const high = i32x4.shr_u(i32x4.mul(i8x16.swizzle(v128.load(from + half), highBytes), highScale), shift);
    if (sizeof<T>() === 4) {
      v128.store(to, low);
      v128.store(to, high, 16);
    } else {
      const words = i16x8.narrow_i32x4_u(low, high);
      v128.store64_lane(to, i8x16.narrow_i16x8_u(words, words), 0);
    }
    from += width;
  }
}

export function startHybrid(state: usize, from: usize, end: usize, width: u32): void {
  if (width > 32) fail(Fault.BadRun);
  store<usize>(state, from, FROM);
  store<usize>(state, end, END);
  store<u32>(state, width, WIDTH);
  store<u32>(state, 0, LEFT);
}

function startRun(state: usize): void {
  const end = load<usize>(state, END);
  const width = load<usize>(state, WIDTH);
  const header = readVarint(load<usize>(state, FROM), end);
  let from = cursor();
  if (from > end) fail(Fault.Truncated);
  if (header > 0xffffffff) fail(Fault.BadRun);
  let count = header >> 1;
  let current: u32 = 0;
  if (header & 1) {
    // Some writers do not pad the last group.
    count = min<u64>(count * 8, width ? (<u64>(end - from) * 8) / <u64>width : 0x7ffffff8);
  } else {
    const bytes = (width + 7) >> 3;
    current = <u32>(load<u64>(from) & (((<u64>1) << (<u64>(bytes * 8))) - 1));
    from += bytes;
    if (from > end) fail(Fault.Truncated);
  }
  store<usize>(state, from, FROM);
  store<u32>(state, <u32>min<u64>(count, 0x7ffffff8), LEFT);
  store<u32>(state, <u32>header & 1, PACKED);
  store<u32>(state, current, CURRENT);
}

function read<T>(state: usize, to: usize, count: usize): void {
  const width = load<usize>(state, WIDTH);
  while (count) {
    while (load<u32>(state, LEFT) === 0) startRun(state);
    const current = load<usize>(state, CURRENT);
    let taken = min<usize>(count, load<usize>(state, LEFT));
    if (load<u32>(state, PACKED)) {
      const from = load<usize>(state, FROM);
      if (current) {
        taken = min<usize>(taken, 8 - current);
        unpack<T>(from, GROUP, 1, width);
        memory.copy(to, GROUP + current * sizeof<T>(), taken * sizeof<T>());
      } else {
        unpack<T>(from, to, (taken + 7) >> 3, width);
      }
      store<usize>(state, from + ((current + taken) >> 3) * width, FROM);
      store<usize>(state, (current + taken) & 7, CURRENT);
    } else {
      const repeated = v128.splat<T>(<T>current);
      for (let at: usize = 0; at < taken * sizeof<T>(); at += 16) v128.store(to + at, repeated);
    }
    store<usize>(state, load<usize>(state, LEFT) - taken, LEFT);
    to += taken * sizeof<T>();
    count -= taken;
  }
}

/** The largest of `count` values, which are followed by slack that this overwrites. */
function largest<T>(at: usize, count: usize): u32 {
  const end = at + count * sizeof<T>();
  let top = i32x4.splat(0);
  v128.store(end, top);
  v128.store(end, top, 16);
  for (; at < end; at += 32) top = v128.max<T>(top, v128.max<T>(v128.load(at), v128.load(at, 16)));
  v128.store(GROUP, top);
  let result: u32 = 0;
  for (let lane: usize = 0; lane < 16; lane += sizeof<T>()) result = max<u32>(result, <u32>load<T>(lane, GROUP));
  return result;
}

/** Decodes to one byte a value, for levels and booleans. Returns the largest, for the caller to check. */
export function readHybridBytes(state: usize, to: usize, count: usize): u32 {
  read<u8>(state, to, count);
  return largest<u8>(to, count);
}

/** Decodes dictionary indexes. Returns whether they are all below `size`. */
export function readHybridIndexes(state: usize, to: usize, count: usize, size: u32): bool {
  read<u32>(state, to, count);
  return count === 0 || largest<u32>(to, count) < size;
}

/** Whether the next `count` values are one run of `value`, as the levels of a page without nulls are. */
export function isHybridRun(state: usize, count: u32, value: u32): bool {
  while (load<u32>(state, LEFT) === 0) startRun(state);
  return !load<u32>(state, PACKED) && load<u32>(state, LEFT) >= count && load<u32>(state, CURRENT) === value;
}

/** The deprecated BIT_PACKED levels, most significant bit first. Returns the largest. */
export function unpackLegacyLevels(from: usize, to: usize, count: usize, width: u32): u32 {
  for (let index: usize = 0; index < count; index++) {
    const bit = <u32>index * width;
    const word = bswap<u32>(load<u32>(from + <usize>(bit >> 3)));
    store<u8>(to + index, <u8>((word << (bit & 7)) >> (32 - width)));
  }
  return largest<u8>(to, count);
}
