import { wildCopy } from "../copy";
import { hashPrefix, matchLength } from "./match";
import { writeVarint } from "./varint";

/** Blocks are compressed apart, so that a position and a distance fit 16 bits. */
const BLOCK: usize = 65536;
const MOST_LOG: u64 = 14;
const POSITIONS = memory.data(2 << (<i32>MOST_LOG), 16);

function writeLiteral(to: usize, from: usize, length: usize): usize {
  const stored = <u32>length - 1;
  if (length <= 60) store<u8>(to++, <u8>(stored << 2));
  else {
    const lengthBytes: u32 = length <= 256 ? 1 : 2;
    store<u32>(to, ((59 + lengthBytes) << 2) | (stored << 8));
    to += 1 + <usize>lengthBytes;
  }
  inline.always(wildCopy(to, from, length));
  return to + length;
}

function writeCopy(to: usize, distance: usize, length: usize): usize {
  // 60 at a time leaves at least the 4 bytes that the short form needs.
  for (; length > 64; length -= 60, to += 3) store<u32>(to, <u32>(distance << 8) | (59 << 2) | 2);
  const isShort = <usize>(length < 12) & <usize>(distance < 2048);
  const short = ((distance >> 8) << 5) | ((length - 4) << 2) | 1;
  store<u32>(to, <u32>(select<usize>(short, ((length - 1) << 2) | 2, isShort) | (distance << 8)));
  return to + 3 - isShort;
}

function compressBlock(start: usize, end: usize, to: usize): usize {
  const log = min<u64>(MOST_LOG, <u64>(32 - clz<u32>(<u32>(end - start))));
  memory.fill(POSITIONS, 0, (<usize>2) << (<usize>log));
  let anchor = start;
  for (let at = start + 1; at + 8 <= end; ) {
    const word = load<u64>(at);
    const slot = hashPrefix(word, 4, log) * 2;
    const earlier = start + <usize>load<u16>(slot, POSITIONS);
    store<u16>(slot, <u16>(at - start), POSITIONS);
    if (load<u32>(earlier) !== <u32>word) {
      // The longer nothing has matched, the larger the steps.
      at += 1 + ((at - anchor) >> 5);
      continue;
    }
    const length = inline.always(matchLength(at, earlier, end));
    if (at > anchor) to = inline.always(writeLiteral(to, anchor, at - anchor));
    to = inline.always(writeCopy(to, at - earlier, length));
    anchor = at += length;
    store<u16>(hashPrefix(load<u64>(at - 1), 4, log) * 2, <u16>(at - 1 - start), POSITIONS);
  }
  return anchor < end ? writeLiteral(to, anchor, end - anchor) : to;
}

/** Returns the size, which is at most a sixth and 32 bytes above the input's. */
export function compressSnappy(from: usize, size: usize, start: usize): usize {
  let to = writeVarint(start, size);
  for (const end = from + size; from < end; from += BLOCK) to = compressBlock(from, min<usize>(from + BLOCK, end), to);
  return to - start;
}
