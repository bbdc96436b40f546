import { copyMatch, wildCopy } from "../copy";
import { cursor, setCursor } from "../host";

/** A length field of 0 goes on in zero bytes worth 255 each, and one last byte. */
function readLength(from: usize, end: usize, field: usize, largest: usize): usize {
  if (field === 0) {
    for (field = largest; from < end && load<u8>(from) === 0 && field < 0x7fff0000; from++) field += 255;
    field += <usize>load<u8>(from++);
  }
  setCursor(from);
  return field;
}

/** Decompresses one LZO1X block. Returns its size, or -1 if it is damaged or above `capacity`. */
export function decompressLzo(from: usize, size: usize, start: usize, capacity: usize): i32 {
  const end = from + size;
  const limit = start + capacity;
  let to = start;
  /** How many literals come next. What a short instruction means depends on how many came last. */
  let literals: usize = load<u8>(from) > 17 ? <usize>load<u8>(from++) - 17 : 0;
  while (from < end) {
    if (literals >= end - from || literals > limit - to) return -1;
    wildCopy(to, from, literals);
    from += literals;
    to += literals;
    const code = <usize>load<u8>(from++);
    let length: usize;
    let distance: usize;
    if (code < 16 && literals === 0) {
      literals = readLength(from, end, code, 15) + 3;
      from = cursor();
      continue;
    }
    if (code < 16) {
      length = literals > 3 ? 3 : 2;
      distance = ((<usize>load<u8>(from++)) << 2) + (code >> 2) + (literals > 3 ? 2049 : 1);
      literals = code & 3;
    } else if (code >= 64) {
      length = (code >> 5) + 1;
      distance = ((<usize>load<u8>(from++)) << 3) + ((code >> 2) & 7) + 1;
      literals = code & 3;
    } else {
      const mask: usize = code >= 32 ? 31 : 7;
      length = readLength(from, end, code & mask, mask) + 2;
      const word = <usize>load<u16>(cursor());
      from = cursor() + 2;
      distance = (word >> 2) + (code >= 32 ? 1 : 16384 + ((code & 8) << 11));
      literals = word & 3;
      if (code < 32 && distance === 16384) return from === end ? <i32>(to - start) : -1;
    }
    if (distance > to - start || length > limit - to) return -1;
    copyMatch(to, distance, length);
    to += length;
  }
  return -1;
}
