// DEFLATE (RFC 1951).
import { Fault } from "../fault";
import { copyMatch } from "./copy";
import { fail, setCursor } from "./host";
import {
  BASE,
  buildCode,
  DISTANCE_ROOT,
  DISTANCES,
  END_OF_BLOCK,
  LENGTH_CODE_ROOT,
  LENGTH_CODES,
  LINK,
  LITERAL,
  SYMBOL_ROOT,
  SYMBOLS,
} from "./inflate-tables";

const LENGTH_CODE_ORDER = memory.data<u8>([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15]);
const LENGTHS = memory.data(288 + 32);

let input: usize = 0;
let inputEnd: usize = 0;
/** How many bits of the byte at `input` are used. */
let usedBits: u32 = 0;
let hasFixedCodes = false;

function peekBits(): u32 {
  if (input >= inputEnd) fail(Fault.BadDeflate);
  return load<u32>(input) >> usedBits;
}

function readBits(count: u32): u32 {
  const value = peekBits() & ((1 << count) - 1);
  input += (usedBits + count) >> 3;
  usedBits = (usedBits + count) & 7;
  return value;
}

function alignToByte(): void {
  if (usedBits > 0) input++;
  usedBits = 0;
  if (input > inputEnd) fail(Fault.BadDeflate);
}

function useFixedCodes(): void {
  if (hasFixedCodes) return;
  memory.fill(LENGTHS, 8, 288);
  memory.fill(LENGTHS + 144, 9, 112);
  memory.fill(LENGTHS + 256, 7, 24);
  memory.fill(LENGTHS + 288, 5, 32);
  buildCode(SYMBOLS, SYMBOL_ROOT, LENGTHS, 288);
  buildCode(DISTANCES, DISTANCE_ROOT, LENGTHS + 288, 32);
  hasFixedCodes = true;
}

function readDynamicCodes(): void {
  hasFixedCodes = false;
  const symbols = readBits(5) + 257;
  const distances = readBits(5) + 1;
  const stated = readBits(4) + 4;
  if (symbols > 286 || distances > 30) fail(Fault.BadDeflate);
  for (let at: u32 = 0; at < 19; at++)
    store<u8>(<usize>load<u8>(at, LENGTH_CODE_ORDER), at < stated ? readBits(3) : 0, LENGTHS);
  buildCode(LENGTH_CODES, LENGTH_CODE_ROOT, LENGTHS, 19);

  for (let at: u32 = 0; at < symbols + distances; ) {
    const entry = load<u32>((peekBits() & ((1 << LENGTH_CODE_ROOT) - 1)) * 4, LENGTH_CODES);
    const symbol = entry >> 16;
    if (entry === 0 || (symbol === 16 && at === 0)) fail(Fault.BadDeflate);
    readBits(entry & 255);
    if (symbol < 16) {
      store<u8>(at++, symbol, LENGTHS);
      continue;
    }
    const run = symbol === 16 ? readBits(2) + 3 : symbol === 17 ? readBits(3) + 3 : readBits(7) + 11;
    if (at + run > symbols + distances) fail(Fault.BadDeflate);
    memory.fill(LENGTHS + at, symbol === 16 ? load<u8>(at - 1, LENGTHS) : 0, run);
    at += run;
  }
  buildCode(SYMBOLS, SYMBOL_ROOT, LENGTHS, symbols);
  buildCode(DISTANCES, DISTANCE_ROOT, LENGTHS + symbols, distances);
}

function symbolAt(bits: u64): u32 {
  return load<u32>((<u32>bits & ((1 << SYMBOL_ROOT) - 1)) * 4, SYMBOLS);
}

/** The index that a link leads to, given the bits behind the root's. */
function follow(link: u32, bits: u64): u32 {
  return (link >> 16) + (<u32>bits & ((1 << ((link >> 8) & 15)) - 1));
}

function baseWithExtra(entry: u32, bits: u64): usize {
  return (entry >> 16) + ((<u32>bits & ((1 << entry) - 1)) >> ((entry >> 8) & 15));
}

