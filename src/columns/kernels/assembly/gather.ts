// Taking values by index serves dictionaries, row selection and the spacing of nulls. Indexes were checked before.
import { wildCopy } from "./copy";

const PACKED_TABLE = memory.data(16, 16);

function indexAt(indexes: usize, at: usize): usize {
  return <usize>load<u32>(indexes + at * 4);
}

function gatherLanes<T>(values: usize, indexes: usize, count: usize, to: usize): void {
  const end = indexes + count * 4;
  for (; indexes + 16 <= end; indexes += 16, to += 4 * sizeof<T>()) {
    const a = load<T>(values + <usize>load<u32>(indexes) * sizeof<T>());
    const b = load<T>(values + <usize>load<u32>(indexes, 4) * sizeof<T>());
    const c = load<T>(values + <usize>load<u32>(indexes, 8) * sizeof<T>());
    const d = load<T>(values + <usize>load<u32>(indexes, 12) * sizeof<T>());
    store<T>(to, a);
    store<T>(to, b, sizeof<T>());
    store<T>(to, c, sizeof<T>() * 2);
    store<T>(to, d, sizeof<T>() * 3);
  }
  for (; indexes < end; indexes += 4, to += sizeof<T>()) {
    store<T>(to, load<T>(values + <usize>load<u32>(indexes) * sizeof<T>()));
  }
}

/** `to` may be `values` when the indexes ascend. */
export function gatherFixed(values: usize, width: usize, indexes: usize, count: usize, to: usize): void {
  if (width === 4) gatherLanes<u32>(values, indexes, count, to);
  else if (width === 8) gatherLanes<u64>(values, indexes, count, to);
  else if (width === 16) gatherLanes<v128>(values, indexes, count, to);
  else if (width === 1) gatherLanes<u8>(values, indexes, count, to);
  else if (width === 2) gatherLanes<u16>(values, indexes, count, to);
  else
    for (let at: usize = 0; at < count; at++)
      memory.copy(to + at * width, values + indexAt(indexes, at) * width, width);
}

/** How many bytes `gatherBytes` would write, as a float because it may pass 32 bits. */
export function measureBytes(offsets: usize, indexes: usize, count: usize): f64 {
  let total: u64 = 0;
  for (let at: usize = 0; at < count; at++) {
    const entry = offsets + indexAt(indexes, at) * 4;
    total += <u64>(load<u32>(entry, 4) - load<u32>(entry));
  }
  return <f64>total;
}

export function longestValue(offsets: usize, count: usize): u32 {
  let longest: u32 = 0;
  for (const end = offsets + count * 4; offsets < end; offsets += 4) {
    longest = max<u32>(longest, load<u32>(offsets, 4) - load<u32>(offsets));
  }
  return longest;
}

/** Appends values behind the offset that `toOffsets` points at. Returns the last offset. */
export function gatherBytes(
  offsets: usize,
  data: usize,
  indexes: usize,
  count: usize,
  toOffsets: usize,
  toData: usize,
): u32 {
  let size = load<u32>(toOffsets);
  for (const end = indexes + count * 4; indexes < end; indexes += 4, toOffsets += 4) {
    const entry = offsets + <usize>load<u32>(indexes) * 4;
    const start = load<u32>(entry);
    const length = load<u32>(entry, 4) - start;
    inline.always(copyValue(toData + <usize>size, data + <usize>start, <usize>length));
    size += length;
    store<u32>(toOffsets, size, 4);
  }
  return size;
}

/** The same for values of at most 16 bytes, as a dictionary's mostly are. */
export function gatherShortBytes(
  offsets: usize,
  data: usize,
  indexes: usize,
  count: usize,
  toOffsets: usize,
  toData: usize,
): void {
  let size = load<u32>(toOffsets);
  for (const end = indexes + count * 4; indexes < end; indexes += 4, toOffsets += 4) {
    const entry = offsets + <usize>load<u32>(indexes) * 4;
    const start = load<u32>(entry);
    v128.store(toData + <usize>size, v128.load(data + <usize>start));
    size += load<u32>(entry, 4) - start;
    store<u32>(toOffsets, size, 4);
  }
}

