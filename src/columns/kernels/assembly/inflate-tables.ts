// The decoding tables of DEFLATE (RFC 1951), indexed by the next bits of the stream.
//
// An entry's low byte is how many bits it takes, with its extra bits; the four above are how many of those are the code.
// Then come its kind and, from bit 16, its value. An entry of 0 stands for bits that are no code.
import { Fault } from "../fault";
import { fail } from "./host";

export const LITERAL: u32 = 1 << 15;
/** A length or a distance, to which the extra bits are added. */
export const BASE: u32 = 1 << 14;
/** To a second table, for the bits behind the root's. In place of a code's length, it has that table's width. */
export const LINK: u32 = 1 << 13;
export const END_OF_BLOCK: u32 = 1 << 12;

export const SYMBOL_ROOT: u32 = 11;
export const DISTANCE_ROOT: u32 = 8;
export const LENGTH_CODE_ROOT: u32 = 7;

// A code is complete, so each second table holds two symbols at least.
export const SYMBOLS = memory.data((2048 + 144 * 16) * 4, 16);
export const DISTANCES = memory.data((256 + 16 * 128) * 4, 16);
/** The code in which a block states its other two. */
export const LENGTH_CODES = memory.data(128 * 4, 16);

/** For each length, first how many codes have it and then the next of them. */
const NEXT_CODES = memory.data(16 * 4, 4);

function meaningOf(table: usize, symbol: u32): u32 {
  if (table === DISTANCES) {
    if (symbol < 4) return BASE | ((symbol + 1) << 16);
    const extra = (symbol >> 1) - 1;
    return symbol < 30 ? BASE | extra | ((((2 + (symbol & 1)) << extra) + 1) << 16) : 0;
  }
  if (symbol < 256) return LITERAL | (symbol << 16);
  if (symbol === 256) return END_OF_BLOCK;
  if (symbol < 265) return BASE | ((symbol - 254) << 16);
  if (symbol >= 285) return symbol === 285 ? BASE | (258 << 16) : 0;
  const extra = (symbol - 261) >> 2;
  return BASE | extra | ((((4 + ((symbol - 261) & 3)) << extra) + 3) << 16);
}

/** Codes are packed from their highest bit, unlike everything else. */
function reversed(code: u32, length: u32): u32 {
  code = ((code & 0x5555) << 1) | ((code >> 1) & 0x5555);
  code = ((code & 0x3333) << 2) | ((code >> 2) & 0x3333);
  code = ((code & 0x0f0f) << 4) | ((code >> 4) & 0x0f0f);
  return (((code & 0xff) << 8) | (code >> 8)) >> (16 - length);
}

/** Finds the first code of each length, and returns the longest length. */
function startCodes(lengths: usize, count: u32): u32 {
  memory.fill(NEXT_CODES, 0, 16 * 4);
  for (let symbol: u32 = 0; symbol < count; symbol++) {
    const at = <usize>load<u8>(lengths + symbol) * 4;
    store<u32>(at, load<u32>(at, NEXT_CODES) + 1, NEXT_CODES);
  }
  let code: u32 = 0;
  let longest: u32 = 0;
  for (let length: u32 = 1; length <= 15; length++) {
    const used = load<u32>(length * 4, NEXT_CODES);
    store<u32>(length * 4, code, NEXT_CODES);
    code = (code + used) << 1;
    if (used > 0) longest = length;
  }
  // Only a code of one symbol, or of none, may leave bits without a meaning.
  if (code > 1 << 16 || (code < 1 << 16 && longest > 1)) fail(Fault.BadDeflate);
  return longest;
}

/** `lengths` has a byte for each of `count` symbols. */
export function buildCode(table: usize, root: u32, lengths: usize, count: u32): void {
  const width = max<u32>(startCodes(lengths, count), root) - root;
  let size: u32 = 1 << root;
  memory.fill(table, 0, size * 4);
  for (let symbol: u32 = 0; symbol < count; symbol++) {
    let length = <u32>load<u8>(lengths + symbol);
    if (length === 0) continue;
    const code = load<u32>(length * 4, NEXT_CODES);
    store<u32>(length * 4, code + 1, NEXT_CODES);
    let index = reversed(code, length);
    let end: u32 = 1 << root;
    if (length > root) {
      const link = table + (index & (end - 1)) * 4;
      if (load<u32>(link) === 0) {
        store<u32>(link, LINK | (size << 16) | (width << 8) | root);
        size += 1 << width;
      }
      const start = load<u32>(link) >> 16;
      index = start + (index >> root);
      end = start + (1 << width);
      length -= root;
    }
    const entry = meaningOf(table, symbol) + length * 0x101;
    for (; index < end; index += 1 << length) store<u32>(table + index * 4, entry);
  }
}
