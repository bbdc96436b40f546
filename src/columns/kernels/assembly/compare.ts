// Comparisons with a literal, to bitmaps. `accept` is a set of outcomes: 1 less, 2 equal, 4 greater.
import { bitAt, clearTail, fillBits, setBit } from "./bitmap";

/** A NaN is neither less nor equal, so it counts as greater, which is where filters sort it. */
function compareLanes<T>(values: usize, count: usize, literal: usize, accept: u32, bits: usize): void {
  const wanted = v128.splat<T>(load<T>(literal));
  const ifLess = 0 - (accept & 1);
  const ifEqual = 0 - ((accept >> 1) & 1);
  const ifGreater = 0 - (accept >> 2);
  const lanes = 16 / sizeof<T>();
  for (let index: usize = 0; index < count; index += 8) {
    let less: u32 = 0;
    let equal: u32 = 0;
    for (let lane: u32 = 0; lane < 8; lane += lanes, values += 16) {
      const vector = v128.load(values);
      const below = v128.lt<T>(vector, wanted);
      const same = v128.eq<T>(vector, wanted);
      less |= (<u32>(lanes === 4 ? i32x4.bitmask(below) : i64x2.bitmask(below))) << lane;
      equal |= (<u32>(lanes === 4 ? i32x4.bitmask(same) : i64x2.bitmask(same))) << lane;
    }
    store<u8>(bits + (index >> 3), <u8>((less & ifLess) | (equal & ifEqual) | (~(less | equal) & ifGreater)));
  }
  clearTail(bits, count);
}

/** 0 less, 1 equal, 2 greater, for signed integers of whole words. */
function orderWide(left: usize, right: usize, width: usize): u32 {
  let flip = (<u64>1) << 63;
  for (let at = width; at; at -= 8, flip = 0) {
    const a = load<u64>(left + at - 8) ^ flip;
    const b = load<u64>(right + at - 8) ^ flip;
    if (a !== b) return (<u32>(a > b)) << 1;
  }
  return 1;
}

/** 0 less, 1 equal, 2 greater, by unsigned bytes. */
export function orderBytes(left: usize, leftLength: usize, right: usize, rightLength: usize): u32 {
  const shared = min<usize>(leftLength, rightLength);
  for (let at: usize = 0; at < shared; at += 16) {
    const differing = <u32>i8x16.bitmask(i8x16.ne(v128.load(left + at), v128.load(right + at)));
    if (differing === 0) continue;
    const first = at + <usize>ctz<u32>(differing);
    if (first >= shared) break;
    return (<u32>(load<u8>(left + first) > load<u8>(right + first))) << 1;
  }
  return <u32>(leftLength >= rightLength) + <u32>(leftLength > rightLength);
}

function compareWide(at: usize, count: usize, literal: usize, accept: u32, bits: usize): void {
  const low = load<u64>(literal);
  const high = load<i64>(literal, 8);
  for (let first: usize = 0; first < count; first += 64, bits += 8) {
    let word: u64 = 0;
    const lanes = <u64>min<usize>(count - first, 64);
    for (let lane: u64 = 0; lane < lanes; lane++, at += 16) {
      const lower = <u32>(load<u64>(at) >= low) + <u32>(load<u64>(at) > low);
      const order = select<u32>(lower, (<u32>(load<i64>(at, 8) > high)) << 1, load<i64>(at, 8) === high);
      word |= (<u64>((accept >> order) & 1)) << lane;
    }
    store<u64>(bits, word);
  }
}

/** Signed integers of 4, 8, 16 or 32 bytes. */
export function compareIntegers(at: usize, width: usize, count: usize, literal: usize, accept: u32, bits: usize): void {
  if (width === 4) compareLanes<i32>(at, count, literal, accept, bits);
  else if (width === 8) compareLanes<i64>(at, count, literal, accept, bits);
  else if (width === 16) compareWide(at, count, literal, accept, bits);
  else {
    fillBits(bits, count, false);
    for (let index: usize = 0; index < count; index++, at += width) {
      setBit(bits, index, (accept >> orderWide(at, literal, width)) & 1);
    }
  }
}

/** The literal must not be NaN. */
export function compareFloats(at: usize, width: usize, count: usize, literal: usize, accept: u32, bits: usize): void {
  if (width === 4) compareLanes<f32>(at, count, literal, accept, bits);
  else compareLanes<f64>(at, count, literal, accept, bits);
}

/** Where value `index` starts: by `offsets`, or by `width` if there are none. */
export function startOf(offsets: usize, width: usize, index: usize): usize {
  return offsets ? <usize>load<u32>(offsets + index * 4) : index * width;
}

