// The literals section of a Zstandard block (RFC 8878, sections 3.1.1.3.1 and 4.2).
import { Fault } from "../fault";
import { cursor, fail } from "./host";
import {
  BASELINE,
  buildTable,
  ENTRY_SHIFT,
  peek,
  peekBits,
  readDistribution,
  STATE_BASE,
  STATE_BITS,
  streamBits,
} from "./zstd-entropy";

export const MAX_BLOCK: usize = 128 * 1024;
export const MAX_BITS = 11;

const BUFFER = memory.data(128 * 1024 + 64, 16);
/** By the next eleven bits: the symbol in the high byte, its length in the low one. */
const HUFFMAN = memory.data(2048 * 2 + 16, 16);
const WEIGHTS = memory.data(256 + 16);
const RANK_STARTS = memory.data(16 * 4, 4);
const WEIGHT_TABLE = memory.data(64 * 16, 16);
const WEIGHT_CODES = memory.data(12 * 16, 16);

for (let weight: usize = 0; weight <= <usize>MAX_BITS; weight++) {
  store<u32>(WEIGHT_CODES + (weight << ENTRY_SHIFT), <u32>weight, BASELINE);
}

export let literalsStart: usize = 0;
export let literalsEnd: usize = 0;
let hasTree = false;

export function forgetTree(): void {
  hasTree = false;
}

/** Two interleaved states decode weights until the stream runs out. Returns how many. */
function readCompressedWeights(from: usize, end: usize): usize {
  const log = readDistribution(from, end, MAX_BITS, 6);
  const start = cursor();
  buildTable(WEIGHT_TABLE, log, MAX_BITS, WEIGHT_CODES);
  let remaining = streamBits(start, end - start);
  let state = WEIGHT_TABLE + ((<usize>peekBits(start, remaining, log)) << ENTRY_SHIFT);
  let other = WEIGHT_TABLE + ((<usize>peekBits(start, remaining - log, log)) << ENTRY_SHIFT);
  remaining -= log * 2;
  if (remaining < 0) fail(Fault.BadZstd);
  let count: usize = 0;
  while (remaining >= 0) {
    if (count > 253) fail(Fault.BadZstd);
    store<u8>(count++, load<u8>(state, BASELINE), WEIGHTS);
    const bits = <i32>load<u8>(state, STATE_BITS);
    const next = <usize>load<u32>(state, STATE_BASE) + ((<usize>peekBits(start, remaining, bits)) << ENTRY_SHIFT);
    remaining -= bits;
    state = other;
    other = next;
  }
  store<u8>(count++, load<u8>(state, BASELINE), WEIGHTS);
  return count;
}

function buildHuffman(listed: usize): void {
  let total: u32 = 0;
  for (let symbol: usize = 0; symbol < listed; symbol++) total += (1 << (<u32>load<u8>(symbol, WEIGHTS))) >> 1;
  const bits: u32 = 32 - clz<u32>(total);
  const rest: u32 = (1 << bits) - total;
  if (total === 0 || bits > <u32>MAX_BITS || popcnt<u32>(rest) !== 1) fail(Fault.BadZstd);
  store<u8>(listed, <u8>(ctz<u32>(rest) + 1), WEIGHTS);

  // Each weight's codes are adjacent, the longest first. Sizes are in bytes of the eleven-bit table.
  const scale = <u32>MAX_BITS - bits;
  memory.fill(RANK_STARTS, 0, 64);
  for (let symbol: usize = 0; symbol <= listed; symbol++) {
    const weight = <u32>load<u8>(symbol, WEIGHTS);
    const slot = RANK_STARTS + <usize>(weight + 1) * 4;
    if (weight) store<u32>(slot, load<u32>(slot) + (1 << (weight + scale)));
  }
  for (let slot = RANK_STARTS + 4; slot < RANK_STARTS + 64; slot += 4) {
    store<u32>(slot, load<u32>(slot) + load<u32>(slot - 4));
  }
  for (let symbol: usize = 0; symbol <= listed; symbol++) {
    const weight = <u32>load<u8>(symbol, WEIGHTS);
    if (weight === 0) continue;
    const entry = <u16>(((<u32>symbol) << 8) | (bits + 1 - weight));
    let at = <usize>load<u32>(<usize>weight * 4, RANK_STARTS);
    const end = at + <usize>(1 << (weight + scale));
    store<u32>(<usize>weight * 4, <u32>end, RANK_STARTS);
    for (; at + 16 <= end; at += 16) v128.store(at, i16x8.splat(entry), HUFFMAN);
    for (; at < end; at += 2) store<u16>(at, entry, HUFFMAN);
  }
  hasTree = true;
}

