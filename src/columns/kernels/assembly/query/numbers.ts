// Arithmetic on longs, which is exact or fails, and on doubles.
import { Arithmetic } from "../../layout";
import { isValidAt } from "./access";

function addLongs(
  flip: i64,
  left: usize,
  right: usize,
  valid: usize,
  count: usize,
  least: i64,
  most: i64,
  to: usize,
): i32 {
  for (let at: usize = 0; at < count; at++) {
    const a = load<i64>(left + at * 8);
    // Subtracting is adding the complement and one.
    const b = load<i64>(right + at * 8) ^ flip;
    const sum = a + b - flip;
    store<i64>(to + at * 8, sum);
    if ((((a ^ sum) & (b ^ sum)) < 0 || <u64>(sum - least) > <u64>(most - least)) && isValidAt(valid, at))
      return <i32>at;
  }
  return -1;
}

function overflows(a: i64, b: i64, product: i64): bool {
  return a === -1 ? b === i64.MIN_VALUE : a !== 0 && product / a !== b;
}

function multiplyAll(left: usize, right: usize, valid: usize, count: usize, least: i64, most: i64, to: usize): i32 {
  for (let at: usize = 0; at < count; at++) {
    const a = load<i64>(left + at * 8);
    const b = load<i64>(right + at * 8);
    const product = a * b;
    store<i64>(to + at * 8, product);
    const isSmall = clz<i64>(a ^ (a >> 63)) + clz<i64>(b ^ (b >> 63)) > 65;
    const isWrong = (!isSmall && overflows(a, b, product)) || <u64>(product - least) > <u64>(most - least);
    if (isWrong && isValidAt(valid, at)) return <i32>at;
  }
  return -1;
}

function divideLong(how: Arithmetic, a: i64, b: i64): i64 {
  if (b === -1) return how === Arithmetic.Remainder ? 0 : 0 - a;
  const quotient = a / b;
  const rest = a - quotient * b;
  if (how === Arithmetic.Remainder) return rest;
  if (how === Arithmetic.FloorDivide) return quotient - <i64>(rest !== 0 && (rest ^ b) < 0);
  const goesAway = how === Arithmetic.RoundDivide && <u64>abs<i64>(rest) * 2 >= <u64>abs<i64>(b);
  return goesAway ? quotient + (((a ^ b) >> 63) | 1) : quotient;
}

/** Fails on a division by zero, and on a result that is not from `least` to `most`. */
export function calculateLongs(
  how: Arithmetic,
  left: usize,
  right: usize,
  valid: usize,
  count: usize,
  least: i64,
  most: i64,
  to: usize,
): i32 {
  if (how <= Arithmetic.Subtract)
    return addLongs(how === Arithmetic.Add ? 0 : -1, left, right, valid, count, least, most, to);
  if (how === Arithmetic.Multiply) return multiplyAll(left, right, valid, count, least, most, to);
  for (let at: usize = 0; at < count; at++) {
    const a = load<i64>(left + at * 8);
    const b = load<i64>(right + at * 8);
    const result = b === 0 ? 0 : inline.always(divideLong(how, a, b));
    store<i64>(to + at * 8, result);
    const wraps = b === -1 && result === i64.MIN_VALUE;
    if ((b === 0 || wraps || result < least || result > most) && isValidAt(valid, at)) return <i32>at;
  }
  return -1;
}

/** The first value that is not from `least` to `most`. */
export function findOutside(values: usize, valid: usize, count: usize, least: i64, most: i64): i32 {
  for (let at: usize = 0; at < count; at++)
    if (<u64>(load<i64>(values + at * 8) - least) > <u64>(most - least) && isValidAt(valid, at)) return <i32>at;
  return -1;
}

export function calculateDoubles(how: Arithmetic, left: usize, right: usize, count: usize, to: usize): void {
  for (let at: usize = 0; at < count * 8; at += 16) {
    const a = v128.load(left + at);
    const b = v128.load(right + at);
    if (how === Arithmetic.Add) v128.store(to + at, f64x2.add(a, b));
    else if (how === Arithmetic.Subtract) v128.store(to + at, f64x2.sub(a, b));
    else if (how === Arithmetic.Multiply) v128.store(to + at, f64x2.mul(a, b));
    else v128.store(to + at, f64x2.div(a, b));
  }
}

/** A float is held as the double of the same value. With `width` 4 this writes real floats instead. */
export function roundToFloats(values: usize, count: usize, width: usize, to: usize): void {
  for (let at: usize = 0; at < count; at++) {
    const value = <f32>load<f64>(values + at * 8);
    if (width === 4) store<f32>(to + at * 4, value);
    else store<f64>(to + at * 8, <f64>value);
  }
}

/** Each value over `unit`. A long that a double cannot hold is split first, so that its last digits count. */
export function longsToDoubles(values: usize, count: usize, unit: i64, to: usize): void {
  for (let at: usize = 0; at < count; at++) {
    const value = load<i64>(values + at * 8);
    const isExact = <u64>(value + ((<i64>1) << 53)) <= (<u64>1) << 54;
    store<f64>(to + at * 8, isExact ? <f64>value / <f64>unit : <f64>(value / unit) + <f64>(value % unit) / <f64>unit);
  }
}

/** Each value times `unit`, rounded. A half goes to the even neighbour, or else away from zero. */
export function doublesToLongs(values: usize, valid: usize, count: usize, unit: f64, toEven: bool, to: usize): i32 {
  for (let at: usize = 0; at < count; at++) {
    const value = load<f64>(values + at * 8) * unit;
    const isHalf = !toEven && abs<f64>(value - trunc<f64>(value)) === 0.5;
    const whole = isHalf ? value + copysign<f64>(0.5, value) : nearest<f64>(value);
    const fits = whole >= <f64>i64.MIN_VALUE && whole < 0 - <f64>i64.MIN_VALUE;
    store<i64>(to + at * 8, fits ? <i64>whole : 0);
    if (!fits && isValidAt(valid, at)) return <i32>at;
  }
  return -1;
}
