import { Fault } from "../fault";
import { copyMatch, wildCopy } from "./copy";
import { cursor, fail, readVarint } from "./host";

/** Decompresses one Snappy block. Returns its size, or -1 if that is above `capacity`. */
export function decompressSnappy(from: usize, size: usize, start: usize, capacity: usize): i32 {
  const end = from + size;
  const declared = readVarint(from, end);
  from = cursor();
  if (from > end) fail(Fault.BadSnappy);
  if (declared > <u64>capacity) return -1;
  const limit = start + <usize>declared;
  let to = start;
  while (from < end) {
    const tag = <usize>load<u8>(from);
    const trailer = <usize>load<u32>(from, 1);
    const kind = tag & 3;
    let length = (tag >> 2) + 1;
    if (kind === 0) {
      from++;
      if (length > 60) {
        const lengthBytes = length - 60;
        length = trailer & (<usize>0xffffffff >> (32 - lengthBytes * 8));
        from += lengthBytes;
        if (length >= size) break;
        length++;
      }
      if (from + length > end || length > limit - to) fail(Fault.BadSnappy);
      if (length > 256) memory.copy(to, from, length);
      else inline.always(wildCopy(to, from, length));
      from += length;
    } else {
      // The two common forms alternate at random, so they are told apart without a branch.
      let distance = select<usize>(((tag >> 5) << 8) | (trailer & 0xff), trailer & 0xffff, kind === 1);
      length = select<usize>(((tag >> 2) & 7) + 4, length, kind === 1);
      from += kind + 1;
      if (kind === 3) {
        distance = trailer;
        from++;
      }
      if (distance - 1 >= to - start || length > limit - to) fail(Fault.BadSnappy);
      // Most matches are short and do not overlap themselves, however near they are, so this branch is predicted.
      if (<u32>(length <= 16) & <u32>(distance >= length)) v128.store(to, v128.load(to - distance));
      else inline.always(copyMatch(to, distance, length));
    }
    to += length;
  }
  if (from !== end || to !== limit) fail(Fault.BadSnappy);
  return <i32>declared;
}
