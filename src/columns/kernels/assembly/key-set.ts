// A hash set of byte strings in one flat buffer that holds no addresses, so it can be sent to another thread.
// It is a header (slot mask, bytes used), the slots (hash, entry offset), a sieve of eight bits for each slot, and the
// entries (rank, length, key). The sieve fits a nearer cache than the slots, and turns most absent keys away.
import { bitAt, setBit } from "./bitmap";
import { PRIME_1 } from "./checksum";
import { orderBytes, startOf } from "./compare";
import { copyValue } from "./gather";

const HEADER: usize = 8;

function hashKey(at: usize, length: usize): u32 {
  let hash = <u64>length;
  for (; length > 8; length -= 8, at += 8) hash = rotl<u64>((hash ^ load<u64>(at)) * PRIME_1, 29);
  hash = (hash ^ (length ? load<u64>(at) << (<u64>(64 - length * 8)) : 0)) * PRIME_1;
  hash = (hash ^ (hash >> 32)) * PRIME_1;
  return <u32>(hash >> 32);
}

function holds(entry: usize, key: usize, length: usize): bool {
  return orderBytes(entry + 8, <usize>load<u32>(entry, 4), key, length) === 1;
}

function sieveOf(set: usize): usize {
  return set + HEADER + (<usize>load<u32>(set) + 1) * 8;
}

/** The slot that holds the key, or the empty one where it belongs. */
function findSlot(set: usize, key: usize, length: usize, hash: u32): usize {
  const mask = load<u32>(set);
  let index = hash;
  let slot: usize;
  let entry: usize;
  do {
    slot = set + HEADER + <usize>(index & mask) * 8;
    entry = <usize>load<u32>(slot, 4);
    index++;
  } while (entry && !(load<u32>(slot) === hash && holds(set + entry, key, length)));
  return slot;
}

/** `slots` is a power of two, above the number of keys to come. */
export function startKeySet(set: usize, slots: u32): void {
  store<u32>(set, slots - 1);
  store<u32>(set, <u32>HEADER + slots * 9, 4);
  memory.fill(set + HEADER, 0, <usize>slots * 9);
}

/** Fills an empty slot with a key of rank 0. */
function addKey(set: usize, slot: usize, key: usize, length: usize, hash: u32): void {
  const used = load<u32>(set, 4);
  setBit(sieveOf(set), <usize>(hash & (load<u32>(set) * 8 + 7)), 1);
  store<u32>(slot, hash);
  store<u32>(slot, used, 4);
  store<u64>(set + <usize>used, (<u64>length) << 32);
  copyValue(set + <usize>used + 8, key, length);
  store<u32>(set, used + 8 + <u32>length, 4);
}

/** A key keeps the highest rank it was given. Returns the size of the set in bytes. */
export function insertKeys(set: usize, data: usize, offsets: usize, width: usize, count: usize, rank: u32): u32 {
  for (let index: usize = 0; index < count; index++) {
    const key = data + startOf(offsets, width, index);
    const length = data + startOf(offsets, width, index + 1) - key;
    const hash = hashKey(key, length);
    const slot = findSlot(set, key, length, hash);
    if (load<u32>(slot, 4) === 0) addKey(set, slot, key, length, hash);
    const entry = set + <usize>load<u32>(slot, 4);
    store<u32>(entry, max<u32>(load<u32>(entry), rank));
  }
  return load<u32>(set, 4);
}

/** Writes each key's rank, or -1. Unless `next` is negative, an absent key is added with the next rank. */
export function rankKeys(set: usize, data: usize, offsets: usize, count: usize, next: i32, ranks: usize): void {
  for (let index: usize = 0; index < count; index++) {
    const key = data + startOf(offsets, 0, index);
    const length = data + startOf(offsets, 0, index + 1) - key;
    const hash = hashKey(key, length);
    const slot = findSlot(set, key, length, hash);
    if (load<u32>(slot, 4) === 0 && next >= 0) {
      addKey(set, slot, key, length, hash);
      store<i32>(set + <usize>load<u32>(slot, 4), next++);
    }
    const entry = <usize>load<u32>(slot, 4);
    store<i32>(ranks + index * 4, entry ? load<i32>(set + entry) : -1);
  }
}

/** Marks the keys that are in the set with a rank of at least `rank`. */
export function probeKeys(
  set: usize,
  data: usize,
  offsets: usize,
  width: usize,
  count: usize,
  rank: u32,
  bits: usize,
): void {
  const sieve = sieveOf(set);
  const sieveMask = load<u32>(set) * 8 + 7;
  for (let base: usize = 0; base < count; base += 64) {
    let word: u64 = 0;
    for (let index = base, end = min<usize>(base + 64, count); index < end; index++) {
      const start = startOf(offsets, width, index);
      const hash = inline.always(hashKey(data + start, startOf(offsets, width, index + 1) - start));
      word |= (<u64>bitAt(sieve, <usize>(hash & sieveMask))) << (<u64>index);
    }
    for (let candidates = word; candidates; candidates &= candidates - 1) {
      const index = base + <usize>ctz<u64>(candidates);
      const key = data + startOf(offsets, width, index);
      const length = data + startOf(offsets, width, index + 1) - key;
      const entry = <usize>load<u32>(findSlot(set, key, length, hashKey(key, length)), 4);
      if (!entry || load<u32>(set + entry) < rank) word ^= (<u64>1) << (<u64>index);
    }
    store<u64>(bits + (base >> 3), word);
  }
}

/**
 * Adds one column to the key of each row: a byte that says whether it is null, then its length if that varies, then
 * the value. `ends` holds each key's end so far. With `keys` 0 it only measures.
 */
export function extendKeys(
  data: usize,
  offsets: usize,
  width: usize,
  validity: usize,
  count: usize,
  ends: usize,
  keys: usize,
): void {
  const prefix: usize = offsets ? 5 : 1;
  for (let index: usize = 0; index < count; index++, ends += 4) {
    const valid = !validity || bitAt(validity, index) !== 0;
    const start = startOf(offsets, width, index);
    const length = startOf(offsets, width, index + 1) - start;
    const end = <usize>load<u32>(ends);
    store<u32>(ends, <u32>(end + (valid ? prefix + length : 1)));
    if (!keys) continue;
    store<bool>(keys + end, valid);
    if (!valid) continue;
    if (offsets) store<u32>(keys + end, <u32>length, 1);
    // The next row's key is partly written already, so the copy must be exact.
    if (length === 8) store<u64>(keys + end + prefix, load<u64>(data + start));
    else if (length === 4) store<u32>(keys + end + prefix, load<u32>(data + start));
    else memory.copy(keys + end + prefix, data + start, length);
  }
}

function probeLanes<T>(table: usize, least: i64, span: u32, data: usize, count: usize, bits: usize): void {
  for (let base: usize = 0; base < count; base += 64) {
    let word: u64 = 0;
    for (let index = base, end = min<usize>(base + 64, count); index < end; index++) {
      const place = min<u64>(<u64>(<i64>load<T>(data + index * sizeof<T>()) - least), <u64>span);
      word |= (<u64>bitAt(table, <usize>place)) << (<u64>index);
    }
    store<u64>(bits + (base >> 3), word);
  }
}

/** A set of integers that lie close together is a bit for each of `span` from `least` on, and then a clear one. */
export function probeRange(
  table: usize,
  least: i64,
  span: u32,
  data: usize,
  width: usize,
  count: usize,
  bits: usize,
): void {
  if (width === 4) probeLanes<i32>(table, least, span, data, count, bits);
  else probeLanes<i64>(table, least, span, data, count, bits);
}
