// ORC's run length encodings. Each kernel decodes whole runs that start before `stop`, until it has `wanted` values,
// and leaves the cursor behind the last. So it may write up to one run too many. No run may pass `end`.
import { Fault } from "../../fault";
import { cursor, fail, readVarint, setCursor } from "../host";

const WIDE = memory.data<u8>([26, 28, 30, 32, 40, 48, 56, 64]);
/** A byte times this has each of its bits, the highest first, at the top of a byte. */
const SPREAD: u64 = ((<u64>0x80402010) << 32) | 0x08040201;
const PATCHES = memory.data(32 * 8, 8);

function widthOf(code: u32): u32 {
  return code < 24 ? code + 1 : <u32>load<u8>(WIDE + <usize>(code - 24));
}

function unzigzag(value: u64): u64 {
  return (value >> 1) ^ (0 - (value & 1));
}

function bigEndianAt(at: usize): u64 {
  return bswap<u64>(load<u64>(at));
}

function varintAt(at: usize, end: usize, signed: bool): u64 {
  const value = readVarint(at, end);
  if (cursor() > end) fail(Fault.Truncated);
  return signed ? unzigzag(value) : value;
}

/** Numbers of `width` bits, the most significant first. Returns where they end. */
function unpack(from: usize, end: usize, width: u32, count: usize, to: usize, signed: bool): usize {
  const next = from + ((count * <usize>width + 7) >> 3);
  if (next > end) fail(Fault.Truncated);
  const spare = <u64>(64 - width);
  const sign = <u64>signed;
  const last = to + count * 8;
  if ((width & 3) === 0) {
    // Two such numbers fill whole bytes. Each lane takes the eight bytes from its number's first, in reverse.
    const firstBytes = i64x2.replace_lane(i8x16.splat(<i8>(width >> 3)), 0, 0);
    const order = i8x16.add(i64x2.splat(0x0001020304050607), firstBytes);
    const startsMidByte = i64x2(0, (width & 4) === 0 ? 0 : -1);
    const signs = i64x2.splat(sign);
    for (; to + 16 <= last; to += 16, from += <usize>(width >> 2)) {
      const words = i8x16.swizzle(v128.load(from), order);
      const values = i64x2.shr_u(v128.bitselect(i64x2.shl(words, 4), words, startsMidByte), <i32>spare);
      v128.store(to, v128.xor(i64x2.shr_u(values, <i32>sign), i64x2.neg(v128.and(values, signs))));
    }
  }
  // Widths above 32 are whole bytes, so one load always holds a number.
  for (let bit: usize = 0; to < last; to += 8, bit += <usize>width) {
    const value = (bigEndianAt(from + (bit >> 3)) << (<u64>(bit & 7))) >> spare;
    store<u64>(to, (value >> sign) ^ (0 - (value & sign)));
  }
  return next;
}

function fillSteps(to: usize, count: usize, value: u64, step: u64): void {
  for (const end = to + count * 8; to < end; to += 8, value += step) store<u64>(to, value);
}

function readPatchedBase(from: usize, end: usize, width: u32, count: usize, to: usize): usize {
  const header = <u32>bswap<u16>(load<u16>(from));
  const baseBits = <u64>((header >> 13) + 1) * 8;
  const patchWidth = widthOf((header >> 8) & 31);
  const patches = <usize>(header & 31);
  let entryWidth = patchWidth + ((header >> 5) & 7) + 1;
  if (entryWidth > 64) fail(Fault.BadRun);
  if (entryWidth > 24) entryWidth = entryWidth > 32 ? (entryWidth + 7) & ~7 : (entryWidth + 1) & ~1;
  const word = bigEndianAt(from + 2);
  const size = (word & (u64.MAX_VALUE >> 1)) >> (64 - baseBits);
  const base = <i64>word < 0 ? 0 - size : size;
  from = unpack(from + 2 + <usize>(baseBits >> 3), end, width, count, to, false);
  from = unpack(from, end, entryWidth, patches, PATCHES, false);
  for (let patch: usize = 0, index: u64 = 0; patch < patches; patch++) {
    const entry = load<u64>(PATCHES + patch * 8);
    index += entry >> <u64>patchWidth;
    if (index >= <u64>count) fail(Fault.BadRun);
    const high = entry & (((<u64>1) << (<u64>patchWidth)) - 1);
    store<u64>(to + <usize>index * 8, load<u64>(to + <usize>index * 8) | (high << (<u64>width)));
  }
  for (const last = to + count * 8; to < last; to += 8) store<u64>(to, load<u64>(to) + base);
  return from;
}

