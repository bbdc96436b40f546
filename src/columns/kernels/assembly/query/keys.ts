// Keys of groups and joins. A row's key is some words of 64 bits, which are equal exactly where the values are, except
// that a view of more than seven bytes stands for those bytes. The words of views come first.
import { Layout } from "../../layout";
import { orderBytes } from "../compare";
import { copyExactly, indexAt, isValidAt, lengthAt, setView, startAt } from "./access";

/** A short value lies in the word itself, and its length in the last byte, beside this bit. No real length has it. */
const INLINE: u64 = (<u64>1) << 63;
const NULL_VIEW = u64.MAX_VALUE;
const MIXER: u64 = ((<u64>0x9e3779b9) << 32) | 0x7f4a7c15;

/** Writes a column into every `stride` bytes from `keys` on. Unless `nulls` is 0, a null also sets `bit` there. */
export function packKey(
  layout: Layout,
  values: usize,
  valid: usize,
  count: usize,
  keys: usize,
  stride: usize,
  nulls: usize,
  bit: u8,
): void {
  if (layout === Layout.Long && !valid) {
    for (let at: usize = 0; at < count; at++, keys += stride) store<u64>(keys, load<u64>(values + at * 8));
    return;
  }
  for (let at: usize = 0; at < count; at++, keys += stride) {
    const isValid = inline.always(isValidAt(valid, at));
    let word: u64 = 0;
    if (layout === Layout.View) {
      const length = <u64>lengthAt(values, at);
      if (!isValid) word = NULL_VIEW;
      else if (length > 7) word = load<u64>(values + at * 8);
      else word = (load<u64>(startAt(values, at)) & (((<u64>1) << (length * 8)) - 1)) | (length << 56) | INLINE;
    } else if (!isValid) {
      if (nulls) store<u8>(nulls + at * stride, load<u8>(nulls + at * stride) | bit);
    } else if (layout === Layout.Double) {
      // Adding zero turns -0 into 0.
      const value = load<f64>(values + at * 8) + 0.0;
      word = Number.isNaN(value) ? (<u64>0x7ff8) << 48 : reinterpret<u64>(value === 0 ? 0.0 : value);
    } else if (layout === Layout.Byte) word = <u64>load<u8>(values + at);
    else word = load<u64>(values + at * (layout === Layout.Wide ? 16 : 8));
    store<u64>(keys, word);
    if (layout === Layout.Wide) store<u64>(keys, isValid ? load<u64>(values + at * 16, 8) : 0, 8);
  }
}

/** The inverse. The view of a short value points into its key. It tells whether any value is null. */
export function unpackKey(
  layout: Layout,
  keys: usize,
  stride: usize,
  nulls: usize,
  bit: u8,
  count: usize,
  values: usize,
  valid: usize,
): bool {
  let hasNull = false;
  for (let at: usize = 0; at < count; at++, keys += stride) {
    const word = load<u64>(keys);
    const isNull = layout === Layout.View ? word === NULL_VIEW : (load<u8>(nulls + at * stride) & bit) !== 0;
    store<bool>(valid + at, !isNull);
    hasNull = hasNull || isNull;
    if (layout === Layout.Byte) store<u8>(values + at, <u8>word);
    else if (layout === Layout.Wide) v128.store(values + at * 16, v128.load(keys));
    else if (layout === Layout.View && word & INLINE) setView(values, at, keys, isNull ? 0 : <usize>((word >> 56) & 7));
    else store<u64>(values + at * 8, word);
  }
  return hasNull;
}

function mix(hash: u64, word: u64): u64 {
  const product = (hash ^ word) * MIXER;
  return product ^ (product >> 32);
}

function mixBytes(hash: u64, at: usize, length: usize): u64 {
  const last = at + length - 8;
  for (; at < last; at += 8) hash = mix(hash, load<u64>(at));
  return mix(hash + <u64>length, load<u64>(last));
}

/** The same on every thread. Another `seed` gives unrelated hashes. */
export function hashKeys(keys: usize, words: usize, views: usize, count: usize, seed: u32, to: usize): void {
  const start = mix(MIXER, <u64>seed);
  for (let at: usize = 0; at < count; at++) {
    let hash = start;
    for (let part: usize = 0; part < words; part++, keys += 8) {
      const word = load<u64>(keys);
      hash =
        part < views && !(word & INLINE)
          ? mixBytes(hash, <usize>word, <usize>(word >> 32))
          : inline.always(mix(hash, word));
    }
    store<u32>(to + at * 4, <u32>((hash * MIXER) >> 32));
  }
}

function isSameKey(left: usize, right: usize, words: usize, views: usize): bool {
  for (let part: usize = 0; part < words; part++) {
    const a = load<u64>(left + part * 8);
    const b = load<u64>(right + part * 8);
    if (a === b) continue;
    if (part >= views || (a | b) & INLINE || (a ^ b) >> 32) return false;
    if (orderBytes(<usize>a, <usize>(a >> 32), <usize>b, <usize>(a >> 32)) !== 1) return false;
  }
  return true;
}

