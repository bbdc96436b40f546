// Zstandard frames and blocks (RFC 8878, section 3.1).
import { Fault } from "../fault";
import { xxHash64 } from "./checksum";
import { fail } from "./host";
import { forgetTree, MAX_BLOCK, readLiterals } from "./zstd-literals";
import { forgetSequences, readSequences } from "./zstd-sequences";

export const MAGIC: u32 = 0xfd2fb528;
const SKIPPABLE_MAGIC: u32 = 0x184d2a50;

function readLittleEndian(at: usize, size: usize): u64 {
  return size === 0 ? 0 : load<u64>(at) & (u64.MAX_VALUE >> <u64>(64 - size * 8));
}

/** Decompresses every frame. Returns the total size, or -1 if that is above `capacity`. */
export function decompressZstd(from: usize, size: usize, start: usize, capacity: usize): i32 {
  const end = from + size;
  const limit = start + capacity;
  let to = start;
  while (from < end) {
    if (end - from < 8) fail(Fault.BadZstd);
    const magic = load<u32>(from);
    if ((magic & ~15) === SKIPPABLE_MAGIC) {
      const skipped = <usize>load<u32>(from, 4);
      if (skipped > end - from - 8) fail(Fault.BadZstd);
      from += 8 + skipped;
      continue;
    }
    const descriptor = <usize>load<u8>(from, 4);
    if (magic !== MAGIC || descriptor & 8) fail(Fault.BadZstd);
    const singleSegment = (descriptor >> 5) & 1;
    from += 6 - singleSegment;
    const dictionaryBytes = ((<usize>1) << (descriptor & 3)) >> 1;
    if (readLittleEndian(from, dictionaryBytes) !== 0) fail(Fault.ZstdDictionary);
    from += dictionaryBytes;
    const sizeBytes = descriptor >> 6 ? (<usize>1) << (descriptor >> 6) : singleSegment;
    const contentSize = readLittleEndian(from, sizeBytes) + (sizeBytes === 2 ? 256 : 0);
    from += sizeBytes;

    const frame = to;
    forgetTree();
    forgetSequences();
    for (let last: usize = 0; !last; ) {
      const header = <usize>load<u32>(from) & 0xffffff;
      const kind = (header >> 1) & 3;
      const length = header >> 3;
      last = header & 1;
      from += 3;
      const after = from + (kind === 1 ? 1 : length);
      if (after > end || kind === 3 || length > MAX_BLOCK) fail(Fault.BadZstd);
      if (kind === 2) {
        to = readSequences(readLiterals(from, after), after, to, limit, frame);
        if (to === 0) return -1;
      } else {
        if (length > limit - to) return -1;
        if (kind === 0) memory.copy(to, from, length);
        else memory.fill(to, load<u8>(from), length);
        to += length;
      }
      from = after;
    }

    if (sizeBytes && contentSize !== <u64>(to - frame)) fail(Fault.BadZstd);
    if (descriptor & 4) {
      if (from + 4 > end || load<u32>(from) !== <u32>xxHash64(frame, to - frame)) fail(Fault.ZstdChecksum);
      from += 4;
    }
  }
  return <i32>(to - start);
}