/** Appends the offsets of `count` values that all have one length, behind the offset that `toOffsets` points at. */
export function evenOffsets(length: u32, count: usize, toOffsets: usize): void {
  let next = i32x4.add(v128.load32_splat(toOffsets), i32x4.mul(i32x4(1, 2, 3, 4), i32x4.splat(length)));
  for (const end = toOffsets + count * 4; toOffsets < end; toOffsets += 16) {
    v128.store(toOffsets, next, 4);
    next = i32x4.add(next, i32x4.splat(length * 4));
  }
}

/** Always moves 32 bytes, since a branch on the length of ordinary strings is mispredicted half the time. */
export function copyValue(to: usize, from: usize, length: usize): void {
  v128.store(to, v128.load(from));
  v128.store(to, v128.load(from, 16), 16);
  if (length > 32) inline.always(wildCopy(to + 32, from + 32, length - 32));
}

/** Looks each index up in a table of one byte, 0 or 1, for each dictionary entry. */
export function gatherBits(table: usize, entries: usize, indexes: usize, count: usize, bits: usize): void {
  store<u64>(bits + ((count >> 6) << 3), 0);
  const end = indexes + count * 4;
  if (entries <= 128) {
    const packed = packTable(table);
    const powers = i8x16(1, 2, 4, 8, 16, 32, 64, -128, 0, 0, 0, 0, 0, 0, 0, 0);
    for (; indexes + 64 <= end; indexes += 64, bits += 2) {
      const low = i16x8.narrow_i32x4_u(v128.load(indexes), v128.load(indexes, 16));
      const lanes = i8x16.narrow_i16x8_u(low, i16x8.narrow_i32x4_u(v128.load(indexes, 32), v128.load(indexes, 48)));
      const bit = i8x16.swizzle(powers, v128.and(lanes, i8x16.splat(7)));
      store<u16>(bits, <u16>i8x16.bitmask(i8x16.eq(v128.and(i8x16.swizzle(packed, i8x16.shr_u(lanes, 3)), bit), bit)));
    }
  }
  for (; indexes + 32 <= end; indexes += 32) {
    const low = lookUp(table, indexes) | (lookUp(table, indexes + 8) << 2);
    const high = lookUp(table, indexes + 16) | (lookUp(table, indexes + 24) << 2);
    store<u8>(bits++, <u8>(low | (high << 4)));
  }
  let last: u32 = 0;
  for (let at: usize = 0; at < (count & 7); at++) last |= (<u32>load<u8>(table + indexAt(indexes, at))) << (<u32>at);
  store<u8>(bits, <u8>last);
}

/** A table's first 128 bytes as the bits of one vector. Those past its end lie in its slack, and are never looked up. */
function packTable(table: usize): v128 {
  for (let at: usize = 0; at < 8; at++)
    store<u16>(at * 2, <u16>i8x16.bitmask(i8x16.shl(v128.load(table + at * 16), 7)), PACKED_TABLE);
  return v128.load(PACKED_TABLE);
}

function lookUp(table: usize, pair: usize): u32 {
  return <u32>load<u8>(table + <usize>load<u32>(pair)) | ((<u32>load<u8>(table + <usize>load<u32>(pair, 4))) << 1);
}

/** 64-bit values from `first` on, `step` apart. */
export function fillSequence(to: usize, count: usize, first: i64, step: i64): void {
  for (const end = to + count * 8; to < end; to += 8, first += step) store<i64>(to, first);
}

/** Writes successive 64-bit values to the given indexes. */
export function scatterLongs(values: usize, indexes: usize, count: usize, to: usize): void {
  for (let at: usize = 0; at < count; at++) store<u64>(to + indexAt(indexes, at) * 8, load<u64>(values + at * 8));
}
