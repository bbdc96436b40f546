// Writes the literals section of a Zstandard block (RFC 8878, section 3.1.1.3.1).
import { endStream } from "./zstd-fse";
import { buildCodes, CODES, writeTree } from "./zstd-huffman";

const RAW: u32 = 0;
const RLE: u32 = 1;
const COMPRESSED: u64 = 2;
/** Fewer literals than this cannot pay for a tree. */
const FEWEST_CODED: usize = 48;

/** Four tables, so that a run of one byte does not wait on one counter. The first ends up with the sums. */
const COUNTS = memory.data(4 * 1024, 16);

function countByte(table: usize, byte: u8): void {
  const entry = table + <usize>byte * 4;
  store<u32>(entry, load<u32>(entry, COUNTS) + 1, COUNTS);
}

/** Returns the sum of the squares of the counts. */
function countBytes(from: usize, size: usize): u64 {
  memory.fill(COUNTS, 0, 4 * 1024);
  const end = from + size;
  for (; from + 4 <= end; from += 4) {
    countByte(0, load<u8>(from));
    countByte(1024, load<u8>(from, 1));
    countByte(2048, load<u8>(from, 2));
    countByte(3072, load<u8>(from, 3));
  }
  for (; from < end; from++) countByte(0, load<u8>(from));
  let squares: u64 = 0;
  for (let at = COUNTS; at < COUNTS + 1024; at += 4) {
    const count = load<u32>(at) + load<u32>(at, 1024) + load<u32>(at, 2048) + load<u32>(at, 3072);
    store<u32>(at, count);
    squares += <u64>count * <u64>count;
  }
  return squares;
}

function codeOf(at: usize): u32 {
  return load<u32>(<usize>load<u8>(at) * 4, CODES);
}

/** The last literal goes first. A shift uses only the low bits of its count, so an entry stands for its length. */
function writeStream(from: usize, end: usize, to: usize): usize {
  let pending: u64 = 0;
  let filled: u32 = 0;
  for (; end >= from + 4; end -= 4) {
    const first = codeOf(end - 1);
    const second = codeOf(end - 2);
    const third = codeOf(end - 3);
    const fourth = codeOf(end - 4);
    const low = (first >> 8) | ((second >> 8) << first);
    const high = (third >> 8) | ((fourth >> 8) << third);
    pending |= (<u64>low | ((<u64>high) << (first + second))) << filled;
    filled += (first + second + third + fourth) & 255;
    store<u64>(to, pending);
    to += <usize>(filled >> 3);
    pending >>= filled & 56;
    filled &= 7;
  }
  while (end > from) {
    const entry = codeOf(--end);
    pending |= (<u64>(entry >> 8)) << filled;
    filled += entry & 255;
  }
  return endStream(to, pending, filled);
}

/** Returns the end, or 0 if coding would save too little to be worth decoding. */
function writeCoded(from: usize, size: usize, start: usize): usize {
  const format: usize = size < 256 ? 0 : size < 1024 ? 1 : size < 16384 ? 2 : 3;
  const body = start + max<usize>(3, format + 2);
  const streamBytes = <usize>buildCodes(COUNTS) / 8;
  let to = writeTree(body);
  if (!to || to - start + streamBytes + 10 + size / 64 >= size) return 0;
  if (format === 0) to = writeStream(from, from + size, to);
  else {
    const jumps = to;
    const quarter = (size + 3) / 4;
    to += 6;
    for (let stream: usize = 0; stream < 3; stream++) {
      const end = writeStream(from + stream * quarter, from + (stream + 1) * quarter, to);
      store<u16>(jumps + stream * 2, <u16>(end - to));
      to = end;
    }
    to = writeStream(from + 3 * quarter, from + size, to);
  }
  const sizeBits = <u64>(body - start) * 4 - 2;
  const header = COMPRESSED | ((<u64>format) << 2) | ((<u64>size | ((<u64>(to - body)) << sizeBits)) << 4);
  for (let at = start; at < body; at++) store<u8>(at, <u8>(header >> (<u64>(at - start) * 8)));
  return to;
}

function writeUncoded(kind: u32, from: usize, size: usize, to: usize): usize {
  const headerBytes: usize = size < 32 ? 1 : size < 4096 ? 2 : 3;
  store<u32>(to, kind | (size < 32 ? (<u32>size) << 3 : ((<u32>size) << 4) | (size < 4096 ? 4 : 12)));
  const stored: usize = kind === RLE ? 1 : size;
  memory.copy(to + headerBytes, from, stored);
  return to + headerBytes + stored;
}

/** Returns the end. */
export function writeLiterals(from: usize, size: usize, to: usize): usize {
  if (size < FEWEST_CODED) return writeUncoded(RAW, from, size, to);
  const squares = countBytes(from, size);
  const whole = <u64>size * <u64>size;
  if (squares === whole) return writeUncoded(RLE, from, size, to);
  // Bytes that are as good as evenly spread, as packed indexes often are, need no tree to show it.
  const end: usize = squares * 224 < whole ? 0 : writeCoded(from, size, to);
  return end ? end : writeUncoded(RAW, from, size, to);
}
