// What the two LZ77 compressors share.
import { PRIME_1 } from "../checksum";

/** A hash of `log` bits of the first `length` bytes of a word. */
export function hashPrefix(word: u64, length: u64, log: u64): usize {
  return <usize>(((word << (64 - length * 8)) * PRIME_1) >> (64 - log));
}

/** How many bytes from `at` on, short of `end`, equal those from `earlier` on. */
export function matchLength(at: usize, earlier: usize, end: usize): usize {
  let length: usize = 0;
  let differing: u32;
  do {
    differing = <u32>i8x16.bitmask(i8x16.ne(v128.load(at + length), v128.load(earlier + length)));
    length += <usize>ctz<u32>(differing | 0x10000);
  } while (!differing && at + length < end);
  return min<usize>(length, end - at);
}
