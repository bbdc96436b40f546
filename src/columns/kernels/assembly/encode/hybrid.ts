// Writes the hybrid of run-length encoding and bit packing, in which levels and dictionary indexes are stored.
import { writeVarint } from "./varint";

/** Where the run that starts at `from` ends. */
function endOfRun<T>(from: usize, end: usize): usize {
  const value = v128.splat<T>(load<T>(from));
  for (; from < end; from += 16) {
    const differing = <u32>i8x16.bitmask(v128.ne<T>(v128.load(from), value));
    if (differing) return min<usize>(from + <usize>ctz<u32>(differing), end);
  }
  return end;
}

function startsEightEqual<T>(at: usize): bool {
  if (sizeof<T>() === 1) return load<u64>(at) === load<u64>(at, 1);
  const first = v128.load32_splat(at);
  return !v128.any_true(v128.or(v128.xor(v128.load(at), first), v128.xor(v128.load(at, 16), first)));
}

function pairAt<T>(at: usize, width: u64): u64 {
  return <u64>load<T>(at) | ((<u64>load<T>(at, sizeof<T>())) << width);
}

/** Packs whole groups of eight values, of at most 28 bits each. */
function pack<T>(from: usize, end: usize, width: u64, to: usize): usize {
  const pair = sizeof<T>() * 2;
  if (width <= 14) {
    // Half a group fits a word, and ends on a byte or in the middle of one.
    for (; from < end; from += pair * 4, to += <usize>width) {
      const low = pairAt<T>(from, width) | (pairAt<T>(from + pair, width) << (width * 2));
      const high = pairAt<T>(from + pair * 2, width) | (pairAt<T>(from + pair * 3, width) << (width * 2));
      store<u64>(to, low | (high << (width * 4)));
      store<u64>(to, high >> (64 - width * 4), 8);
    }
    return to;
  }
  for (let pending: u64 = 0, filled: u64 = 0; from < end; from += pair) {
    pending |= pairAt<T>(from, width) << filled;
    filled += width * 2;
    store<u64>(to, pending);
    to += <usize>(filled >> 3);
    pending >>= filled & 56;
    filled &= 7;
  }
  return to;
}

function writeHybrid<T>(from: usize, count: usize, width: u32, to: usize): usize {
  const end = from + count * sizeof<T>();
  const group = 8 * sizeof<T>();
  // A shorter run takes less room packed than its header and the next one would.
  const shortestRun = max<usize>(8, 48 / <usize>width) * sizeof<T>();
  // The last group is padded with zeros.
  memory.fill(end, 0, group);
  while (from < end) {
    let run = from;
    let runEnd = from;
    for (; run < end; run += group) {
      if (!inline.always(startsEightEqual<T>(run))) continue;
      runEnd = endOfRun<T>(run, end);
      if (runEnd - run >= shortestRun) break;
    }
    if (run > from) to = pack<T>(from, run, width, writeVarint(to, ((run - from) / group) * 2 + 1));
    if (run >= end) break;
    to = writeVarint(to, ((runEnd - run) / sizeof<T>()) * 2);
    store<u32>(to, <u32>load<T>(run));
    to += <usize>(width + 7) >> 3;
    from = runEnd;
  }
  return to;
}

/** Writes levels of a byte each behind their length, and returns the end. */
export function writeLevels(levels: usize, count: usize, width: u32, to: usize): usize {
  const end = writeHybrid<u8>(levels, count, width, to + 4);
  store<u32>(to, <u32>(end - to - 4));
  return end;
}

/** Writes indexes behind their width, and returns the end. */
export function writeIndexes(indexes: usize, count: usize, width: u32, to: usize): usize {
  store<u8>(to, <u8>width);
  return writeHybrid<u32>(indexes, count, width, to + 1);
}
