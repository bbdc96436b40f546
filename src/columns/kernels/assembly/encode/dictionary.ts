// Gives each value its index in a dictionary, which gains the values that it lacks. The table has 2^`log` slots, more
// than there can be entries; a slot is 0, or an entry's index plus 1. Both kernels return the number of entries.
import { PRIME_1 } from "../checksum";
import { orderBytes, startOf } from "../compare";
import { copyValue } from "../gather";

/** 32 bytes of ones and 32 of zeros, from which the mask of any length up to 32 is loaded. */
const MASKS = memory.data(64, 16);
memory.fill(MASKS, 255, 32);

function indexWords<T>(from: usize, count: usize, table: usize, log: u32, entries: usize, size: u32, to: usize): u32 {
  const mask = ((<usize>1) << log) - 1;
  const shift = <u64>(64 - log);
  const before = entries - sizeof<T>();
  for (const end = to + count * 4; to < end; to += 4, from += sizeof<T>()) {
    const value = load<T>(from);
    let slot = <usize>(((<u64>value ^ (<u64>value >> 32)) * PRIME_1) >> shift);
    let found = load<u32>(table + slot * 4);
    while (found && load<T>(before + <usize>found * sizeof<T>()) !== value) {
      slot = (slot + 1) & mask;
      found = load<u32>(table + slot * 4);
    }
    if (!found) {
      found = ++size;
      store<u32>(table + slot * 4, found);
      store<T>(before + <usize>found * sizeof<T>(), value);
    }
    store<u32>(to, found - 1);
  }
  return size;
}

/** Values of 4 or 8 bytes. Floats are told apart by their bits. */
export function indexNumbers(
  data: usize,
  width: usize,
  count: usize,
  table: usize,
  log: u32,
  entries: usize,
  size: u32,
  to: usize,
): u32 {
  if (width === 4) return indexWords<u32>(data, count, table, log, entries, size, to);
  return indexWords<u64>(data, count, table, log, entries, size, to);
}

function mix(hash: u64, word: u64): u64 {
  return rotl<u64>((hash ^ word) * PRIME_1, 29);
}

/** The first 32 bytes are hashed and compared without a branch on the length, which would often be mispredicted. */
export function indexBytes(
  data: usize,
  offsets: usize,
  width: usize,
  count: usize,
  table: usize,
  log: u32,
  entries: usize,
  entryOffsets: usize,
  size: u32,
  to: usize,
): u32 {
  const mask = ((<usize>1) << log) - 1;
  for (let index: usize = 0; index < count; index++) {
    const at = data + startOf(offsets, width, index);
    const length = data + startOf(offsets, width, index + 1) - at;
    const masks = MASKS + 32 - min<usize>(length, 32);
    const low = v128.and(v128.load(at), v128.load(masks));
    const high = v128.and(v128.load(at, 16), v128.load(masks, 16));
    const folded = i64x2.add(low, i32x4.mul(high, i32x4.splat(0x2545f491)));
    let hash = mix(<u64>length, i64x2.extract_lane(folded, 0));
    for (let rest: usize = 32; rest < length; rest += 8) hash = mix(hash, load<u64>(at + min<usize>(rest, length - 8)));
    hash = mix(hash, i64x2.extract_lane(folded, 1));
    let slot = <usize>((hash * PRIME_1) >> <u64>(64 - log));
    let found = <usize>load<u32>(table + slot * 4);
    while (found) {
      const entry = entries + startOf(entryOffsets, width, found - 1);
      const lowChanges = v128.xor(low, v128.and(v128.load(entry), v128.load(masks)));
      const highChanges = v128.xor(high, v128.and(v128.load(entry, 16), v128.load(masks, 16)));
      if (
        entries + startOf(entryOffsets, width, found) - entry === length &&
        !v128.any_true(v128.or(lowChanges, highChanges)) &&
        (length <= 32 || inline.always(orderBytes(entry, length, at, length)) === 1)
      ) {
        break;
      }
      slot = (slot + 1) & mask;
      found = <usize>load<u32>(table + slot * 4);
    }
    if (!found) {
      const start = startOf(entryOffsets, width, <usize>size);
      inline.always(copyValue(entries + start, at, length));
      found = <usize>++size;
      if (entryOffsets) store<u32>(entryOffsets + found * 4, <u32>(start + length));
      store<u32>(table + slot * 4, <u32>found);
    }
    store<u32>(to + index * 4, <u32>found - 1);
  }
  return size;
}
