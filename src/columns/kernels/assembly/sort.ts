// Sorting by normalised keys: a row's key is one byte string that orders as its columns do. What is moved is an entry
// of 16 bytes, which holds twelve bytes of the key as two numbers, and the row's index. Most comparisons end there.
import { bitAt } from "./bitmap";
import { orderBytes, startOf } from "./compare";

const ENTRY: usize = 16;
const TAIL = 12;
const INDEX: usize = 8;

/** A text ends with 0, so its own bytes 0 and 1 become two: a 1, and the byte plus one. */
function writeEscaped(to: usize, from: usize, length: usize, flip: u8): usize {
  for (const end = from + length; from < end; from++) {
    let byte = load<u8>(from);
    if (byte < 2) {
      store<u8>(to++, 1 ^ flip);
      byte++;
    }
    store<u8>(to++, byte ^ flip);
  }
  store<u8>(to, flip);
  return to + 1;
}

function escapedLength(from: usize, length: usize): usize {
  let total = length + 1;
  for (const end = from + length; from < end; from++) total += <usize>(load<u8>(from) < 2);
  return total;
}

/** Its bits, changed so that they order as unsigned numbers. Every NaN is the greatest, and -0 is 0. */
function floatOrder(value: f64): u64 {
  const bits = reinterpret<i64>(value === 0 ? 0.0 : value);
  return Number.isNaN(value) ? u64.MAX_VALUE : <u64>(bits ^ ((bits >> 63) | i64.MIN_VALUE));
}

/** Writes a signed integer of whole words, the most significant byte first. */
function writeInteger(to: usize, from: usize, width: usize, flip: u32): void {
  let sign: u32 = 0x80;
  for (let at = width; at; at -= 4, to += 4, sign = 0)
    store<u32>(to, bswap<u32>(load<u32>(from + at - 4)) ^ sign ^ flip);
}

/**
 * Adds one column to the key of each row. `family` is 0 for bytes, 1 for signed integers and 2 for doubles. Unless
 * `nullMark` is negative, a byte comes first: that one for a null, and 1 for a value. `ends` holds each key's end so far.
 * With `keys` 0 it only measures.
 */
export function extendSortKeys(
  data: usize,
  offsets: usize,
  width: usize,
  validity: usize,
  count: usize,
  family: u32,
  nullMark: i32,
  descending: bool,
  ends: usize,
  keys: usize,
): void {
  const flip: u64 = descending ? u64.MAX_VALUE : 0;
  for (let index: usize = 0; index < count; index++, ends += 4) {
    const valid = !validity || bitAt(validity, index) !== 0;
    let end = <usize>load<u32>(ends);
    if (nullMark >= 0) {
      if (keys) store<u8>(keys + end, valid ? 1 : <u8>nullMark);
      end++;
    }
    const from = data + startOf(offsets, width, index);
    if (valid && offsets) {
      const length = data + startOf(offsets, 0, index + 1) - from;
      end = keys ? writeEscaped(keys + end, from, length, <u8>flip) - keys : end + escapedLength(from, length);
    } else if (valid) {
      if (keys && family === 1) writeInteger(keys + end, from, width, <u32>flip);
      else if (keys && family === 2) store<u64>(keys + end, bswap<u64>(floatOrder(load<f64>(from))) ^ flip);
      else if (keys)
        for (let at: usize = 0; at < width; at++) store<u8>(keys + end + at, load<u8>(from + at) ^ <u8>flip);
      end += width;
    }
    store<u32>(ends, <u32>end);
  }
}

/** How many bytes, up to `most`, these keys all have in common with the start of `model`. */
export function sharedPrefix(keys: usize, offsets: usize, count: usize, model: usize, most: usize): usize {
  for (let index: usize = 0; index < count && most; index++) {
    const key = keys + startOf(offsets, 0, index);
    let same: usize = 0;
    // No key is the start of another, so two differ before either ends, or are equal.
    while (same < most && load<u8>(key + same) === load<u8>(model + same)) same++;
    most = same;
  }
  return most;
}

/** Sixteen bytes of a key, with zeros behind its end. */
function paddedAt(keys: usize, offsets: usize, index: usize, skipped: usize): v128 {
  const end = startOf(offsets, 0, index + 1);
  const start = min<usize>(startOf(offsets, 0, index) + skipped, end);
  const places = i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  return v128.and(v128.load(keys + start), i8x16.lt_u(places, i8x16.splat(<i8>min<usize>(end - start, 16))));
}

