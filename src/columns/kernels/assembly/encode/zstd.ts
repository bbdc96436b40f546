// Writes a Zstandard frame (RFC 8878, section 3.1). By default, matches are found greedily, with one probe of one hash table.

import { wildCopy } from "../copy";
import { MAGIC } from "../zstd";
import { MAX_BLOCK } from "../zstd-literals";
import { hashPrefix, matchLength } from "./match";
import { writeLiterals } from "./zstd-literals";
import { lastDistance, searchBytes, searchSequences, startSearch } from "./zstd-search";
import { SEQUENCE_BYTES, SEQUENCES, writeSequences } from "./zstd-sequences";

const WINDOW_LOG: usize = 22;
const WINDOW: usize = 1 << WINDOW_LOG;
const RAW: usize = 0;
const COMPRESSED: usize = 2;
/** Shorter matches seldom pay for their offset. */
const HASHED_BYTES: u64 = 6;
const MOST_LOG: u64 = 15;

const POSITIONS = memory.data(4 << (<i32>MOST_LOG), 16);
const LITERALS = memory.data(128 * 1024 + 64, 16);

/** The distance of the last match that the decoder will have seen. */
let repeat: usize = 0;

/** Fills SEQUENCES for a block, and returns their end. */
function findSequences(frame: usize, start: usize, end: usize, log: u64): usize {
  let sequence = SEQUENCES;
  let anchor = start;
  let distance = repeat;
  for (let at = max<usize>(start, frame + 1); at + 8 <= end; ) {
    const word = load<u64>(at);
    const slot = hashPrefix(word, HASHED_BYTES, log) * 4;
    let earlier = frame + <usize>load<u32>(slot, POSITIONS);
    store<u32>(slot, <u32>(at - frame), POSITIONS);
    let offset: usize = 1;
    let length: usize;
    if (load<u32>(at + 1 - distance) === <u32>(word >> 8)) {
      at++;
      length = inline.always(matchLength(at, at - distance, end));
    } else if (load<u32>(earlier) === <u32>word && at - earlier < WINDOW) {
      length = inline.always(matchLength(at, earlier, end));
      while (at > anchor && earlier > frame && load<u8>(at - 1) === load<u8>(earlier - 1)) {
        at--;
        earlier--;
        length++;
      }
      distance = at - earlier;
      offset = distance + 3;
    } else {
      // The longer nothing has matched, the larger the steps.
      at += 1 + ((at - anchor) >> 7);
      continue;
    }
    store<u32>(sequence, <u32>(at - anchor));
    store<u32>(sequence, <u32>length, 4);
    store<u32>(sequence, <u32>offset, 8);
    sequence += SEQUENCE_BYTES;
    anchor = at += length;
    if (at + 8 <= end)
      store<u32>(hashPrefix(load<u64>(at - 2), HASHED_BYTES, log) * 4, <u32>(at - 2 - frame), POSITIONS);
  }
  repeat = distance;
  return sequence;
}

/** Copies what the sequences leave of a block to LITERALS, and returns its size. */
function gatherLiterals(from: usize, end: usize, sequencesEnd: usize): usize {
  let to = LITERALS;
  for (let sequence = SEQUENCES; sequence < sequencesEnd; sequence += SEQUENCE_BYTES) {
    const length = <usize>load<u32>(sequence);
    inline.always(wildCopy(to, from, length));
    to += length;
    from += length + <usize>load<u32>(sequence, 4);
  }
  memory.copy(to, from, end - from);
  return to + end - from - LITERALS;
}

function writeFrameHeader(size: usize, to: usize): usize {
  store<u32>(to, MAGIC);
  // A frame that fits the window is a single segment, and need not state one.
  const sizeBytes: usize = size < 256 ? 1 : size < 65536 + 256 ? 2 : 4;
  store<u8>(to, <u8>(((sizeBytes >> 1) << 6) | ((<usize>(size <= WINDOW)) << 5)), 4);
  to += 5;
  if (size > WINDOW) store<u8>(to++, <u8>((WINDOW_LOG - 10) << 3));
  store<u32>(to, <u32>(sizeBytes === 2 ? size - 256 : size));
  return to + sizeBytes;
}

/** The room that `compressZstd` needs for its tables, at a level that searches. */
export function zstdSearchBytes(size: usize): usize {
  return searchBytes(size, WINDOW);
}

/**
 * Returns the size. A block is tried before it is stored raw, so there must be room for twice the input and 1 KiB. With
 * `tables` it searches for matches, the harder the higher the `level`, which is then at least 4.
 */
export function compressZstd(frame: usize, size: usize, start: usize, tables: usize, level: i32): usize {
  if (tables) startSearch(tables, size, WINDOW, level);
  const log = min<u64>(MOST_LOG, <u64>(32 - clz<u32>(<u32>size | 1)));
  memory.fill(POSITIONS, 0, (<usize>4) << (<usize>log));
  repeat = 1;
  let to = writeFrameHeader(size, start);
  let from = frame;
  do {
    const length = min<usize>(MAX_BLOCK, frame + size - from);
    const end = from + length;
    const repeatBefore = repeat;
    const sequencesEnd = tables ? searchSequences(frame, from, end, repeat) : findSequences(frame, from, end, log);
    if (tables) repeat = lastDistance;
    const body = to + 3;
    const literalsEnd = writeLiterals(LITERALS, gatherLiterals(from, end, sequencesEnd), body);
    const stored = min<usize>(writeSequences(sequencesEnd, literalsEnd) - body, length);
    if (stored === length) {
      repeat = repeatBefore;
      memory.copy(body, from, length);
    }
    const header = (stored << 3) | ((stored === length ? RAW : COMPRESSED) << 1) | <usize>(end === frame + size);
    store<u16>(to, <u16>header);
    store<u8>(to, <u8>(header >> 16), 2);
    to = body + stored;
    from = end;
  } while (from < frame + size);
  return to - start;
}
