// Finite state entropy coding (RFC 8878, section 4.1), of sequences and of Huffman weights.
import { DISTRIBUTION, SPREAD, spreadSymbols } from "../zstd-entropy";

// A coder is two words for each of 64 symbols, and then the states of each symbol in turn. A state is its index in the
// decoder's table plus that table's size.
const BITS_BIAS: usize = 0;
const STATES_BIAS: usize = 4;
const STATES: usize = 64 * 8;
export const CODER_BYTES: i32 = 64 * 8 + 512 * 2;

const NEXT_STATES = memory.data(64 * 4, 4);

function probabilityOf(symbol: usize): i32 {
  return <i32>load<i16>(symbol * 2, DISTRIBUTION);
}

/** Scales `total` counts to 2^`log` in DISTRIBUTION, where each symbol that occurs keeps at least 1. */
export function normalize(counts: usize, maxSymbol: usize, total: u32, log: i32): void {
  let spare = 1 << log;
  for (let symbol: usize = 0; symbol <= maxSymbol; symbol++) {
    const count = load<u32>(counts + symbol * 4);
    const probability = max<u32>(((count << log) + total / 2) / total, <u32>(count > 0));
    store<i16>(symbol * 2, <i16>probability, DISTRIBUTION);
    spare -= probability;
  }
  while (spare !== 0) {
    let likeliest: usize = 0;
    for (let symbol: usize = 1; symbol <= maxSymbol; symbol++) {
      if (probabilityOf(symbol) > probabilityOf(likeliest)) likeliest = symbol;
    }
    const change = max<i32>(spare, -1 - (probabilityOf(likeliest) >> 3));
    store<i16>(likeliest * 2, <i16>(probabilityOf(likeliest) + change), DISTRIBUTION);
    spare -= change;
  }
}

/** Describes DISTRIBUTION, and returns the end. */
export function writeDistribution(to: usize, log: i32): usize {
  let pending = <u64>(log - 5);
  let filled = 4;
  for (let symbol: usize = 0, remaining = 1 << log; remaining > 0; ) {
    const probability = probabilityOf(symbol++);
    const width = 32 - clz<i32>(remaining + 1);
    const half = 1 << (width - 1);
    const shortValues = half * 2 - 2 - remaining;
    const value = probability + 1;
    pending |= (<u64>(value >= half ? value + shortValues : value)) << filled;
    filled += width - <i32>(value < shortValues);
    remaining -= probability;
    for (let zeros = probability === 0 ? 3 : 0; zeros === 3; filled += 2) {
      for (zeros = 0; zeros < 3 && probabilityOf(symbol) === 0; symbol++) zeros++;
      pending |= (<u64>zeros) << filled;
    }
    store<u64>(to, pending);
    to += <usize>(filled >> 3);
    pending >>= filled & 56;
    filled &= 7;
  }
  return to + <usize>(filled > 0);
}

/** Builds the coder of DISTRIBUTION. */
export function buildCoder(coder: usize, log: i32, maxSymbol: usize): void {
  spreadSymbols(log, <i32>maxSymbol);
  for (let symbol: usize = 0, first = 0; symbol <= maxSymbol; symbol++) {
    const probability = abs<i32>(probabilityOf(symbol));
    const mostBits = log - (probability > 1 ? 31 - clz<i32>(probability - 1) : 0);
    store<i32>(coder + symbol * 8, (mostBits << 16) - (probability << mostBits), BITS_BIAS);
    store<u32>(coder + symbol * 8, <u32>(coder + STATES) + (first - probability) * 2, STATES_BIAS);
    store<u32>(symbol * 4, <u32>(coder + STATES) + first * 2, NEXT_STATES);
    first += probability;
  }
  for (let index: usize = 0; index < <usize>(1 << log); index++) {
    const next = NEXT_STATES + <usize>load<u8>(index, SPREAD) * 4;
    store<u16>(<usize>load<u32>(next), <u16>(<i32>index + (1 << log)));
    store<u32>(next, load<u32>(next) + 2);
  }
}

/** How many low bits of `state` must be written before it can give way to a state of `symbol`. */
export function bitsBefore(coder: usize, symbol: usize, state: u32): u32 {
  return (state + load<u32>(coder + symbol * 8, BITS_BIAS)) >> 16;
}

/** That state, given what is left of the old one. */
export function stateOf(coder: usize, symbol: usize, rest: u32): u32 {
  return <u32>load<u16>(<usize>(load<u32>(coder + symbol * 8, STATES_BIAS) + rest * 2));
}

/** The state to start from. It is one that reads the most bits, by which a decoder of weights finds their end. */
export function firstState(coder: usize, symbol: usize): u32 {
  const bias = load<i32>(coder + symbol * 8, BITS_BIAS);
  const mostBits = (bias + 0x8000) >> 16;
  return stateOf(coder, symbol, ((mostBits << 16) - bias) >> mostBits);
}

export function lowBits(value: u32, count: u32): u64 {
  return <u64>(value & ((1 << count) - 1));
}

/** Writes the last of a stream's bits, at most 63, and its end mark. Returns the end. */
export function endStream(to: usize, pending: u64, filled: u32): usize {
  store<u64>(to, pending | ((<u64>1) << filled));
  return to + <usize>(filled >> 3) + 1;
}
