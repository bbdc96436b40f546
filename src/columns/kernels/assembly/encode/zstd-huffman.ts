// Builds and describes the Huffman code of a block's literals (RFC 8878, section 4.2.1).
import { MAX_BITS } from "../zstd-literals";
import {
  bitsBefore,
  buildCoder,
  CODER_BYTES,
  endStream,
  firstState,
  lowBits,
  normalize,
  stateOf,
  writeDistribution,
} from "./zstd-fse";

/** By symbol: the code above its length, which takes the low byte. */
export const CODES = memory.data(256 * 4, 4);
/** Of the symbols that occur: the count above the symbol, which takes the low byte. */
const KEYS = memory.data(260 * 4, 16);
const SORTED = memory.data(256 * 4, 4);
/** The leaves in that order and then the inner nodes: first each one's count, then its parent, then its depth. */
const NODES = memory.data(512 * 4, 4);
const LENGTH_COUNTS = memory.data(16 * 4, 4);
const NEXT_CODES = memory.data(16 * 4, 4);
const WEIGHTS = memory.data(256);
const WEIGHT_COUNTS = memory.data(16 * 4, 4);
const WEIGHT_CODER = memory.data(CODER_BYTES, 4);
const WEIGHT_LOG = 6;

function word(table: usize, index: u32): u32 {
  return load<u32>(table + <usize>index * 4);
}

function setWord(table: usize, index: u32, value: u32): void {
  store<u32>(table + <usize>index * 4, value);
}

function addToWord(table: usize, index: u32, change: i32): void {
  setWord(table, index, word(table, index) + change);
}

/** Sorts by counting the smaller keys, which needs no branch. Returns how many symbols occur. */
function sortSymbols(counts: usize): u32 {
  let used: u32 = 0;
  for (let symbol: u32 = 0; symbol < 256; symbol++) {
    setWord(KEYS, used, (word(counts, symbol) << 8) | symbol);
    used += <u32>(word(counts, symbol) > 0);
  }
  const end = KEYS + <usize>used * 4;
  v128.store(end, i32x4.splat(i32.MAX_VALUE));
  for (let key = KEYS; key < end; key += 4) {
    const own = v128.load32_splat(key);
    let smaller = i32x4.splat(0);
    for (let other = KEYS; other < end; other += 16) smaller = i32x4.sub(smaller, i32x4.gt_s(own, v128.load(other)));
    const halves = i64x2.extract_lane(smaller, 0) + i64x2.extract_lane(smaller, 1);
    setWord(SORTED, <u32>(halves + (halves >> 32)), load<u32>(key));
  }
  return used;
}

/** Fills LENGTH_COUNTS with a complete code whose lengths are within the limit. */
function countLengths(used: u32): void {
  const root = used * 2 - 2;
  for (let leaf: u32 = 0; leaf < used; leaf++) setWord(NODES, leaf, word(SORTED, leaf) >> 8);
  for (let made = used, leaf: u32 = 0, inner = used; made <= root; made++) {
    let count: u32 = 0;
    for (let side = 0; side < 2; side++) {
      const takesLeaf = leaf < used && (inner === made || word(NODES, leaf) <= word(NODES, inner));
      const child = takesLeaf ? leaf++ : inner++;
      count += word(NODES, child);
      setWord(NODES, child, made);
    }
    setWord(NODES, made, count);
  }
  memory.fill(LENGTH_COUNTS, 0, 64);
  setWord(NODES, root, 0);
  let excess = -(1 << MAX_BITS);
  for (let node = <i32>root - 1; node >= 0; node--) {
    const depth = word(NODES, word(NODES, node)) + 1;
    setWord(NODES, node, depth);
    if (<u32>node >= used) continue;
    const length = min<u32>(depth, MAX_BITS);
    addToWord(LENGTH_COUNTS, length, 1);
    excess += 1 << (MAX_BITS - length);
  }
  // Each round makes a shorter code a bit longer, and gives its new sibling's place to one of the longest.
  for (; excess > 0; excess--) {
    let length = MAX_BITS - 1;
    while (word(LENGTH_COUNTS, length) === 0) length--;
    addToWord(LENGTH_COUNTS, length, -1);
    addToWord(LENGTH_COUNTS, length + 1, 2);
    addToWord(LENGTH_COUNTS, MAX_BITS, -1);
  }
}