/** Returns the address behind the tree description. */
function readTree(from: usize, end: usize): usize {
  const header = <usize>load<u8>(from++);
  const direct = header >= 128;
  const after = from + (direct ? (header - 126) >> 1 : header);
  if (after > end) fail(Fault.BadZstd);
  for (let symbol: usize = 0; direct && symbol < header - 127; symbol++) {
    const pair = load<u8>(from + (symbol >> 1));
    store<u8>(symbol, symbol & 1 ? pair & 15 : pair >> 4, WEIGHTS);
  }
  buildHuffman(direct ? header - 127 : readCompressedWeights(from, after));
  return after;
}

/** Writes one symbol and returns the window without it. A shift uses only the low six bits of its count. */
function decodeSymbol(window: u64, to: usize): u64 {
  const entry = <u64>load<u16>((<usize>(window >> 53)) << 1, HUFFMAN);
  store<u8>(to, <u8>(entry >> 8));
  return window << entry;
}

function decodeStream(start: usize, remaining: i32, to: usize, end: usize): void {
  while (to < end && remaining > 0) {
    remaining -= <i32>ctz<u64>(decodeSymbol(peek(start, remaining) | 1, to++));
  }
  if (remaining !== 0 || to !== end) fail(Fault.BadZstd);
}

function decodeFourStreams(from: usize, end: usize, count: usize): void {
  const start = from + 6;
  const second = <usize>load<u16>(from);
  const third = second + <usize>load<u16>(from, 2);
  const fourth = third + <usize>load<u16>(from, 4);
  const share = (count + 3) >> 2;
  if (start + fourth >= end || share * 3 > count) fail(Fault.BadZstd);
  // All four positions count from `start`, which saves registers.
  let a = streamBits(start, second);
  let b = streamBits(start + second, third - second) + <i32>second * 8;
  let c = streamBits(start + third, fourth - third) + <i32>third * 8;
  let d = streamBits(start + fourth, end - start - fourth) + <i32>fourth * 8;
  let to = BUFFER;
  for (const last = BUFFER + count - share * 3; to + 5 <= last; ) {
    // The low 1 is a marker: how far it has moved is how many bits were used.
    let first = peek(start, a) | 1;
    let next = peek(start, b) | 1;
    let later = peek(start, c) | 1;
    let final = peek(start, d) | 1;
    for (const stop = to + 5; to !== stop; to++) {
      first = inline.always(decodeSymbol(first, to));
      next = inline.always(decodeSymbol(next, to + share));
      later = inline.always(decodeSymbol(later, to + share * 2));
      final = inline.always(decodeSymbol(final, to + share * 3));
    }
    a -= <i32>ctz<u64>(first);
    b -= <i32>ctz<u64>(next);
    c -= <i32>ctz<u64>(later);
    d -= <i32>ctz<u64>(final);
  }
  decodeStream(start, a, to, BUFFER + share);
  decodeStream(start + second, b - <i32>second * 8, to + share, BUFFER + share * 2);
  decodeStream(start + third, c - <i32>third * 8, to + share * 2, BUFFER + share * 3);
  decodeStream(start + fourth, d - <i32>fourth * 8, to + share * 3, BUFFER + count);
}

/** Sets `literalsStart` and `literalsEnd`, and returns the address of the sequences section. */
export function readLiterals(from: usize, end: usize): usize {
  const header = load<u64>(from);
  const kind = <u32>header & 3;
  const format = (<u32>header >> 2) & 3;
  let count: usize;
  let size: usize;
  if (kind < 2) {
    count = <usize>(format & 1 ? (header >> 4) & (format === 1 ? 0xfff : 0xfffff) : (header >> 3) & 31);
    size = kind === 0 ? count : 1;
    from += format & 1 ? 2 + (format >> 1) : 1;
  } else {
    const width = <u64>(format < 2 ? 10 : 6 + format * 4);
    count = <usize>((header >> 4) & ((1 << width) - 1));
    size = <usize>((header >> (4 + width)) & ((1 << width) - 1));
    from += format < 2 ? 3 : format + 2;
  }
  const after = from + size;
  if (count > MAX_BLOCK || after > end) fail(Fault.BadZstd);
  literalsStart = kind === 0 ? from : BUFFER;
  literalsEnd = literalsStart + count;
  if (kind === 1) memory.fill(BUFFER, load<u8>(from), count);
  if (kind < 2) return after;

  if (kind === 2) from = readTree(from, after);
  if (!hasTree) fail(Fault.BadZstd);
  if (format === 0) decodeStream(from, streamBits(from, after - from), BUFFER, BUFFER + count);
  else decodeFourStreams(from, after, count);
  return after;
}
