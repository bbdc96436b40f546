/** Eight tables of 256 entries, for CRC-32 eight bytes at a time. Filled on first use. */
const CRC_TABLES = memory.data(8 * 1024, 4);

function crcEntry(table: usize, byte: u32): u32 {
  return load<u32>(table * 1024 + <usize>(byte & 255) * 4, CRC_TABLES);
}

function fillCrcTables(): void {
  for (let index: u32 = 0; index < 8 * 256; index++) {
    let crc = index < 256 ? index : load<u32>(<usize>(index - 256) * 4, CRC_TABLES);
    for (let bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc & 1 ? 0xedb88320 : 0);
    store<u32>(<usize>index * 4, crc, CRC_TABLES);
  }
}

function updateCrc(crc: u32, at: usize, end: usize): u32 {
  for (; at + 8 <= end; at += 8) {
    const low = load<u32>(at) ^ crc;
    const high = load<u32>(at, 4);
    crc = crcEntry(3, high) ^ crcEntry(2, high >> 8) ^ crcEntry(1, high >> 16) ^ crcEntry(0, high >> 24);
    crc ^= crcEntry(7, low) ^ crcEntry(6, low >> 8) ^ crcEntry(5, low >> 16) ^ crcEntry(4, low >> 24);
  }
  for (; at < end; at++) crc = (crc >> 8) ^ crcEntry(0, crc ^ <u32>load<u8>(at));
  return crc;
}

// CRC-32's polynomial divides x^300 + x^155 + x^117 + x^89 + 1, and so also that with x^128 in place of x. A vector of the
// message can therefore be taken out, and added to those 145, 183, 211 and 300 vectors later, without changing the CRC.
// Only the last 300 then go through the tables. The idea is from Sam Russell's "Chorba" (2024).
const SPAN: usize = 300 * 16;
const STRETCH: usize = 1024 * 16;
/** The `SPAN` of vectors that were taken out last, and behind it those being taken out. */
const TAKEN = memory.data((300 + 1024) * 16, 16);

/** What the vector that would go to `to` has had added to it. */
function carriedTo(to: usize): v128 {
  const earliest = to - SPAN;
  const further = v128.xor(v128.load(earliest), v128.load(earliest, 89 * 16));
  return v128.xor(further, v128.xor(v128.load(earliest, 117 * 16), v128.load(earliest, 155 * 16)));
}

export function crc32(at: usize, size: usize): u32 {
  if (crcEntry(0, 1) === 0) fillCrcTables();
  const end = at + size;
  if (size < SPAN * 2) return ~updateCrc(0xffffffff, at, end);
  // The register's first value is added to the first vector, as if one had been taken out 300 earlier.
  memory.fill(TAKEN, 0, SPAN);
  store<u32>(TAKEN, 0xffffffff);
  for (const last = at + (size & ~15) - SPAN; at < last; ) {
    const length = min<usize>(STRETCH, last - at);
    for (let to = TAKEN + SPAN; to < TAKEN + SPAN + length; to += 16, at += 16)
      v128.store(to, v128.xor(v128.load(at), inline.always(carriedTo(to))));
    memory.copy(TAKEN, TAKEN + length, SPAN);
  }
  // These stay, so they add nothing to each other.
  memory.fill(TAKEN + SPAN, 0, SPAN);
  for (let done: usize = 0; done < SPAN; done += 16)
    v128.store(TAKEN + SPAN * 2 + done, v128.xor(v128.load(at + done), inline.always(carriedTo(TAKEN + SPAN + done))));
  return ~updateCrc(updateCrc(0, TAKEN + SPAN * 2, TAKEN + SPAN * 3), at + SPAN, end);
}

// Written in halves because a JavaScript parser, such as the linter's, cannot hold a 64-bit literal.
export const PRIME_1: u64 = ((<u64>0x9e3779b1) << 32) | 0x85ebca87;
const PRIME_2: u64 = ((<u64>0xc2b2ae3d) << 32) | 0x27d4eb4f;
const PRIME_3: u64 = ((<u64>0x165667b1) << 32) | 0x9e3779f9;
const PRIME_4: u64 = ((<u64>0x85ebca77) << 32) | 0xc2b2ae63;
const PRIME_5: u64 = ((<u64>0x27d4eb2f) << 32) | 0x165667c5;

