// The bit streams and FSE tables that Zstandard's literals and sequences share (RFC 8878, section 4.1).
import { Fault } from "../fault";
import { fail, setCursor } from "./host";

/** Probabilities by symbol, as i16; -1 means "less than one". */
export const DISTRIBUTION = memory.data(256 * 2, 2);
const NEXT_STATE = memory.data(256 * 2, 2);
/** The symbol of each state. */
export const SPREAD = memory.data(512);

// A table entry. Masks are stored because a rotate and a mask is the cheapest way to take bits.
export const ENTRY_SHIFT: usize = 4;
export const BASELINE: usize = 0;
export const EXTRA_MASK: usize = 4;
export const EXTRA_BITS: usize = 8;
export const STATE_BITS: usize = 9;
export const STATE_MASK: usize = 10;
export const STATE_BASE: usize = 12;

/** How many bits of a backward stream lie below its end mark. */
export function streamBits(start: usize, size: usize): i32 {
  if (<isize>size <= 0) fail(Fault.BadZstd);
  const last = <u32>load<u8>(start + size - 1);
  if (last === 0) fail(Fault.BadZstd);
  return <i32>(size - 1) * 8 + 31 - <i32>clz<u32>(last);
}

/**
 * The next 56 or more bits of a backward stream, at the top of the word. A damaged stream reads what lies before
 * it, and is then refused because it does not end on bit 0.
 */
export function peek(start: usize, remaining: i32): u64 {
  return load<u64>(start + <usize>(remaining >> 3) - 7) << (<u64>(8 - (remaining & 7)));
}

export function peekBits(start: usize, remaining: i32, count: i32): u32 {
  return <u32>((peek(start, remaining) >> 1) >> <u64>(63 - count));
}

/** Reads a table description into DISTRIBUTION and returns its accuracy log. The cursor is left behind it. */
export function readDistribution(start: usize, end: usize, maxSymbol: i32, maxLog: i32): i32 {
  const log = <i32>(load<u8>(start) & 15) + 5;
  if (log > maxLog) fail(Fault.BadZstd);
  memory.fill(DISTRIBUTION, 0, <usize>(maxSymbol + 1) * 2);
  let bit: usize = 4;
  let remaining = 1 << log;
  let symbol = 0;
  while (remaining > 0) {
    if (symbol > maxSymbol || start + (bit >> 3) >= end) fail(Fault.BadZstd);
    const width = 32 - clz<i32>(remaining + 1);
    const half = 1 << (width - 1);
    const shortValues = half * 2 - 2 - remaining;
    let value = <i32>(load<u32>(start + (bit >> 3)) >> <u32>(bit & 7)) & (half * 2 - 1);
    if ((value & (half - 1)) < shortValues) {
      value &= half - 1;
      bit += width - 1;
    } else {
      if (value >= half) value -= shortValues;
      bit += width;
    }
    store<i16>(DISTRIBUTION + <usize>symbol * 2, <i16>(value - 1));
    symbol++;
    remaining -= abs<i32>(value - 1);
    for (let zeros = value === 1 ? 3 : 0; zeros === 3 && symbol <= maxSymbol; bit += 2) {
      zeros = <i32>(load<u32>(start + (bit >> 3)) >> <u32>(bit & 7)) & 3;
      symbol += zeros;
    }
  }
  const after = start + ((bit + 7) >> 3);
  if (remaining !== 0 || after > end) fail(Fault.BadZstd);
  setCursor(after);
  return log;
}

/** `codes` holds the first twelve bytes of an entry for each symbol, 16 bytes apart. */
export function setEntry(entry: usize, codes: usize, symbol: usize, stateBits: u32, stateBase: u32): void {
  v128.store(entry, v128.load(codes + (symbol << ENTRY_SHIFT)));
  store<u8>(entry, <u8>stateBits, STATE_BITS);
  store<u16>(entry, <u16>(((<u32>1) << stateBits) - 1), STATE_MASK);
  store<u32>(entry, stateBase, STATE_BASE);
}

/** Fills SPREAD from DISTRIBUTION. */
export function spreadSymbols(log: i32, maxSymbol: i32): void {
  const size: usize = 1 << log;
  let high = size;
  for (let symbol: usize = 0; symbol <= <usize>maxSymbol; symbol++) {
    const probability = load<i16>(symbol * 2, DISTRIBUTION);
    if (probability < 0) store<u8>(--high, <u8>symbol, SPREAD);
    store<i16>(symbol * 2, abs<i16>(probability), NEXT_STATE);
  }
  const step = (size >> 1) + (size >> 3) + 3;
  let position: usize = 0;
  for (let symbol: usize = 0; symbol <= <usize>maxSymbol; symbol++) {
    for (let left = <i32>load<i16>(symbol * 2, DISTRIBUTION); left > 0; left--) {
      store<u8>(position, <u8>symbol, SPREAD);
      do position = (position + step) & (size - 1);
      while (position >= high);
    }
  }
}

/** Builds the decoding table of DISTRIBUTION. A state is the address of its entry. */
export function buildTable(table: usize, log: i32, maxSymbol: i32, codes: usize): void {
  const size: usize = 1 << log;
  spreadSymbols(log, maxSymbol);
  for (let state: usize = 0; state < size; state++) {
    const symbol = <usize>load<u8>(state, SPREAD);
    const next = <u32>load<u16>(symbol * 2, NEXT_STATE);
    store<u16>(symbol * 2, <u16>(next + 1), NEXT_STATE);
    const bits = <u32>log - 31 + clz<u32>(next);
    const base = <u32>(table + ((<usize>(next << bits) - size) << ENTRY_SHIFT));
    inline.always(setEntry(table + (state << ENTRY_SHIFT), codes, symbol, bits, base));
  }
}
