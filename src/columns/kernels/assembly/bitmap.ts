// Bitmaps are whole 64-bit words, least significant bit first, and the bits past their count are 0.

export function wordBytes(count: usize): usize {
  return ((count + 63) >> 6) << 3;
}

export function clearTail(bits: usize, count: usize): void {
  if (count & 63) {
    const last = bits + ((count >> 6) << 3);
    store<u64>(last, load<u64>(last) & (((<u64>1) << (<u64>count)) - 1));
  }
}

export function bitAt(bits: usize, index: usize): u32 {
  return (<u32>load<u8>(bits + (index >> 3)) >> <u32>(index & 7)) & 1;
}

/** `value` is 1, or 0 to leave the bit as it is. */
export function setBit(bits: usize, index: usize, value: u32): void {
  store<u8>(bits + (index >> 3), load<u8>(bits + (index >> 3)) | <u8>(value << (<u32>(index & 7))));
}

/** The 57 or more bits that start at `index`. */
function bitsFrom(bits: usize, index: usize): u64 {
  return load<u64>(bits + (index >> 3)) >> <u64>(index & 7);
}

function wordFrom(bits: usize, index: usize): u64 {
  return (bitsFrom(bits, index) & 0xffffffff) | (bitsFrom(bits, index + 32) << 32);
}

export function fillBits(bits: usize, count: usize, value: bool): void {
  memory.fill(bits, value ? 255 : 0, wordBytes(count));
  clearTail(bits, count);
}

export function invertBits(bits: usize, count: usize): void {
  for (let at = bits, end = bits + wordBytes(count); at < end; at += 8) store<u64>(at, ~load<u64>(at));
  clearTail(bits, count);
}

export function andBits(bits: usize, other: usize, count: usize): void {
  for (let at: usize = 0, end = wordBytes(count); at < end; at += 8) {
    store<u64>(bits + at, load<u64>(bits + at) & load<u64>(other + at));
  }
}

export function orBits(bits: usize, other: usize, count: usize): void {
  for (let at: usize = 0, end = wordBytes(count); at < end; at += 8) {
    store<u64>(bits + at, load<u64>(bits + at) | load<u64>(other + at));
  }
}

export function countBits(bits: usize, count: usize): u32 {
  let total: u64 = 0;
  for (const end = bits + wordBytes(count); bits < end; bits += 8) total += popcnt<u64>(load<u64>(bits));
  return <u32>total;
}

/** Copies the `count` bits that start at bit `first`. */
export function sliceBits(bits: usize, first: usize, count: usize, to: usize): void {
  for (let index: usize = 0; index < count; index += 64) store<u64>(to + (index >> 3), wordFrom(bits, first + index));
  clearTail(to, count);
}

/** Keeps the bits where `mask` is set, closing the gaps. Returns how many. */
export function extractBits(bits: usize, mask: usize, count: usize, to: usize): u32 {
  let pending: u64 = 0;
  let filled: u64 = 0;
  let total: u64 = 0;
  for (let at: usize = 0, end = wordBytes(count); at < end; at += 8) {
    const chosen = load<u64>(mask + at);
    const width = popcnt<u64>(chosen);
    let word = load<u64>(bits + at);
    if (width !== 64) {
      // Mostly validity bits are extracted, so the loop is over the zeros.
      let zeros = chosen & ~word;
      word = ((<u64>1) << width) - 1;
      for (; zeros; zeros &= zeros - 1) word ^= (<u64>1) << popcnt<u64>(chosen & ~zeros & (zeros - 1));
    }
    pending |= word << filled;
    if (filled + width >= 64) {
      store<u64>(to, pending);
      to += 8;
      pending = (word >> 1) >> (63 - filled);
    }
    filled = (filled + width) & 63;
    total += width;
  }
  store<u64>(to, pending);
  return <u32>total;
}

/** The inverse of `extractBits`: puts successive bits where `mask` is set, and zeros elsewhere. */
export function depositBits(bits: usize, mask: usize, count: usize, to: usize): void {
  let next: usize = 0;
  for (let at: usize = 0, end = wordBytes(count); at < end; at += 8) {
    let chosen = load<u64>(mask + at);
    let source = wordFrom(bits, next);
    let word: u64 = 0;
    next += <usize>popcnt<u64>(chosen);
    if (chosen === u64.MAX_VALUE) word = source;
    else for (; chosen; chosen &= chosen - 1, source >>= 1) word |= chosen & (0 - chosen) & (0 - (source & 1));
    store<u64>(to + at, word);
  }
}

/** Gives each level the bit of its row. `starts` marks the first level of each row. */
export function repeatBits(rows: usize, starts: usize, count: usize, to: usize): void {
  let next: usize = 0;
  let inside: u64 = 0;
  for (let at: usize = 0, end = wordBytes(count); at < end; at += 8) {
    let word = inside;
    for (let start = load<u64>(starts + at); start; start &= start - 1) {
      const row = 0 - <u64>bitAt(rows, next++);
      word ^= (row ^ inside) << ctz<u64>(start);
      inside = row;
    }
    store<u64>(to + at, word);
  }
  clearTail(to, count);
}

/** Writes the index of each set bit, and returns how many. */
export function selectBits(bits: usize, count: usize, to: usize): u32 {
  const start = to;
  for (let base: usize = 0; base < count; base += 64) {
    for (let word = load<u64>(bits + (base >> 3)); word; word &= word - 1, to += 4) {
      store<u32>(to, <u32>base + <u32>ctz<u64>(word));
    }
  }
  return <u32>((to - start) >> 2);
}

/** The first index from `index` on whose bit is `value`, or `count`. */
export function findBit(bits: usize, index: usize, count: usize, value: bool): usize {
  const flip = value ? 0 : u64.MAX_VALUE;
  for (; index < count; index = (index | 63) + 1) {
    const word = (load<u64>(bits + ((index >> 6) << 3)) ^ flip) >> <u64>index;
    if (word) return min<usize>(index + <usize>ctz<u64>(word), count);
  }
  return count;
}

/** One byte, 0 or 1, for each of the `count` bits that start at bit `first`. */
export function unpackBits(bits: usize, first: usize, count: usize, to: usize): void {
  const spread = i8x16(0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1);
  const lanes = i8x16(1, 2, 4, 8, 16, 32, 64, -128, 1, 2, 4, 8, 16, 32, 64, -128);
  for (let index: usize = 0; index < count; index += 16) {
    const bytes = i8x16.swizzle(i32x4.splat(<i32>bitsFrom(bits, first + index)), spread);
    v128.store(to + index, i8x16.min_u(v128.and(bytes, lanes), i8x16.splat(1)));
  }
}