export function compareBytes(
  data: usize,
  offsets: usize,
  width: usize,
  count: usize,
  literal: usize,
  length: usize,
  accept: u32,
  bits: usize,
): void {
  fillBits(bits, count, false);
  for (let index: usize = 0; index < count; index++) {
    const start = startOf(offsets, width, index);
    const order = orderBytes(data + start, startOf(offsets, width, index + 1) - start, literal, length);
    setBit(bits, index, (accept >> order) & 1);
  }
}

// A LIKE pattern is a 16-bit token for each byte, and these two.
const ANY_TEXT: u16 = 256;
const ONE_CHARACTER: u16 = 257;

function nextCharacter(at: usize, end: usize): usize {
  do at++;
  while (at < end && (load<u8>(at) & 0xc0) === 0x80);
  return at;
}

/** The first place where the next one or two bytes of the pattern stand, or else `end`. */
function skipTo(at: usize, end: usize, token: usize, patternEnd: usize): usize {
  if (load<u16>(token) >= ANY_TEXT) return at;
  const hasSecond = token + 2 < patternEnd && load<u16>(token, 2) < ANY_TEXT;
  const first = v128.load8_splat(token);
  const second = hasSecond ? v128.load8_splat(token, 2) : first;
  for (; at < end; at += 16) {
    const found = i8x16.bitmask(
      v128.and(i8x16.eq(v128.load(at), first), i8x16.eq(v128.load(at + <usize>hasSecond), second)),
    );
    if (found) return min<usize>(at + <usize>ctz<i32>(found), end);
  }
  return end;
}

/** Goes back only to the last `%`, so the time is at most the product of the two lengths. */
export function isLike(at: usize, end: usize, token: usize, patternEnd: usize): bool {
  let retryToken: usize = 0;
  let retryAt: usize = 0;
  while (at < end) {
    const wanted = token < patternEnd ? load<u16>(token) : u16.MAX_VALUE;
    token += 2;
    if (wanted === ANY_TEXT) {
      if (token === patternEnd) return true;
      retryToken = token;
      at = retryAt = skipTo(at, end, token, patternEnd);
    } else if (wanted === ONE_CHARACTER) at = nextCharacter(at, end);
    else if (wanted === <u16>load<u8>(at)) at++;
    else if (retryToken) {
      token = retryToken;
      at = retryAt = skipTo(nextCharacter(retryAt, end), end, token, patternEnd);
    } else return false;
  }
  while (token < patternEnd && load<u16>(token) === ANY_TEXT) token += 2;
  return token === patternEnd;
}

export function matchLike(data: usize, offsets: usize, count: usize, pattern: usize, tokens: usize, bits: usize): void {
  fillBits(bits, count, false);
  for (let index: usize = 0; index < count; index++) {
    const start = data + startOf(offsets, 0, index);
    setBit(bits, index, <u32>isLike(start, data + startOf(offsets, 0, index + 1), pattern, pattern + tokens * 2));
  }
}

/** Marks each value that differs from the one before it, and the first. */
export function markChanges(data: usize, offsets: usize, count: usize, bits: usize): void {
  fillBits(bits, count, false);
  for (let index: usize = 0, previous: usize = 0; index < count; index++) {
    const start = startOf(offsets, 0, index);
    const order = orderBytes(data + previous, start - previous, data + start, startOf(offsets, 0, index + 1) - start);
    setBit(bits, index, <u32>(index === 0 || order !== 1));
    previous = start;
  }
}

export function orderFloats(a: f64, b: f64): u32 {
  // NaN is the one value that is not at most infinity.
  return a <= f64.POSITIVE_INFINITY ? <u32>(a >= b) + <u32>(a > b) : 1 + <u32>(b <= f64.POSITIVE_INFINITY);
}

/**
 * The index of the least (`outcome` 0) or greatest (2) valid value, or -1. `family` is 0 for integers, 1 for floats
 * and 2 for bytes.
 */
export function findExtreme(
  family: u32,
  data: usize,
  offsets: usize,
  width: usize,
  validity: usize,
  count: usize,
  outcome: u32,
): i32 {
  let found = -1;
  let best: usize = 0;
  let bestLength: usize = 0;
  for (let index: usize = 0; index < count; index++) {
    if (validity && !bitAt(validity, index)) continue;
    const at = data + startOf(offsets, width, index);
    const length = data + startOf(offsets, width, index + 1) - at;
    let order: u32;
    if (found < 0) order = outcome;
    else if (family === 2) order = orderBytes(at, length, best, bestLength);
    else if (family === 1 && width === 4) order = orderFloats(load<f32>(at), load<f32>(best));
    else if (family === 1) order = orderFloats(load<f64>(at), load<f64>(best));
    else if (width === 4) order = orderFloats(load<i32>(at), load<i32>(best));
    else order = orderWide(at, best, width);
    if (order !== outcome) continue;
    found = <i32>index;
    best = at;
    bestLength = length;
  }
  return found;
}