/** Fills CODES for counts of two or more symbols. Returns how many bits the literals will take. */
export function buildCodes(counts: usize): u32 {
  countLengths(sortSymbols(counts));
  let longest = MAX_BITS;
  while (word(LENGTH_COUNTS, longest) === 0) longest--;
  memory.fill(WEIGHTS, 0, 256);
  let bits: u32 = 0;
  for (let length = longest, rank: u32 = 0, code: u32 = 0; length > 0; length--) {
    setWord(NEXT_CODES, length, code);
    code = (code + word(LENGTH_COUNTS, length)) >> 1;
    for (const end = rank + word(LENGTH_COUNTS, length); rank < end; rank++) {
      store<u8>(<usize>(word(SORTED, rank) & 255), <u8>(longest + 1 - length), WEIGHTS);
      bits += (word(SORTED, rank) >> 8) * length;
    }
  }
  for (let symbol: u32 = 0; symbol < 256; symbol++) {
    const length = longest + 1 - <i32>weightOf(symbol);
    setWord(CODES, symbol, (word(NEXT_CODES, length) << 8) | length);
    addToWord(NEXT_CODES, length, 1);
  }
  return bits;
}

function weightOf(symbol: u32): usize {
  return <usize>load<u8>(<usize>symbol, WEIGHTS);
}

/** Two states take turns. Returns the end, or 0 if the weights are all alike, which this form cannot say. */
function compressWeights(listed: u32, to: usize): usize {
  memory.fill(WEIGHT_COUNTS, 0, 64);
  for (let symbol: u32 = 0; symbol < listed; symbol++) addToWord(WEIGHT_COUNTS, <u32>weightOf(symbol), 1);
  if (word(WEIGHT_COUNTS, <u32>weightOf(0)) === listed) return 0;
  normalize(WEIGHT_COUNTS, MAX_BITS, listed, WEIGHT_LOG);
  to = writeDistribution(to, WEIGHT_LOG);
  buildCoder(WEIGHT_CODER, WEIGHT_LOG, MAX_BITS);
  let state = firstState(WEIGHT_CODER, weightOf(listed - 1));
  let other = firstState(WEIGHT_CODER, weightOf(listed - 2));
  let pending: u64 = 0;
  let filled: u32 = 0;
  for (let symbol = <i32>listed - 3; symbol >= 0; symbol--) {
    const bits = bitsBefore(WEIGHT_CODER, weightOf(symbol), state);
    const next = stateOf(WEIGHT_CODER, weightOf(symbol), state >> bits);
    pending |= lowBits(state, bits) << filled;
    filled += bits;
    store<u64>(to, pending);
    to += <usize>(filled >> 3);
    pending >>= filled & 56;
    filled &= 7;
    state = other;
    other = next;
  }
  const states = lowBits(state, WEIGHT_LOG) | (lowBits(other, WEIGHT_LOG) << WEIGHT_LOG);
  return endStream(to, pending | (states << filled), filled + WEIGHT_LOG * 2);
}

/** Describes the code. Returns the end, or 0 if neither form can. */
export function writeTree(to: usize): usize {
  // The last weight follows from the others.
  let listed: u32 = 255;
  while (weightOf(listed) === 0) listed--;
  const end = compressWeights(listed, to + 1);
  const directBytes = <usize>(listed + 1) / 2;
  if (end && end - to - 1 < (listed > 128 ? 128 : directBytes)) {
    store<u8>(to, <u8>(end - to - 1));
    return end;
  }
  if (listed > 128) return 0;
  store<u8>(to++, <u8>(127 + listed));
  for (let symbol: u32 = 0; symbol < listed; symbol += 2) {
    store<u8>(to++, <u8>((weightOf(symbol) << 4) | (symbol + 1 < listed ? weightOf(symbol + 1) : 0)));
  }
  return to;
}
