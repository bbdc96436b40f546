// Numbers in their plainest spelling, and exact conversions between decimal and binary that need no tables of powers.
// biome-ignore-all lint/correctness/noPrecisionLoss: these literals are 64-bit integers here.

const POWERS = memory.data(20 * 8, 8);
const FLOAT_POWERS = memory.data(23 * 8, 8);
for (let power: usize = 0, exact: u64 = 1, float: f64 = 1; power < 23; power++, exact *= 10, float *= 10) {
  if (power < 20) store<u64>(POWERS + power * 8, exact);
  store<f64>(FLOAT_POWERS + power * 8, float);
}

/** The greatest power of ten that a double holds exactly. */
export const EXACT_POWER = 22;
export const SAFE_INTEGER: u64 = 9007199254740991;
export const NOT_DIGITS = u64.MAX_VALUE;

export function tenTo(power: i32): u64 {
  return load<u64>(POWERS + <usize>power * 8);
}

export function floatTenTo(power: i32): f64 {
  return load<f64>(FLOAT_POWERS + <usize>power * 8);
}

/** One to eight digits. */
function readEight(at: usize, length: i32): u64 {
  const digits = (load<u64>(at) ^ 0x3030303030303030) << (<u64>(64 - length * 8));
  if ((digits | (digits + 0x7676767676767676)) & 0x8080808080808080) return NOT_DIGITS;
  const pairs = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
  const fours = (pairs * 100 + (pairs >> 16)) & 0x0000ffff0000ffff;
  return (fours * 10000 + (fours >> 32)) & 0xffffffff;
}

function readMany(at: usize, length: i32): u64 {
  let value: u64 = 0;
  for (; length > 0; length -= 8, at += 8) {
    const part = readEight(at, min(length, 8));
    if (part === NOT_DIGITS) return part;
    value = value * tenTo(min(length, 8)) + part;
  }
  return value;
}

/** One to nineteen digits. */
export function readDigits(at: usize, length: i32): u64 {
  return length <= 8 ? inline.always(readEight(at, length)) : readMany(at, length);
}

/** The digits before the point of the number that was read last, and after it. */
export let wholeDigits = 0;
export let fractionDigits = 0;

/** The digits of an unsigned number such as `12` or `0.50`, of which there are at most 19 and none is a leading zero. */
export function readUnsigned(at: usize, length: i32, point: v128): u64 {
  const points = <u32>i8x16.bitmask(i8x16.eq(v128.load(at), point));
  const whole = points ? min(<i32>ctz<u32>(points), length) : length;
  const fraction = max(length - whole - 1, 0);
  if (whole <= 0 || whole + 1 === length || whole + fraction > 19) return NOT_DIGITS;
  if (<u32>(load<u8>(at) === 48) & <u32>(whole > 1)) return NOT_DIGITS;
  wholeDigits = whole;
  fractionDigits = fraction;
  const high = inline.always(readDigits(at, whole));
  if (!fraction || high === NOT_DIGITS) return high;
  const low = inline.always(readDigits(at + whole + 1, fraction));
  return low === NOT_DIGITS ? low : high * tenTo(fraction) + low;
}

function upperHalf(value: f64): f64 {
  const scaled = value * 134217729;
  return scaled - (scaled - value);
}

/** What rounding took from `left * right`, exactly (Dekker). */
export function productError(left: f64, right: f64): f64 {
  const leftHigh = upperHalf(left);
  const rightHigh = upperHalf(right);
  const leftLow = left - leftHigh;
  const rightLow = right - rightHigh;
  return leftHigh * rightHigh - left * right + leftHigh * rightLow + leftLow * rightHigh + leftLow * rightLow;
}

/** The double nearest to `digits / 10^scale`, or NaN where twice a double's precision cannot tell. */
export function nearestDouble(digits: u64, scale: i32): f64 {
  if (abs(scale) > EXACT_POWER) return NaN;
  const power = floatTenTo(abs(scale));
  if (digits <= SAFE_INTEGER) return scale < 0 ? <f64>(<i64>digits) * power : <f64>(<i64>digits) / power;
  if (scale < 0) return NaN;
  const high = <f64>digits;
  const quotient = high / power;
  const remainder = high - quotient * power - productError(quotient, power) + <f64>(<i64>(digits - <u64>high));
  const correction = remainder / power;
  const doubt = quotient * 1e-28;
  const value = quotient + (correction + doubt);
  return value === quotient + (correction - doubt) ? value : NaN;
}
