import { Fault } from "../fault";
import { copyMatch, wildCopy } from "./copy";
import { cursor, fail, setCursor } from "./host";

function extendLength(from: usize, end: usize, length: usize): usize {
  let byte: usize;
  do {
    if (from >= end || length > 0x7fffff00) fail(Fault.BadLz4);
    byte = <usize>load<u8>(from++);
    length += byte;
  } while (byte === 255);
  setCursor(from);
  return length;
}

/**
 * Decompresses one LZ4 block, whose matches may reach back to `history`.
 * Returns its size, or -1 if that is above `capacity`.
 */
export function decompressLz4(from: usize, size: usize, start: usize, capacity: usize, history: usize): i32 {
  const end = from + size;
  const limit = start + capacity;
  let to = start;
  while (from < end) {
    const token = <usize>load<u8>(from++);
    let length = token >> 4;
    if (length === 15) {
      length = extendLength(from, end, length);
      from = cursor();
    }
    if (length > end - from) fail(Fault.BadLz4);
    if (length > limit - to) return -1;
    inline.always(wildCopy(to, from, length));
    from += length;
    to += length;
    if (from === end) break;

    const distance = <usize>load<u16>(from);
    from += 2;
    if (from > end || distance - 1 >= to - history) fail(Fault.BadLz4);
    length = (token & 15) + 4;
    if (length === 19) {
      length = extendLength(from, end, length);
      from = cursor();
    }
    if (length > limit - to) return -1;
    inline.always(copyMatch(to, distance, length));
    to += length;
  }
  return <i32>(to - start);
}
