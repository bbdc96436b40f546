/** For each distance below 16, the lanes that repeat its first `distance` bytes across a vector. */
const PATTERNS = memory.data(16 * 16, 16);
/** For each distance below 16, the largest multiple of it that fits a vector. */
const STRIDES = memory.data(16);

for (let distance: usize = 1; distance < 16; distance++) {
  for (let lane: usize = 0; lane < 16; lane++) store<u8>(PATTERNS + distance * 16 + lane, <u8>(lane % distance));
  store<u8>(STRIDES + distance, <u8>(16 - (16 % distance)));
}

/** Copies in whole vectors, so it writes up to 31 bytes too many. `from` must not be within 16 bytes before `to`. */
export function wildCopy(to: usize, from: usize, length: usize): void {
  v128.store(to, v128.load(from));
  if (length <= 16) return;
  let at: usize = 16;
  do {
    v128.store(to + at, v128.load(from + at));
    v128.store(to + at, v128.load(from + at, 16), 16);
    at += 32;
  } while (at < length);
}

/** An LZ77 match, which repeats itself when it is longer than its distance. */
export function copyMatch(to: usize, distance: usize, length: usize): void {
  if (distance >= 16) {
    inline.always(wildCopy(to, to - distance, length));
    return;
  }
  const pattern = i8x16.swizzle(v128.load(to - distance), v128.load(distance << 4, PATTERNS));
  const end = to + length;
  do {
    v128.store(to, pattern);
    to += <usize>load<u8>(distance, STRIDES);
  } while (to < end);
}