/** A bit for each of the 32 bytes behind the `shared` ones in which a key differs from the first of all. */
export function varyingBytes(keys: usize, offsets: usize, shared: usize, first: usize, end: usize): u32 {
  let varying: u32 = 0;
  for (let half: usize = 0; half < 32; half += 16) {
    const model = paddedAt(keys, offsets, 0, shared + half);
    let seen = i8x16.splat(0);
    for (let index = first; index < end; index++)
      seen = v128.or(seen, i8x16.ne(inline.always(paddedAt(keys, offsets, index, shared + half)), model));
    varying |= (<u32>i8x16.bitmask(seen)) << (<u32>half);
  }
  return varying;
}

/**
 * An entry holds twelve of those 32 bytes, so that most comparisons need no key. `picks` has the place of each of its
 * bytes among them, or 255 for a zero.
 */
export function startEntries(
  keys: usize,
  offsets: usize,
  shared: usize,
  picks: usize,
  first: usize,
  end: usize,
  entries: usize,
): void {
  const low = v128.load(picks);
  const high = i8x16.sub(low, i8x16.splat(16));
  for (let index = first; index < end; index++) {
    const early = i8x16.swizzle(inline.always(paddedAt(keys, offsets, index, shared)), low);
    const late = i8x16.swizzle(inline.always(paddedAt(keys, offsets, index, shared + 16)), high);
    v128.store(entries + index * ENTRY, v128.or(early, late));
    store<u32>(entries + index * ENTRY, <u32>index, INDEX);
  }
}

function isKeyBefore(keys: usize, offsets: usize, first: usize, second: usize): bool {
  const a = offsets + <usize>load<u32>(first, INDEX) * 4;
  const b = offsets + <usize>load<u32>(second, INDEX) * 4;
  const startA = <usize>load<u32>(a);
  const startB = <usize>load<u32>(b);
  return (
    orderBytes(keys + startA, <usize>load<u32>(a, 4) - startA, keys + startB, <usize>load<u32>(b, 4) - startB) === 0
  );
}

/**
 * A share of one pass of a stable merge sort, which joins each two neighbouring runs of `run` entries. It writes the
 * entries from `start` to `stop`, and returns how far it got in the earlier run, which the next share takes as `resume`.
 */
export function mergeEntries(
  keys: usize,
  offsets: usize,
  from: usize,
  to: usize,
  count: usize,
  run: usize,
  start: usize,
  stop: usize,
  resume: usize,
): usize {
  let left = resume;
  while (start < stop) {
    const pair = start - (start % (run * 2));
    const leftEnd = from + min<usize>(pair + run, count) * ENTRY;
    const rightEnd = from + min<usize>(pair + run * 2, count) * ENTRY;
    if (start === pair) left = from + pair * ENTRY;
    let right = leftEnd + (from + start * ENTRY - left);
    let target = to + start * ENTRY;
    start = min<usize>(pair + run * 2, stop);
    const targetEnd = to + start * ENTRY;
    for (; target < targetEnd && left < leftEnd && right < rightEnd; target += ENTRY) {
      const a = load<u64>(left);
      const b = load<u64>(right);
      let takesRight = <usize>(b < a);
      if (a === b) {
        const nextA = load<u32>(left, TAIL);
        const nextB = load<u32>(right, TAIL);
        takesRight = <usize>(nextA === nextB ? isKeyBefore(keys, offsets, right, left) : nextB < nextA);
      }
      v128.store(target, v128.load(select<usize>(right, left, takesRight)));
      right += takesRight * ENTRY;
      left += ENTRY - takesRight * ENTRY;
    }
    for (; target < targetEnd && left < leftEnd; target += ENTRY, left += ENTRY) v128.store(target, v128.load(left));
    for (; target < targetEnd; target += ENTRY, right += ENTRY) v128.store(target, v128.load(right));
  }
  return left;
}

export function entryIndexes(entries: usize, count: usize, to: usize): void {
  for (let at: usize = 0; at < count; at++) store<u32>(to + at * 4, load<u32>(entries + at * ENTRY, INDEX));
}
