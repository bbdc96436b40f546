// From Parquet's physical values to Arrow's, and type promotions. A value that does not fit is a fault.
import { Fault } from "../fault";
import { fail } from "./host";

const JULIAN_EPOCH_DAY: i64 = 2440588;

function resize<T>(from: usize, count: usize, to: usize, width: usize, signed: bool): void {
  const end = from + count * sizeof<T>();
  if (width > 8) {
    for (; from < end; from += sizeof<T>(), to += width) {
      const value = <i64>load<T>(from);
      const sign = isSigned<T>() ? value >> 63 : 0;
      store<i64>(to, value);
      store<i64>(to, sign, 8);
      if (width === 32) v128.store(to, i64x2.splat(sign), 16);
    }
    return;
  }
  const spare = 64 - <i64>width * 8;
  let lost: i64 = 0;
  for (; from < end; from += sizeof<T>(), to += width) {
    const value = <i64>load<T>(from);
    lost |= value ^ (signed ? (value << spare) >> spare : (value << spare) >>> spare);
    // A long and an unsigned long agree only where the top bit is clear.
    if (sizeof<T>() === 8 && !isSigned<T>()) lost |= signed ? value >> 63 : 0;
    else if (isSigned<T>()) lost |= signed ? 0 : value >> 63;
    store<i64>(to, value);
  }
  if (lost) fail(Fault.OutOfRange);
}

/** Changes the width of little-endian integers of up to 8 bytes. */
export function resizeIntegers(
  from: usize,
  fromWidth: usize,
  fromSigned: bool,
  count: usize,
  to: usize,
  width: usize,
  signed: bool,
): void {
  if (fromWidth === 8 && fromSigned) resize<i64>(from, count, to, width, signed);
  else if (fromWidth === 8) resize<u64>(from, count, to, width, signed);
  else if (fromWidth === 4 && fromSigned) resize<i32>(from, count, to, width, signed);
  else if (fromWidth === 4) resize<u32>(from, count, to, width, signed);
  else if (fromWidth === 2 && fromSigned) resize<i16>(from, count, to, width, signed);
  else if (fromWidth === 2) resize<u16>(from, count, to, width, signed);
  else if (fromSigned) resize<i8>(from, count, to, width, signed);
  else resize<u8>(from, count, to, width, signed);
}

/** Big-endian two's complement, of `length` bytes each or as `offsets` says, to `width` bytes little-endian. */
export function readBigEndian(data: usize, offsets: usize, length: usize, count: usize, to: usize, width: usize): void {
  for (let index: usize = 0, from = data; index < count; index++, from += length, to += width) {
    if (offsets) length = <usize>(load<u32>(offsets + index * 4, 4) - load<u32>(offsets + index * 4));
    if (length === 0) fail(Fault.BadLength);
    const first = bswap<i64>(load<i64>(from));
    const sign = first >> 63;
    if (length <= 16) {
      const top = first >> (64 - <i64>length * 8);
      store<i64>(to, length > 8 ? bswap<i64>(load<i64>(from + length - 8)) : top);
      store<i64>(to, length > 8 ? top : sign, 8);
      if (width === 32) v128.store(to, i64x2.splat(sign), 16);
      continue;
    }
    for (let byte: usize = 0; byte < max<usize>(width, length); byte++) {
      const value = byte < length ? load<i8>(from + length - 1 - byte) : <i8>sign;
      if (byte < width) store<i8>(to + byte, value);
      else if (value !== <i8>sign || load<i8>(to + width - 1) >> 7 !== value) fail(Fault.OutOfRange);
    }
  }
}

/** Spark overflows when it writes distant times, so in microseconds the sum wraps as it does there. */
export function readInt96(from: usize, count: usize, to: usize, nanoseconds: bool): void {
  for (const end = from + count * 12; from < end; from += 12, to += 8) {
    const nanos = load<i64>(from);
    const day = <i64>load<i32>(from, 8) - JULIAN_EPOCH_DAY;
    if (nanoseconds && (day < -106751 || day > 106750)) fail(Fault.OutOfRange);
    store<i64>(to, nanoseconds ? day * 86400000000000 + nanos : day * 86400000000 + nanos / 1000);
  }
}

export function multiplyLongs(at: usize, count: usize, factor: i64): void {
  const limit = i64.MAX_VALUE / factor;
  for (const end = at + count * 8; at < end; at += 8) {
    const value = load<i64>(at);
    if (value > limit || value < -limit) fail(Fault.OutOfRange);
    store<i64>(at, value * factor);
  }
}

/** Rounds down, so that a time before 1970 stays in its microsecond. */
export function divideLongs(at: usize, count: usize, divisor: i64): void {
  for (const end = at + count * 8; at < end; at += 8) {
    const value = load<i64>(at);
    store<i64>(at, value / divisor - <i64>(value % divisor < 0));
  }
}

export function multiplyWide(at: usize, width: usize, count: usize, factor: u32): void {
  for (; count; count--) {
    const negative = load<i8>(at + width - 1) < 0;
    let carry: u64 = 0;
    for (const end = at + width; at < end; at += 4) {
      carry += <u64>load<u32>(at) * <u64>factor;
      store<u32>(at, <u32>carry);
      carry >>= 32;
    }
    if (carry !== (negative ? <u64>factor - 1 : 0) || load<i8>(at - 1) < 0 !== negative) fail(Fault.OutOfRange);
  }
}

export function floatsToDoubles(from: usize, count: usize, to: usize): void {
  for (let index: usize = 0; index < count; index += 2) {
    v128.store(to + index * 8, f64x2.promote_low_f32x4(v128.load64_zero(from + index * 4)));
  }
}

export function intsToDoubles(from: usize, count: usize, to: usize): void {
  for (let index: usize = 0; index < count; index += 2) {
    v128.store(to + index * 8, f64x2.convert_low_i32x4_s(v128.load64_zero(from + index * 4)));
  }
}

export function halvesToFloats(from: usize, count: usize, to: usize): void {
  for (let index: usize = 0; index < count; index++) {
    const half = <u32>load<u16>(from + index * 2);
    const shifted = (half & 0x7fff) << 13;
    // Multiplying by 2^112 corrects the exponent's bias, for subnormals too.
    const finite = reinterpret<u32>(reinterpret<f32>(shifted) * reinterpret<f32>(0x77800000));
    store<u32>(to + index * 4, ((half & 0x7c00) === 0x7c00 ? shifted | 0x7f800000 : finite) | ((half >> 15) << 31));
  }
}

/** The smallest of signed integers of 4 or 8 bytes. */
export function smallestInteger(at: usize, width: usize, count: usize): i64 {
  let smallest = i64.MAX_VALUE;
  for (; count; count--, at += width) smallest = min<i64>(smallest, width === 4 ? <i64>load<i32>(at) : load<i64>(at));
  return smallest;
}
