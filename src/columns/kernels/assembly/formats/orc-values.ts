import { Fault } from "../../fault";
import { fail, setCursor } from "../host";

const JULIAN_EPOCH_DAY: i64 = 2440588;
const NANOS_PER_SECOND: i64 = 1000000000;
const SECONDS_PER_DAY: i64 = 86400;
const MOST_SECONDS: i64 = 9223372036854;
/** By the low three bits of a stored number of nanoseconds, the zeros that were taken off it. */
const NANO_FACTORS = memory.data<i32>([1, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000]);

/** Of 64-bit lengths, as a float because it may pass 32 bits. */
export function sumUnsigned(at: usize, count: usize): f64 {
  let total: u64 = 0;
  let all: u64 = 0;
  for (const end = at + count * 8; at < end; at += 8) {
    total += load<u64>(at);
    all |= load<u64>(at);
  }
  if (all >> 31) fail(Fault.BadLength);
  return <f64>total;
}

/** Appends the ends of values with these 64-bit lengths behind the offset that `offsets` points at. */
export function appendOffsets(lengths: usize, count: usize, offsets: usize): void {
  let size = load<u32>(offsets);
  for (const end = lengths + count * 8; lengths < end; lengths += 8, offsets += 4) {
    size += load<u32>(lengths);
    store<u32>(offsets, size, 4);
  }
}

/** From 64 bits to 32. Returns whether all are below `limit`. */
export function narrowIndexes(from: usize, count: usize, limit: u32, to: usize): bool {
  let outside = false;
  for (const end = from + count * 8; from < end; from += 8, to += 4) {
    const index = load<u64>(from);
    outside = <bool>(<u32>outside | <u32>(index >= <u64>limit));
    store<u32>(to, <u32>index);
  }
  return !outside;
}

/** Into Parquet's INT96, which a column can read in either unit. `epoch` is what the seconds count from. */
export function joinTimestamps(seconds: usize, nanos: usize, count: usize, epoch: i64, to: usize): void {
  for (const end = to + count * 12; to < end; to += 12, seconds += 8, nanos += 8) {
    const stored = load<i64>(nanos);
    let fraction = (stored >> 3) * <i64>load<i32>(NANO_FACTORS + <usize>(stored & 7) * 4);
    let second = load<i64>(seconds) + epoch;
    if (abs<i64>(stored >> 3) >= NANOS_PER_SECOND || abs<i64>(fraction) >= NANOS_PER_SECOND) fail(Fault.OutOfRange);
    if (second > MOST_SECONDS || second < -MOST_SECONDS) fail(Fault.OutOfRange);
    // Writers round a time before 1970 towards zero, by its milliseconds; Arrow's gives it a negative fraction.
    if (fraction < 0 || (second < 0 && fraction > 999999)) second--;
    if (fraction < 0) fraction += NANOS_PER_SECOND;
    const day = second / SECONDS_PER_DAY - <i64>(second % SECONDS_PER_DAY < 0);
    store<i64>(to, (second - day * SECONDS_PER_DAY) * NANOS_PER_SECOND + fraction);
    store<i32>(to, <i32>(day + JULIAN_EPOCH_DAY), 8);
  }
}

/**
 * Zigzag varints of up to 128 bits, each with its own scale, into 16 bytes at `scale`. It decodes those that start
 * before `stop`, up to `wanted`, returns how many, and leaves the cursor behind them.
 */
export function readDecimals(
  from: usize,
  stop: usize,
  end: usize,
  to: usize,
  wanted: usize,
  scales: usize,
  scale: i32,
): usize {
  let count: usize = 0;
  for (; count < wanted && from < stop; count++, to += 16, scales += 8) {
    let low: u64 = 0;
    let high: u64 = 0;
    const word = load<u32>(from);
    const ends = ~word & 0x80808080;
    if (ends) {
      const kept = word & (ends ^ (ends - 1));
      low = <u64>((kept & 0x7f) | ((kept >> 1) & 0x3f80) | ((kept >> 2) & 0x1fc000) | ((kept >> 3) & 0xfe00000));
      from += <usize>(ctz<u32>(ends) >> 3) + 1;
    } else {
      for (let shift: u64 = 0, byte: u64 = 128; byte > 127; shift += 7) {
        byte = <u64>load<u8>(from++);
        if (shift === 126 && byte > 3) fail(Fault.OutOfRange);
        if (shift < 64) low |= (byte & 127) << shift;
        if (shift >= 63) high |= shift === 63 ? (byte & 127) >> 1 : (byte & 127) << (shift - 64);
      }
    }
    if (from > end) fail(Fault.Truncated);
    const sign = 0 - (low & 1);
    low = (low >> 1) | (high << 63);
    high >>= 1;
    let digits = <i64>scale - load<i64>(scales);
    if (digits !== 0 && (low | high | sign) !== 0) {
      if (digits < 0 || digits > 38) fail(Fault.OutOfRange);
      // A negative number is held as its complement, one short of its size, so ten times it is nine short.
      for (; digits > 0; digits--) {
        if (high >= <u64>i64.MAX_VALUE / 10) fail(Fault.OutOfRange);
        const bottom = (low & 0xffffffff) * 10 + (sign & 9);
        const top = (low >> 32) * 10 + (bottom >> 32);
        low = (top << 32) | (bottom & 0xffffffff);
        high = high * 10 + (top >> 32);
      }
    }
    store<u64>(to, low ^ sign);
    store<u64>(to, high ^ sign, 8);
  }
  setCursor(from);
  return count;
}
