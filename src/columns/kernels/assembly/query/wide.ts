// Integers of 128 bits, as a low and a high word. Results must be less than a limit in size, which is a power of ten.
import { Arithmetic } from "../../layout";
import { isValidAt } from "./access";

const HALF: u64 = 0xffffffff;

function highProduct(a: u64, b: u64): u64 {
  const middle = (a >> 32) * (b & HALF) + (((a & HALF) * (b & HALF)) >> 32);
  return (a >> 32) * (b >> 32) + (middle >> 32) + (((a & HALF) * (b >> 32) + (middle & HALF)) >> 32);
}

function lowSize(at: usize): u64 {
  return load<i64>(at, 8) < 0 ? 0 - load<u64>(at) : load<u64>(at);
}

function highSize(at: usize): u64 {
  return load<i64>(at, 8) < 0 ? ~load<u64>(at, 8) + <u64>(load<u64>(at) === 0) : load<u64>(at, 8);
}

function isBelow(at: usize, limit: usize): bool {
  const high = inline.always(highSize(at));
  return high < load<u64>(limit, 8) || (high === load<u64>(limit, 8) && lowSize(at) < load<u64>(limit));
}

/** These two tell whether the result has 128 bits at most. */
function addWide(left: usize, right: usize, flip: u64, to: usize): bool {
  const a = load<u64>(left);
  const b = load<u64>(right);
  const aHigh = load<u64>(left, 8);
  const bHigh = load<u64>(right, 8) ^ flip;
  const high = aHigh + bHigh + <u64>(flip ? a >= b : a + b < a);
  store<u64>(to, flip ? a - b : a + b);
  store<u64>(to, high, 8);
  return <i64>((aHigh ^ high) & (bHigh ^ high)) >= 0;
}

function multiplyPair(left: usize, right: usize, to: usize): bool {
  const isSwapped = highSize(right) !== 0;
  const large = isSwapped ? right : left;
  const small = isSwapped ? left : right;
  const factor = lowSize(small);
  const low = lowSize(large) * factor;
  const carry = highProduct(lowSize(large), factor);
  const high = highSize(large) * factor + carry;
  const isNegative = (load<i64>(left, 8) ^ load<i64>(right, 8)) < 0;
  const fits = highSize(small) === 0 && highProduct(highSize(large), factor) === 0 && high >= carry && <i64>high >= 0;
  store<u64>(to, isNegative ? 0 - low : low);
  store<u64>(to, isNegative ? ~high + <u64>(low === 0) : high, 8);
  return fits;
}

/** Adds, subtracts or multiplies. `limit` is the address of the limit. */
export function calculateWide(
  how: Arithmetic,
  left: usize,
  right: usize,
  valid: usize,
  count: usize,
  limit: usize,
  to: usize,
): i32 {
  const flip = how === Arithmetic.Subtract ? u64.MAX_VALUE : 0;
  for (let at: usize = 0; at < count; at++, left += 16, right += 16, to += 16) {
    const fits =
      how === Arithmetic.Multiply ? multiplyPair(left, right, to) : inline.always(addWide(left, right, flip, to));
    if (!(fits && inline.always(isBelow(to, limit))) && isValidAt(valid, at)) return <i32>at;
  }
  return -1;
}

export function findTooWide(values: usize, valid: usize, count: usize, limit: usize): i32 {
  for (let at: usize = 0; at < count; at++)
    if (!inline.always(isBelow(values + at * 16, limit)) && isValidAt(valid, at)) return <i32>at;
  return -1;
}

/** Fails on a value that is no long. */
export function narrowWide(values: usize, valid: usize, count: usize, to: usize): i32 {
  for (let at: usize = 0; at < count; at++, values += 16) {
    store<i64>(to + at * 8, load<i64>(values));
    if (load<i64>(values) >> 63 !== load<i64>(values, 8) && isValidAt(valid, at)) return <i32>at;
  }
  return -1;
}

/** No table has enough longs to pass 128 bits. */
function addLong(sum: usize, value: i64): void {
  const low = load<u64>(sum) + <u64>value;
  store<u64>(sum, low);
  const carry = <i64>(low < <u64>value) + (value >> 63);
  if (carry) store<i64>(sum, load<i64>(sum, 8) + carry, 8);
}

/** Adds each value to the sum of its group, and marks the group as `seen`. The values are longs if `width` is 8. */
export function sumIntoWide(
  groups: usize,
  values: usize,
  width: usize,
  valid: usize,
  count: usize,
  sums: usize,
  seen: usize,
): i32 {
  if (width === 8 && !valid) {
    for (const end = groups + count * 4; groups < end; groups += 4, values += 8) {
      const group = <usize>load<u32>(groups);
      store<u8>(seen + group, 1);
      inline.always(addLong(sums + group * 16, load<i64>(values)));
    }
    return -1;
  }
  for (let at: usize = 0; at < count; at++) {
    if (!inline.always(isValidAt(valid, at))) continue;
    const group = <usize>load<u32>(groups + at * 4);
    const sum = sums + group * 16;
    store<u8>(seen + group, 1);
    if (width === 8) inline.always(addLong(sum, load<i64>(values + at * 8)));
    else if (!inline.always(addWide(sum, values + at * 16, 0, sum))) return <i32>at;
  }
  return -1;
}