/**
 * Decodes one block, and returns where its output ends, which is above `limit` if it does not fit.
 *
 * Only the low six bits of `count` are meant, so a whole entry can be subtracted from it, just as a shift takes only
 * an entry's low bits. A refill leaves 56 bits at least, and a match takes 48 at most.
 */
function inflateBlock(to: usize, start: usize, limit: usize): usize {
  const stop = inputEnd + 8;
  let bits = load<u64>(input) >> usedBits;
  let count = 56 - usedBits;
  let from = input + 7;
  let entry = inline.always(symbolAt(bits));
  while (to <= limit) {
    if (from > stop) fail(Fault.BadDeflate);
    bits |= load<u64>(from) << count;
    from += (~count >> 3) & 7;
    count |= 56;
    if (entry & LITERAL) {
      store<u8>(to++, entry >> 16);
      bits >>= entry;
      count -= entry;
      entry = inline.always(symbolAt(bits));
      if (!(entry & LITERAL)) continue;
      store<u8>(to++, entry >> 16);
      bits >>= entry;
      count -= entry;
      entry = inline.always(symbolAt(bits));
      continue;
    }
    if (!(entry & BASE)) {
      if (entry & END_OF_BLOCK) {
        const unused = (count - entry) & 63;
        input = from - ((unused + 7) >> 3);
        usedBits = (0 - unused) & 7;
        return to;
      }
      if (!(entry & LINK)) fail(Fault.BadDeflate);
      bits >>= SYMBOL_ROOT;
      count -= SYMBOL_ROOT;
      entry = load<u32>(follow(entry, bits) * 4, SYMBOLS);
      continue;
    }
    const length = inline.always(baseWithExtra(entry, bits));
    bits >>= entry;
    count -= entry;
    entry = load<u32>((<u32>bits & ((1 << DISTANCE_ROOT) - 1)) * 4, DISTANCES);
    if (!(entry & BASE)) {
      if (!(entry & LINK)) fail(Fault.BadDeflate);
      bits >>= DISTANCE_ROOT;
      count -= DISTANCE_ROOT;
      entry = load<u32>(follow(entry, bits) * 4, DISTANCES);
      if (!(entry & BASE)) fail(Fault.BadDeflate);
    }
    const distance = inline.always(baseWithExtra(entry, bits));
    bits >>= entry;
    count -= entry;
    // A refill loads all 64 bits, though it counts fewer. So the next symbol can be looked up while this one is copied.
    entry = inline.always(symbolAt(bits));
    if (distance > to - start) fail(Fault.BadDeflate);
    if (length > limit - to) return limit + 1;
    inline.always(copyMatch(to, distance, length));
    to += length;
  }
  return to;
}

function copyStoredBlock(to: usize, limit: usize): usize {
  alignToByte();
  const length = <usize>readBits(16);
  if ((length ^ readBits(16)) !== 0xffff || input + length > inputEnd) fail(Fault.BadDeflate);
  if (length > limit - to) return limit + 1;
  memory.copy(to, input, length);
  input += length;
  return to + length;
}

/** Decompresses one stream, and leaves the cursor behind it. Returns its size, or -1 if that is above `capacity`. */
export function inflate(from: usize, size: usize, start: usize, capacity: usize): i32 {
  input = from;
  inputEnd = from + size;
  usedBits = 0;
  const limit = start + capacity;
  let to = start;
  for (let isLast = false; !isLast; ) {
    isLast = readBits(1) === 1;
    const kind = readBits(2);
    if (kind === 3) fail(Fault.BadDeflate);
    if (kind === 1) useFixedCodes();
    if (kind === 2) readDynamicCodes();
    to = kind === 0 ? copyStoredBlock(to, limit) : inflateBlock(to, start, limit);
    if (to > limit) return -1;
  }
  alignToByte();
  setCursor(input);
  return <i32>(to - start);
}