/** A larger table is beyond the processor's cache. */
const CACHED_SLOTS: u32 = 1 << 15;
const WARMED_ROWS: usize = 64;
/** Written so that the reads are not optimised away. */
export let warmth: u32 = 0;

/** Reads the slots and the keys that some rows will meet, with no branch between, so that the misses overlap. */
function warm(slots: usize, mask: u32, stored: usize, stride: usize, hashes: usize, count: usize): void {
  let sum: u32 = 0;
  for (let at: usize = 0; at < count; at++) {
    const number = <usize>load<u32>(slots + <usize>(load<u32>(hashes + at * 4) & mask) * 8, 4);
    sum += load<u32>(stored + (number - <usize>(number !== 0)) * stride);
  }
  warmth += sum;
}

/**
 * For keys whose columns have dictionaries. Folds one more column's indexes into each row's `codes`, which start as zeros.
 */
export function extendCodes(codes: usize, indexes: usize, entries: u32, count: usize): void {
  const factor = i32x4.splat(entries);
  for (let at: usize = 0; at < count * 4; at += 16)
    v128.store(codes + at, i32x4.add(i32x4.mul(v128.load(codes + at), factor), v128.load(indexes + at)));
}

/** Lists the first row of each code, and counts them. `places` starts as -1 for each code, and gets its place in that list. */
export function firstOfCodes(codes: usize, count: usize, places: usize, rows: usize): u32 {
  let found: u32 = 0;
  for (let at: usize = 0; at < count; at++) {
    const place = places + indexAt(codes, at) * 4;
    if (load<i32>(place) >= 0) continue;
    store<u32>(place, found);
    store<u32>(rows + <usize>found * 4, <u32>at);
    found++;
  }
  return found;
}

/**
 * Writes each key's number in a table, or -1 if it is absent or not `valid`. Unless `size` is negative, an absent key is
 * added to `stored` instead, and the new size is returned. A slot is a key's hash and its number plus one.
 */
export function numberKeys(
  slots: usize,
  mask: u32,
  stored: usize,
  size: i32,
  keys: usize,
  words: usize,
  views: usize,
  hashes: usize,
  valid: usize,
  count: usize,
  to: usize,
): i32 {
  const stride = words * 8;
  for (let at: usize = 0; at < count; at++, keys += stride) {
    if (mask >= CACHED_SLOTS && at % WARMED_ROWS === 0)
      warm(slots, mask, stored, stride, hashes + at * 4, min<usize>(WARMED_ROWS, count - at));
    const hash = load<u32>(hashes + at * 4);
    let found: i32 = -1;
    for (let place = hash; inline.always(isValidAt(valid, at)); place++) {
      const slot = slots + <usize>(place & mask) * 8;
      found = load<i32>(slot, 4) - 1;
      if (found >= 0) {
        if (load<u32>(slot) === hash && inline.always(isSameKey(stored + <usize>found * stride, keys, words, views)))
          break;
        continue;
      }
      if (size < 0) break;
      found = size++;
      store<u32>(slot, hash);
      store<i32>(slot, size, 4);
      for (let part: usize = 0; part < stride; part += 8)
        store<u64>(stored + <usize>found * stride + part, load<u64>(keys + part));
      break;
    }
    store<i32>(to + at * 4, found);
  }
  return size;
}

/** Moves `count` slots into a larger table. */
export function moveSlots(from: usize, count: usize, to: usize, mask: u32): void {
  for (const end = from + count * 8; from < end; from += 8) {
    if (!load<u32>(from, 4)) continue;
    let place = load<u32>(from);
    while (load<u32>(to + <usize>(place & mask) * 8, 4)) place++;
    store<u64>(to + <usize>(place & mask) * 8, load<u64>(from));
  }
}

/** Copies the long values of keys to `to`, and points the keys there. With `to` 0 it only measures them. */
export function keepKeyBytes(keys: usize, words: usize, views: usize, count: usize, to: usize): f64 {
  let size: u64 = 0;
  for (let at: usize = 0; at < count; at++, keys += words * 8) {
    for (let part: usize = 0; part < views; part++) {
      if (load<u64>(keys + part * 8) & INLINE) continue;
      const length = lengthAt(keys, part);
      if (to) {
        copyExactly(to + <usize>size, startAt(keys, part), length);
        setView(keys, part, to + <usize>size, length);
      }
      size += <u64>length;
    }
  }
  return <f64>size;
}

/** Turns hashes into numbers below `parts`, by their high bits. A table goes by the low ones. */
export function hashesToParts(hashes: usize, count: usize, parts: u32): void {
  for (const end = hashes + count * 4; hashes < end; hashes += 4)
    store<u32>(hashes, <u32>((<u64>load<u32>(hashes) * <u64>parts) >> 32));
}