function round(accumulator: u64, lane: u64): u64 {
  return rotl<u64>(accumulator + lane * PRIME_2, 31) * PRIME_1;
}

function merge(hash: u64, accumulator: u64): u64 {
  return (hash ^ round(0, accumulator)) * PRIME_1 + PRIME_4;
}

/** XXH64 with seed 0, as Parquet's bloom filters and Zstandard's checksums use it. */
export function xxHash64(at: usize, size: usize): u64 {
  const end = at + size;
  let hash = PRIME_5;
  if (size >= 32) {
    let a = PRIME_1 + PRIME_2;
    let b = PRIME_2;
    let c: u64 = 0;
    let d = 0 - PRIME_1;
    for (; at + 32 <= end; at += 32) {
      a = round(a, load<u64>(at));
      b = round(b, load<u64>(at, 8));
      c = round(c, load<u64>(at, 16));
      d = round(d, load<u64>(at, 24));
    }
    hash = rotl<u64>(a, 1) + rotl<u64>(b, 7) + rotl<u64>(c, 12) + rotl<u64>(d, 18);
    hash = merge(merge(merge(merge(hash, a), b), c), d);
  }
  hash += <u64>size;
  for (; at + 8 <= end; at += 8) hash = rotl<u64>(hash ^ round(0, load<u64>(at)), 27) * PRIME_1 + PRIME_4;
  if (at + 4 <= end) {
    hash = rotl<u64>(hash ^ (<u64>load<u32>(at) * PRIME_1), 23) * PRIME_2 + PRIME_3;
    at += 4;
  }
  for (; at < end; at++) hash = rotl<u64>(hash ^ (<u64>load<u8>(at) * PRIME_5), 11) * PRIME_1;
  hash = (hash ^ (hash >> 33)) * PRIME_2;
  hash = (hash ^ (hash >> 29)) * PRIME_3;
  return hash ^ (hash >> 32);
}

const SMALL_1: u32 = 0x9e3779b1;
const SMALL_2: u32 = 0x85ebca77;
const SMALL_3: u32 = 0xc2b2ae3d;
const SMALL_4: u32 = 0x27d4eb2f;
const SMALL_5: u32 = 0x165667b1;

/** XXH32 with seed 0, as LZ4 frames use it. */
export function xxHash32(at: usize, size: usize): u32 {
  const end = at + size;
  let hash = SMALL_5;
  if (size >= 16) {
    let lanes = i32x4(SMALL_1 + SMALL_2, SMALL_2, 0, 0 - SMALL_1);
    for (; at + 16 <= end; at += 16) {
      lanes = i32x4.add(lanes, i32x4.mul(v128.load(at), i32x4.splat(SMALL_2)));
      lanes = i32x4.mul(v128.or(i32x4.shl(lanes, 13), i32x4.shr_u(lanes, 19)), i32x4.splat(SMALL_1));
    }
    hash = rotl<u32>(i32x4.extract_lane(lanes, 0), 1) + rotl<u32>(i32x4.extract_lane(lanes, 1), 7);
    hash += rotl<u32>(i32x4.extract_lane(lanes, 2), 12) + rotl<u32>(i32x4.extract_lane(lanes, 3), 18);
  }
  hash += <u32>size;
  for (; at + 4 <= end; at += 4) hash = rotl<u32>(hash + load<u32>(at) * SMALL_3, 17) * SMALL_4;
  for (; at < end; at++) hash = rotl<u32>(hash + <u32>load<u8>(at) * SMALL_5, 11) * SMALL_1;
  hash = (hash ^ (hash >> 15)) * SMALL_2;
  hash = (hash ^ (hash >> 13)) * SMALL_3;
  return hash ^ (hash >> 16);
}