function readDelta(from: usize, end: usize, code: u32, count: usize, to: usize, signed: bool): usize {
  let value = varintAt(from, end, signed);
  const step = varintAt(cursor(), end, true);
  if (code === 0) {
    fillSteps(to, count, value, step);
    return cursor();
  }
  if (count < 2) fail(Fault.BadRun);
  fillSteps(to, 2, value, step);
  const next = unpack(cursor(), end, widthOf(code), count - 2, to + 16, false);
  const sign = <u64>(<i64>step >> 63);
  value += step;
  for (let at = to + 16, last = to + count * 8; at < last; at += 8) {
    value += (load<u64>(at) ^ sign) - sign;
    store<u64>(at, value);
  }
  return next;
}

/** Returns how many values it wrote. */
function readRunV2(from: usize, end: usize, to: usize, signed: bool): usize {
  const header = <u32>bswap<u16>(load<u16>(from));
  const kind = header >> 14;
  const code = (header >> 9) & 31;
  let count = <usize>(header & 511) + 1;
  if (kind === 0) {
    const bytes = ((header >> 11) & 7) + 1;
    const value = bigEndianAt(from + 1) >> <u64>(64 - bytes * 8);
    count = <usize>((header >> 8) & 7) + 3;
    fillSteps(to, count, signed ? unzigzag(value) : value, 0);
    from += 1 + <usize>bytes;
  } else if (kind === 1) from = unpack(from + 2, end, widthOf(code), count, to, signed);
  else if (kind === 2) from = readPatchedBase(from + 2, end, widthOf(code), count, to);
  else from = readDelta(from + 2, end, code, count, to, signed);
  if (from > end) fail(Fault.Truncated);
  setCursor(from);
  return count;
}

function readRunV1(from: usize, end: usize, to: usize, signed: bool): usize {
  const header = <i32>load<i8>(from);
  if (header >= 0) {
    fillSteps(to, <usize>header + 3, varintAt(from + 2, end, signed), <u64>(<i64>load<i8>(from + 1)));
    return <usize>header + 3;
  }
  setCursor(from + 1);
  for (let index = 0; index < -header; index++) store<u64>(to + <usize>index * 8, varintAt(cursor(), end, signed));
  return <usize>-header;
}

/** Into 64-bit numbers. */
export function readIntegerRuns(
  from: usize,
  stop: usize,
  end: usize,
  to: usize,
  wanted: usize,
  isV2: bool,
  signed: bool,
): usize {
  let count: usize = 0;
  for (setCursor(from); count < wanted && cursor() < stop; ) {
    const at = to + count * 8;
    count += isV2 ? readRunV2(cursor(), end, at, signed) : readRunV1(cursor(), end, at, signed);
  }
  return count;
}

export function readByteRuns(from: usize, stop: usize, end: usize, to: usize, wanted: usize): usize {
  let count: usize = 0;
  while (count < wanted && from < stop) {
    const header = <i32>load<i8>(from++);
    const length = <usize>(header < 0 ? -header : header + 3);
    const next = from + (header < 0 ? length : 1);
    if (next > end) fail(Fault.Truncated);
    if (header < 0) memory.copy(to + count, from, length);
    else memory.fill(to + count, load<u8>(from), length);
    from = next;
    count += length;
  }
  setCursor(from);
  return count;
}

/** Into a byte for each bit. */
export function readBooleanRuns(from: usize, stop: usize, end: usize, to: usize, wanted: usize): usize {
  const bytes = readByteRuns(from, stop, end, to, (wanted + 7) >> 3);
  // Backwards, so that no byte is overwritten before it is spread.
  for (let index = bytes; index > 0; index--) {
    const spread = <u64>load<u8>(to + index - 1) * SPREAD;
    store<u64>(to + (index - 1) * 8, (spread >> 7) & (u64.MAX_VALUE / 255));
  }
  return bytes * 8;
}
